"""Python scripts, run by Monty in a process of their own. Importing `sandbox.py` loads Monty."""
