"""MCP servers. `server` is what an app declares, and is the only module here that loads without the `mcp` package."""
