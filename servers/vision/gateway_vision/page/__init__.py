"""Captures a web page."""
