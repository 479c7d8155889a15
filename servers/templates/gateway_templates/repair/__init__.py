"""Finds regions again after a site has changed. Worker processes import this, so it stays clear of the server."""
