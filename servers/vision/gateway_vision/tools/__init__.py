"""The tools, by what they look at."""
