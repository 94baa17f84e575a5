"""The MCP face of the hub. No rules."""
