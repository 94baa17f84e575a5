"""Codex CLI. docs/codex.md says how the pieces fit."""
