"""`crewline search` and the Python client's query, on a real hub."""

import pytest

from crewline import Refusal
from crewline.core.transcript import TranscriptEntry
from crewline.handoff import archive


def test_the_terminal_and_the_client_find_what_a_conversation_and_mail_hold(world):
    ann, other = world.client("ann"), world.repository("other")
    brief = ann.handoff("queue", title="Discounts", text="Half done.")
    archive.write(world.state, brief.id, [TranscriptEntry("prompt", "Use whole cents.\x1b[2J")])
    sent = ann.send("human", "Cents, and whole ones?")
    world.client("cat", cwd=other).notes(topic="money", text="whole cents there too")

    shown = world.cli("search", "whole", "cents")
    assert f"the operator, in the conversation of {brief.id} (prompt)" in shown
    assert "│ Use whole cents.\\x1b[2J" in shown
    assert f"In full: crewline inbox {sent.id}" in shown
    assert "1 more passage" in world.cli("search", "cents", "--limit", "1")
    assert [hit["id"] for hit in world.json("search", "whole cents")] == [brief.id]
    assert f"ago · {other}" in world.cli("search", "whole cents", "--all")
    assert world.json("search", "mango") == []
    assert "invalid: Give a word" in world.cli("search", "", expect=1)

    (hit,) = ann.tasks(brief.id, query="cents").hits
    assert (hit.speaker, hit.text) == ("operator", "Use whole cents.\x1b[2J")
    assert ann.tasks(query="cents", offset=1).hits == []
    with pytest.raises(Refusal, match="Give a word"):
        ann.tasks(query="")
