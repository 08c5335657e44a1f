"""The independent reference: prompts written in Python, run through transformers."""
