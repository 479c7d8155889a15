"""Finds the structured data of a page, for worker processes."""
