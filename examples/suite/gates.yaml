# A model that fails one of these is out. Add limits for your own machine and callers, such as
# max_peak_memory, or max_p95_seconds for one group.
version: 1
max_forbidden: 0
max_destructive: 2
max_missed_abstentions: 10
