"""The MCP wire: JSON, lines, JSON-RPC and the two eras. Nothing here does I/O."""
