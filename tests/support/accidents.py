"""Accidents to a relay and to a device's home, for hubs in this process."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

from crewline.relay.limits import Limits
from crewline.relay.replica import Replica
from crewline.relay.server import Relay, store_at
from tests.support.crew import settle
from tests.support.postgres import query
from tests.support.team import until

RECOVER = "crewline team recover"


class FragileRelay:
    """A relay in this process, whose store can be saved, put back and wiped."""

    def __init__(self, store):
        self.store, self._port = store, 0
        self._running = contextlib.AsyncExitStack()

    async def start(self):
        relay = Relay(Replica(store_at(self.store), Limits(), ()))
        serving = relay.serving("127.0.0.1", self._port, None)
        self._port = await self._running.enter_async_context(serving)
        self.url = f"ws://127.0.0.1:{self._port}"

    async def stop(self):
        await self._running.aclose()

    def sql(self, statement):
        if "://" in self.store:
            return query(self.store, statement)
        with contextlib.closing(sqlite3.connect(self.store)) as database, database:
            return database.execute(statement).fetchall()

    async def while_stopped(self, *statements):
        """A running relay has its SQLite file to itself."""
        await self.stop()
        for each in statements:
            self.sql(each)
        await self.start()

    async def back_up(self):
        await self.while_stopped(*(f"CREATE TABLE saved_{e} AS SELECT * FROM {e}" for e in _TABLES))

    def put_back(self):
        for table in _TABLES:
            self.sql(f"DELETE FROM {table}")
            self.sql(f"INSERT INTO {table} SELECT * FROM saved_{table}")

    async def restore(self):
        await self.stop()
        self.put_back()
        await self.start()

    async def wipe(self):
        await self.while_stopped(*(f"DELETE FROM {each}" for each in _TABLES))


_TABLES = (
    *("devices", "allowed", "parcels", "backlogs", "logs", "members"),
    *("entries", "rotations", "invitations", "blobs", "chunks"),
)


async def copy_of(crews, crew, name="twin"):
    """Another home with that one's files, and not yet running."""
    twin = crews.add(name)
    await settle()
    await twin.switch_off()
    twin.world.project = crew.world.project
    for file in ("device.key", "settings.toml"):
        shutil.copy(crew.world.state / file, twin.world.state)
    back_up(crew, twin.world.state / "crewline.db")
    return twin


def back_up(crew, target):
    Path(target).unlink(missing_ok=True)
    if crew.is_on:
        crew.hub.transactions.flush()
    source = sqlite3.connect(crew.world.state / "crewline.db")
    with contextlib.closing(source), contextlib.closing(sqlite3.connect(target)) as copy:
        source.backup(copy)


async def restore(crew, backup):
    await crew.switch_off()
    shutil.copy(backup, crew.world.state / "crewline.db")
    await crew.switch_on()


async def noticed(crew, kind):
    """Its need, once it has one of that kind."""

    async def look():
        return [each for each in await crew.operator("needs") if each.kind == kind]

    (need,) = await until(look)
    assert need.command == RECOVER
    assert need.text in crew.hub.events.problems()
    return need


async def recover(crew, **arguments):
    outcome = await crew.operator("team.recover", **arguments)
    assert [each["problem"] for each in outcome["teams"] if each["problem"]] == []
    return outcome


async def well(*crews):
    await until(lambda: not any(each.hub.events.problems() for each in crews))
    for crew in crews:
        assert not {"copy", "fork"} & {kind for kind, _ in await crew.needs()}


async def told(member, words):
    """All its mail but news of who has gone offline, once some has those words."""
    mail = []

    async def look():
        mail.extend([each for each in await member.mail() if "went offline" not in each])
        return any(words in each for each in mail)

    await until(look)
    return mail
