"""An MCP server that extracts data from HTML."""
