"""Python scripts, run by Monty in a process of their own. Only `sandbox.py` imports Monty."""
