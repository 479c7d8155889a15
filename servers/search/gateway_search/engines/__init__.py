"""One module for each search engine."""
