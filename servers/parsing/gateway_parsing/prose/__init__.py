"""Plain functions on running text, for worker processes."""
