"""What each host can and can't do. The contract tests and the table in docs/hosts.md follow it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Capability(StrEnum):
    JOINS_AT_START = "Joins the crew before its first prompt"
    MAIL_WHILE_BUSY = "Gets mail between tool calls"
    IDLE_WAKE = "Is woken when idle"
    LEASES = "Is denied a leased edit"
    CLEAR = "Stays the same agent over a clear"
    COMPACT_AND_RESUME = "Stays the same agent over compact and resume"
    CONTEXT_SIZE = "Reports its context size"
    USAGE_LIMIT = "Reports a usage limit"
    HANDOFF_IN_PLACE = "Hands off in place when its context is full"
    FAILED_SUMMARY = "Goes on when the summarising request fails"


@dataclass(frozen=True, slots=True)
class Profile:
    host: str
    """Also the name of its program."""
    title: str
    tested_version: str
    lacks: Mapping[Capability, str] = field(default_factory=dict)
    """What it can't do, and what happens instead."""


CLAUDE = Profile("claude", "Claude Code", "2.1.358")

CODEX = Profile(
    "codex",
    "Codex CLI",
    "0.177.3",
    {
        Capability.JOINS_AT_START: "It joins with its first prompt.",
        Capability.CLEAR: "`/clear` starts a new agent. `status` with the old name adopts the old.",
        Capability.HANDOFF_IN_PLACE: "It compacts at its own limit, and then gets the brief.",
        Capability.FAILED_SUMMARY: "Its turn ends. The next prompt compacts, and gets the brief.",
    },
)

OPENCODE = Profile(
    "opencode",
    "opencode",
    "1.19.5",
    {Capability.JOINS_AT_START: "It joins with its first prompt."},
)

GEMINI = Profile(
    "gemini",
    "Gemini CLI",
    "0.72.0",
    {
        Capability.IDLE_WAKE: "Mail waits for its next turn, and the sender is told so.",
        Capability.USAGE_LIMIT: "Its quota dialog fires no hook, so it still shows as working.",
    },
)

PROFILES = {each.host: each for each in (CLAUDE, CODEX, OPENCODE, GEMINI)}
