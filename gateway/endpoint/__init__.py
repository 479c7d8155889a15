"""The MCP server that clients talk to, over stdio and HTTP, and the tools of the gateway itself."""
