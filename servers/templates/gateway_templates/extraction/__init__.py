"""Applies a template to a page. Worker processes import this, so it stays clear of the server."""
