"""Streamable HTTP for both eras, and who may use it."""
