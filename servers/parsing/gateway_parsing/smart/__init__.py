"""Finds one named value on a page by weighing all the evidence for it, for worker processes."""
