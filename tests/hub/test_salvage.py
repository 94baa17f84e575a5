"""Salvaging a damaged database."""

import asyncio
import random
import shutil
from contextlib import closing
from functools import partial

import pytest

from crewline import Refusal
from crewline.backups import salvaging
from crewline.store.opening import Damaged, Unusable, open_database
from crewline.store.salvage import salvage
from crewline.store.schema import MIGRATIONS
from tests.support.storage import PAGE, every_row, overwrite, page_with, query, root_page


@pytest.fixture
async def database(crew, ann, bob):
    """Of a hub that has been in use. It is whole in its file only while the hub is restarting."""
    crew.world.write_settings("[guard]\nenabled = false\n")
    await asyncio.gather(*(ann.send("human", f"letter {n} " + "é" * 150 * n) for n in range(24)))
    first = await ann.create("First")
    second = await ann.create("Second", after=[first])
    await bob.do("claim", first)
    await bob.ok("lease", resources=["src/"])
    await bob.ok("ask_human", questions=["Which?"])
    await ann.ok("room", action="create", name="design", members=["bob"])
    await ann.send("#design", f"See {second}")
    await ann.send("bob", "unread")
    await ann.ok("notes", action="write", topic="style", text="Whole cents.")
    return crew.world.state / "crewline.db"


def rows_of(path):
    return every_row(partial(query, path))


async def test_a_sound_file_and_its_log_give_every_row(crew, database, tmp_path):
    for end in ("", "-wal"):
        shutil.copy(f"{database}{end}", tmp_path / f"copy.db{end}")
    found = salvage(tmp_path / "copy.db", tmp_path / "fresh.db", lambda: None)
    assert (found.losses, found.repairs) == ([], [])
    assert rows_of(tmp_path / "fresh.db") == every_row(crew.database.read)


async def test_a_bad_page_of_mail_is_salvaged_as_the_hub_starts(crew, database):
    home, seen = crew.world.state, {}

    def harm():
        seen["ids"] = set(query(database, "SELECT id FROM messages"))
        overwrite(database, page_with(database, "letter 9 "))
        seen["bytes"] = database.read_bytes()
        salvaging.open_or_salvage(home).close()

    await crew.restart(harm)

    lost = seen["ids"] - set(crew.database.read("SELECT id FROM messages"))
    assert [each.title for each in await crew.operator("tasks")] == ["First", "Second"]
    assert "letter 0 " in await crew.operator_mail()
    assert ("salvage", "database") in await crew.needs()
    assert "has been salvaged" in crew.hub.events.problems()[0]
    (original,) = home.glob("backups/damaged-*.db")
    assert original.read_bytes() == seen["bytes"]
    account = salvaging.take_unread(home)
    assert 0 < len(lost) < 4
    assert f"messages: {len(lost)} row" in account
    assert all(each in account for (each,) in lost)
    assert original.with_suffix(".txt").read_text().strip() == account
    assert crew.hub.events.problems() == []


@pytest.mark.parametrize("name", ["messages", "projects", "bindings", "sqlite_autoindex_tasks_1"])
async def test_a_page_whose_rows_are_also_elsewhere_costs_nothing(crew, database, name):
    def harm():
        before = rows_of(database)
        overwrite(database, root_page(database, name))
        salvaging.open_or_salvage(database.parent).close()
        assert rows_of(database) == before

    await crew.restart(harm)
    assert "No row was lost" in salvaging.take_unread(database.parent)


@pytest.mark.parametrize("has_backup", [False, True])
async def test_the_loss_of_agents_is_left_to_the_operator(crew, database, has_backup, monkeypatch):
    if has_backup:
        await crew.operator("backup.create")
    crew.members.clear()

    def harm():
        overwrite(database, root_page(database, "agents"))
        harmed = database.read_bytes()
        with pytest.raises(Damaged, match="`crewline restore --salvage`"):
            salvaging.open_or_salvage(database.parent)
        with monkeypatch.context() as patch:
            patch.setattr(salvaging, "mend", lambda *_: pytest.fail("tried at every start"))
            with pytest.raises(Damaged):
                salvaging.open_or_salvage(database.parent)
        assert database.read_bytes() == harmed
        account = salvaging.mend(database.parent, "", lambda _: True)
        assert "agents: an unknown number of rows" in account.text

    await crew.restart(harm)
    holder = (await crew.operator("tasks"))[0].holder
    assert holder == "bob" if has_backup else holder.startswith("lost-")
    assert "unread" in await (await crew.join(holder)).mail()


