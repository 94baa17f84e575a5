"""Gemini CLI. docs/gemini.md says how the pieces fit."""
