"""Opening and migrating the database, and group commit."""

import asyncio
import json
import re
import sqlite3
from contextlib import closing, suppress

import pytest

from crewline import Refusal
from crewline.store.database import Database, StorageFailure
from crewline.store.opening import Unusable, open_database
from crewline.store.schema import MIGRATIONS

ADD_COLUMN = "ALTER TABLE facts ADD COLUMN extra"


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


@pytest.fixture
def stored(tmp_path):
    path = tmp_path / "crewline.db"
    with closing(open_database(path)) as connection:
        connection.execute("INSERT INTO facts VALUES ('kept', 'yes')")
        assert connection.execute("PRAGMA synchronous").fetchone() == (2,)
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    return path


def test_each_migration_is_preceded_by_a_backup(stored):
    open_database(stored, [*MIGRATIONS, ADD_COLUMN, "DELETE FROM facts"]).close()

    now = len(MIGRATIONS)
    backups = stored.parent / "backups"
    assert query(stored, "PRAGMA user_version") == [(now + 2,)]
    assert query(backups / f"crewline-format-{now}.db", "SELECT * FROM facts") == [("kept", "yes")]
    assert query(backups / f"crewline-format-{now + 1}.db", "SELECT * FROM facts") == [
        ("kept", "yes", None)
    ]


def test_an_interrupted_migration_changes_nothing(stored):
    with pytest.raises(Unusable):
        open_database(stored, [*MIGRATIONS, f"{ADD_COLUMN}; DELETE FROM facts; SELECT no_such()"])
    assert query(stored, "PRAGMA user_version") == [(len(MIGRATIONS),)]
    assert query(stored, "SELECT * FROM facts") == [("kept", "yes")]


def test_another_programs_database_is_refused(tmp_path):
    query(tmp_path / "crewline.db", "CREATE TABLE theirs (x)")
    with pytest.raises(Unusable, match="another program"):
        open_database(tmp_path / "crewline.db")


async def test_a_failed_step_leaves_no_trace_and_spares_the_others_in_its_commit(crew, ann):
    hub = crew.hub

    def rename_then_fail():
        hub.roster.update(hub.roster.get(ann.link.session.agent_id), name="renamed")
        raise Refusal("invalid", "no")

    outcomes = await asyncio.gather(
        hub.transactions.commit(lambda: hub.facts.put("before", "1")),
        hub.transactions.commit(rename_then_fail),
        hub.transactions.commit(lambda: hub.facts.put("after", "1")),
        return_exceptions=True,
    )

    assert [type(each) for each in outcomes] == [type(None), Refusal, type(None)]
    assert "You are ann" in await ann.ok("status")
    await crew.restart()
    assert (crew.hub.facts.get("before"), crew.hub.facts.get("after")) == ("1", "1")


@pytest.mark.parametrize(("callers", "syncs"), [(1, 2), (3, 1)])
async def test_only_a_crowd_shares_its_sync_with_the_next_in(crew, monkeypatch, callers, syncs):
    hub, synced = crew.hub, []
    await hub.transactions.probe()
    commit = Database.commit
    monkeypatch.setattr(Database, "commit", lambda self: synced.append(commit(self)))

    async def write(key, turns):
        for _ in range(turns):
            await asyncio.sleep(0)
        await hub.transactions.commit(lambda: hub.facts.put(key, "1"))
        assert not hub.database.has_uncommitted

    await asyncio.gather(*(write(f"early{n}", 0) for n in range(callers)), write("late", 2))

    assert len(synced) == syncs


def test_damage_found_while_running_names_the_way_out(stored):
    with closing(Database(open_database(stored))) as database:
        stored.write_bytes(stored.read_bytes()[:4096].ljust(stored.stat().st_size, b"\xff"))
        with pytest.raises(StorageFailure, match=r"damaged .* `crewline restore --salvage`"):
            database.read("SELECT * FROM facts")


@pytest.mark.parametrize(
    "slip",
    [
        {"action": "create", "title": "New", "assignee": "bob", "after": ["t-mistyped"]},
        {"action": "update", "id": "FIRST", "text": "Progress.", "after": ["SECOND"]},
    ],
    ids=["a mistyped link", "a report with a cycle"],
)
async def test_a_refused_change_to_a_task_does_not_read_the_board_again(crew, ann, slip):
    await crew.join("bob")
    first = await ann.create("First")
    second = await ann.create("Second", after=[first])
    slip = json.loads(json.dumps(slip).replace("FIRST", first).replace("SECOND", second))
    statements = []
    crew.database._connection.set_trace_callback(statements.append)

    await ann.refused("task", **slip)

    assert statements
    assert [each for each in statements if "fields FROM" in each] == []
    assert [len((await crew.task(each)).history) for each in (first, second)] == [1, 2]


async def test_every_table_that_a_cache_reads_is_among_those_that_it_mirrors(crew):
    """Or a refusal would leave that cache ahead of the database."""
    for reload, mirrored in crew.hub.transactions._caches:
        statements = []
        crew.database._connection.set_trace_callback(statements.append)
        reload()
        assert set(re.findall(r"FROM (\w+)", " ".join(statements))) <= mirrored, reload


async def test_no_step_takes_a_full_disk_for_a_refusal(crew):
    def step():
        with suppress(Refusal):
            crew.hub.facts.put("large", "x" * 1_000_000)

    crew.database.read("PRAGMA max_page_count = 1")

    with pytest.raises(Refusal, match="full: The hub can't write to its disk"):
        await crew.hub.transactions.commit(step)


async def test_an_operation_has_one_handler(crew):
    with pytest.raises(ValueError, match="send has two handlers"):
        crew.hub.operations.register(crew.hub.sending)
