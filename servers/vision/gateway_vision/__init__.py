"""An MCP server that looks at images and web pages."""
