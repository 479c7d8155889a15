"""An MCP server that makes HTTP requests."""
