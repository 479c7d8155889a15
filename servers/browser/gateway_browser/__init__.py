"""An MCP server that drives a web browser."""
