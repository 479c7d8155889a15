"""The tools as clients see them, one module a group."""
