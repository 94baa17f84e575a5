"""The settings file."""

import pytest

from crewline import Refusal


async def effective(crew, key, **options):
    records = await crew.operator("settings.list", **options)
    return next((each["value"], each["source"]) for each in records if each["key"] == key)


async def test_environment_beats_project_beats_global_beats_default(crew, world):
    key = "lease.ttl_seconds"
    assert await effective(crew, key) == (300, "default")
    await crew.operator("settings.set", key=key, value="60")
    await crew.operator("settings.set", key=key, value="120", project=True)
    assert await effective(crew, key) == (120, "project")

    far = await crew.join("far", world.repository("other"))
    side = await crew.join("side", world.worktree("side"))
    own = await crew.join("own", env={"CREWLINE_LEASE_TTL_SECONDS": "180"})
    for member, lasts in ((far, "1m"), (side, "2m"), (own, "3m")):
        assert f"for {lasts}." in await member.ok("lease", resources=f"{lasts}.py")
    await crew.operator("settings.set", key=key, project=True)
    assert await effective(crew, key) == (60, "global")


@pytest.mark.parametrize(
    "text",
    [
        "# mine\n[guard]\nexchanges = 5 # why\n",
        "# mine\nguard.exchanges = 5 # why\n",
        "# mine\nguard = { exchanges = 5 } # why\n",
        "# mine\n[Guard]\nExchanges = '5' # why\n",
    ],
)
async def test_a_change_keeps_the_rest_of_the_file(crew, world, text):
    world.write_settings(text)
    await crew.operator("settings.set", key="guard.enabled", value="off")
    await crew.operator("settings.set", key="mail.keep_days", value="7")

    written = (world.state / "settings.toml").read_text()
    assert "# mine" in written
    assert "# why" in written
    assert await effective(crew, "guard.exchanges") == (5, "global")
    assert await effective(crew, "guard.enabled") == (False, "global")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_file_as_windows_saves_it_reads_the_same(crew, world, encoding):
    (world.state / "settings.toml").write_bytes("[guard]\r\nexchanges = 5\r\n".encode(encoding))
    assert await effective(crew, "guard.exchanges") == (5, "global")


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (b"[guard\nenabled = ", "line 1"),
        (b"[guard]\nenabeld = false", "Did you mean guard.enabled"),
        (b"guard.exchanges = -1", "a whole number from 1"),
        (b"device.name = 'a/b'", 'device.name: "a/b" can'),
        (b"projects = 3", "a project is a table"),
        (b"\xff\x00\xfe", "UTF-8"),
        (b"#" * 300_000, "over 262,144 bytes"),
    ],
    ids=["syntax", "key", "value", "name", "shape", "binary", "size"],
)
async def test_a_damaged_file_is_named_left_alone_and_the_last_good_one_holds(
    crew, world, ann, damage, told
):
    file = world.state / "settings.toml"
    await crew.operator("settings.set", key="policy.talk", value="inbox")
    file.write_bytes(damage)
    await crew.restart()

    status = await ann.ok("status")

    assert "Policy: reach=all, rooms=create, spawn=off, talk=inbox" in status
    assert str(file) in status
    assert told in status
    with pytest.raises(Refusal, match="Mend it first"):
        await crew.operator("settings.set", key="guard.enabled", value="off")
    assert file.read_bytes() == damage
    file.write_text("")
    assert "Health: ok" in await ann.ok("status")


async def test_a_repository_cannot_bring_settings(world, ann):
    (world.project / ".crewline").mkdir()
    (world.project / ".crewline/settings.toml").write_text("guard.enabled = false")
    assert "guard.enabled=true" in await ann.ok("status")


async def test_bad_changes_are_refused(crew):
    for arguments, told in (
        ({"key": "gaurd.enabled", "value": "on"}, "Did you mean guard.enabled"),
        ({"key": "guard.enabled", "value": "maybe"}, "true or false"),
        ({"key": "http.port", "value": "80", "project": True}, "whole hub"),
    ):
        with pytest.raises(Refusal, match=told):
            await crew.operator("settings.set", **arguments)


async def test_a_quoted_key_can_be_set_and_reset(crew, world):
    world.write_settings('"guard.exchanges" = 5\n')
    await crew.operator("settings.set", key="guard.exchanges", value="6")
    assert (world.state / "settings.toml").read_text() == '"guard.exchanges" = 6\n'
    await crew.operator("settings.set", key="guard.exchanges")
    assert await effective(crew, "guard.exchanges") == (12, "default")


async def test_a_bad_variable_is_refused_before_anything_is_written(crew, world):
    with pytest.raises(Refusal, match="CREWLINE_GUARD_ENABLED"):
        await crew.operator(
            "settings.set", {"CREWLINE_GUARD_ENABLED": "maybe"}, key="guard.exchanges", value="5"
        )
    assert not (world.state / "settings.toml").exists()
