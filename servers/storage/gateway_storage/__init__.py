"""An MCP server for databases and files."""
