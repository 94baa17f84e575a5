"""opencode. docs/opencode.md says how the pieces fit."""
