"""Reads the text in a picture, on this machine."""
