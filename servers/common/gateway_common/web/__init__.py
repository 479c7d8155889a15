"""Reaching the web: the URL guard, polite fetching and decoding."""
