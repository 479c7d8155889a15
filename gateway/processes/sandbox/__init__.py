"""Confines a program and all that it starts. The launcher starts `enter.py`, which confines itself and becomes it."""
