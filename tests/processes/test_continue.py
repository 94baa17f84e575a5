"""`crewline continue` without a host: what it prints, and what it says when it can't go on."""

from tests.support.stored_session import StoredSession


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
