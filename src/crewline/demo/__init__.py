"""`crewline demo`: scripted agents on a real hub, over real MCP."""
