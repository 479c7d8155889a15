"""The tools: those that fetch, and those that use what was fetched."""
