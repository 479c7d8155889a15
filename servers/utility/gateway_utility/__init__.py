"""An MCP server for patterns, dates, money and validation."""
