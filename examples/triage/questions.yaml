kind:
  type: choice
  instructions: What kind of change is this pull request?
  criteria: {fix: , feature: , documentation: , cleanup: }
risky:
  type: noul
  instructions: Could it lose data or weaken security?
