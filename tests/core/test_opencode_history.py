"""Reading opencode's database. tests/hosts shows that the real one has this shape."""

import contextlib
import json
import random
import sqlite3

import pytest

from crewline.core.transcript import TranscriptEntry
from crewline.hosts.opencode.history import read_entries


def store(file, parts, session="one"):
    """Each part is the only one of a message from the assistant."""
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("CREATE TABLE message (id, session_id, time_created, data)")
        database.execute("CREATE TABLE part (id, message_id, data)")
        for number, part in enumerate(parts):
            message = (number, session, number, '{"role": "assistant"}')
            database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", message)
            data = json.dumps(part) if isinstance(part, dict) else part
            database.execute("INSERT INTO part VALUES (?, ?, ?)", (number, number, data))
    return str(file)


@pytest.mark.parametrize(
    ("state", "result", "has_failed"),
    [
        ({"status": "completed", "output": "fine", "metadata": {"exit": 0}}, "fine", False),
        ({"status": "completed", "output": "slow", "metadata": {"exit": None}}, "slow", True),
        ({"status": "completed", "output": "no\n\nmail", "metadata": {"output": "no"}}, "no", True),
        ({"status": "error", "error": "refused"}, "refused", True),
        ({"status": "running", "metadata": {"output": "so far"}}, "so far", False),
    ],
)
def test_how_a_command_ended(tmp_path, state, result, has_failed):
    call = {"type": "tool", "tool": "bash", "state": {"input": {"command": "make"}, **state}}

    remarks = read_entries(store(tmp_path / "opencode.db", [call]), "one")

    assert remarks == [TranscriptEntry("tool", "make", "bash", result, True, has_failed)]


def test_it_finds_the_file_of_another_release_channel(tmp_path):
    store(tmp_path / "opencode-dev.db", [{"type": "text", "text": "Done."}])
    usual = store(tmp_path / "opencode.db", [{"type": "text", "text": "No."}], session="other")

    assert read_entries(usual, "one") == [TranscriptEntry("reply", "Done.")]


def test_a_missing_or_broken_database_gives_nothing_and_is_left_alone(tmp_path):
    (broken := tmp_path / "broken ?#.db").write_text("not a database")

    for path in ("", tmp_path / "missing.db", tmp_path, broken):
        assert read_entries(str(path), "one") == []
    assert list(tmp_path.iterdir()) == [broken]


def test_no_odd_part_costs_the_others(tmp_path):
    chance = random.Random(5)
    values = [None, 7, "tool", "bash", "text", [], {}, {"status": [], "input": 3, "metadata": ""}]
    keys = ("type", "tool", "state", "text")
    odd = [{key: chance.choice(values) for key in keys} for _ in range(500)]
    parts = [{"type": "text", "text": "First."}, *odd, "{", None, b"\xff"]

    remarks = read_entries(store(tmp_path / "opencode.db", parts), "one")

    assert remarks[0] == TranscriptEntry("reply", "First.")
    assert all(isinstance(each.text + each.result, str) for each in remarks)