async def test_a_record_that_sqlite_takes_for_sound_is_found_and_dropped(crew, database):
    def harm():
        database.write_bytes(database.read_bytes().replace(b'"title":"First"', b"\0" * 15))
        assert (how := salvaging.damage(database.parent)) == "a record in tasks is garbled"
        assert "no longer wait" in salvaging.mend(database.parent, how, lambda _: True).text

    await crew.restart(harm)
    assert [each.title for each in await crew.operator("tasks")] == ["Second"]


def test_an_older_format_is_salvaged_and_a_file_with_no_row_is_left(tmp_path):
    database = tmp_path / "crewline.db"
    with closing(open_database(database, MIGRATIONS[:1])) as connection:
        connection.execute("INSERT INTO facts VALUES ('kept', 'yes')")
    overwrite(database, root_page(database, "events"))
    with closing(salvaging.open_or_salvage(tmp_path)) as connection:
        assert connection.execute("SELECT * FROM facts").fetchall() == [("kept", "yes")]
        assert connection.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)

    database.write_bytes(b"text" * PAGE)
    with pytest.raises(Refusal, match=r"No row of .* can be read"):
        salvaging.mend(tmp_path, "", lambda _: True)
    assert database.read_bytes() == b"text" * PAGE


@pytest.mark.slow
async def test_whichever_page_is_lost_no_loss_goes_unsaid_and_the_hub_works(crew, database):
    rng, sound = random.Random(1), database.with_name("sound.db")
    crew.members.clear()
    await crew.restart(lambda: shutil.copy(database, sound))
    before, data = rows_of(sound), sound.read_bytes()
    empty = {root_page(sound, name) for name, rows in before.items() if not rows}
    roots = {each for (each,) in query(sound, "SELECT rootpage FROM sqlite_master")}
    used = {root_page(sound, name) for name in before} - empty
    others = sorted(set(range(2, len(data) // PAGE + 1)) - roots)

    def harm(page):
        sound.write_bytes(data)
        overwrite(sound, page, rng.choice([bytes(PAGE), rng.randbytes(PAGE)]))
        database.unlink()
        found = salvage(sound, database, lambda: None)
        after, told = rows_of(database), " ".join(found.repairs)
        losses = {each.table: each.lost for each in found.losses}
        for table, rows in before.items():
            lost = len(rows - after[table])
            is_said = losses.get(table, 0) in (None, lost) or table in told
            assert is_said or table in ("sqlite_sequence", "facts") or "no longer wait" in told

    for page in [1, *sorted(used), *rng.sample(others, 6)]:
        await crew.restart(partial(harm, page))
        cat = await crew.join("bob")
        await cat.send("human", "still here")
        for tool in ("inbox", "peers", "status", "tasks", "room", "notes"):
            await cat.ok(tool)
        for operation in ("needs", "inbox", "log", "tasks"):
            await crew.operator(operation)
        await crew.clock.advance(61)
        await cat.leave()


def test_an_emptied_database_beside_a_backup_is_not_taken_for_a_new_one(tmp_path):
    (tmp_path / "crewline.db").touch()
    (tmp_path / "backups").mkdir()
    (tmp_path / "backups/daily-2026-01-01.zip").touch()

    with pytest.raises(Unusable, match=r"is empty.*crewline backup --list"):
        salvaging.open_or_salvage(tmp_path)

    (tmp_path / "crewline.db").unlink()
    salvaging.open_or_salvage(tmp_path).close()
