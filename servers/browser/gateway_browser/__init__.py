"""Drives a web browser."""
