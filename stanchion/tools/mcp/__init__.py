"""MCP servers. Only `clients` imports the `mcp` package."""
