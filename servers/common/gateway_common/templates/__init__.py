"""Saved templates, and reading their regions from a page, for a server that has the extra `templates`.

Import from the modules, so that a worker loads only what it needs.
"""
