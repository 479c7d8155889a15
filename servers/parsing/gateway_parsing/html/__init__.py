"""Plain functions on HTML. They run in worker processes, so they import neither the MCP SDK nor the fetcher."""
