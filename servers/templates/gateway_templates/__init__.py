"""An MCP server that extracts data from pages with saved templates."""
