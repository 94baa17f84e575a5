"""`crewline continue` without a host: what it prints, and what it says when it can't go on."""

import re

from tests.support.stored_session import StoredSession
from tests.support.terminal import Terminal

_SAYS_ITS_ACCOUNT = """#!/bin/sh
[ "$1" = --version ] && exec echo 2.1.358
echo "opened ${CLAUDE_CONFIG_DIR##*/} key=$ANTHROPIC_API_KEY. $1"
"""


def test_it_prints_a_brief_or_says_why_not(world):
    assert "no host has kept a session" in world.cli("continue", expect=1)
    one = StoredSession(world, "abcd-one").prompt("Add coupons \x1b[31m").reply("Half done.")
    StoredSession(world, "abcd-two").prompt("Fix the tax").reply("Fixed.")

    listed = world.json("sessions")
    assert {"id", "host", "title", "updated_at"} <= listed[0].keys()
    assert [each["id"] for each in listed] == ["abcd-two", "abcd-one"]
    printed = world.cli("continue", "abcd-one", "--print")
    assert "> Add coupons" in printed
    assert "\x1b" not in printed + world.cli("sessions")

    for what in (["abcd"], []):
        several = world.cli("continue", *what, "--print", expect=1)
        assert "abcd-one · Add coupons" in several
        assert "abcd-two · Fix the tax" in several
    assert "See `crewline sessions`" in world.cli("continue", "nobody", expect=1)
    assert "codex" in world.cli("continue", "abcd-one", "--in", "codx", expect=1)
    assert "not on your PATH" in world.cli("continue", "abcd-one", "--in", "codex", expect=1)
    (world.bin / "codex").symlink_to(world.bin / "true")
    assert "crewline setup codex" in world.cli("continue", "abcd-one", "--in", "codex", expect=1)

    one.path.write_text(one.path.read_text() + "{broken\n")
    assert "is damaged: 1 line" in world.cli("continue", "abcd-one", "--print")
    one.path.write_text("{broken\n")
    assert f"No message can be read in {one.path}" in world.cli(
        "continue", "abcd-one", "--print", expect=1
    )


def test_it_opens_the_account_that_is_meant_without_anothers_key(world):
    (world.bin / "claude").write_text(_SAYS_ITS_ACCOUNT)
    (world.bin / "claude").chmod(0o755)
    work = {"CLAUDE_CONFIG_DIR": str(world.home / "work")}
    for variables in ({}, work):
        world.cli("setup", "claude", "--yes", env=variables)
    stored = StoredSession(world, account="work").prompt("Add coupons").reply("Half done.")

    def opened(*arguments, **variables):
        command = [world.program, "continue", stored.id, "--yes", *arguments]
        terminal = Terminal(world, command, {"ANTHROPIC_API_KEY": "mine", **variables})
        terminal.wait_until(lambda screen: re.search(r"key=\w*\. \S{5}", screen))
        return terminal.text

    assert "claude:work" in world.cli("sessions")
    own = opened()
    assert "opened work key=. --res" in own
    assert "claude:work is not given this terminal's ANTHROPIC_API_KEY" in own
    assert "opened  key=mine. [Crew" in opened("--in", "claude")
    assert "opened  key=. [Crew" in opened("--in", "Claude Code:default", **work)

    world.cli("hub", "start", env=work | {"CLAUDE_CODE_USE_VERTEX": "1"})
    assert "from CLAUDE_CODE_USE_VERTEX" in world.cli("continue", "--in", "claude:work", expect=1)
