"""The tools, by what they do to a page."""
