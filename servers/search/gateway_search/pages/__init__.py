"""Reads the main text of a page or a document."""
