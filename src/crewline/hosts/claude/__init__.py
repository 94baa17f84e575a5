"""Claude Code. docs/claude-code.md says how the pieces fit."""
