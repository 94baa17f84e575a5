"""What a relay forgets, and how much it holds. Any number of replicas may do this at once."""

from functools import partial

from crewline.relay import blobs, mailboxes
from crewline.relay.devices import IS_CONNECTED
from crewline.relay.limits import DAY, ROW_BYTES, Limits
from crewline.relay.store import Step, Store

MISSED_RENEWALS = 3


def renew(step: Step, replica: str, limits: Limits, departed: list[str]) -> None:
    """`departed` are connections whose end couldn't be stored at the time."""
    step.rows(
        "INSERT INTO replicas VALUES (?, ?)"
        " ON CONFLICT (replica) DO UPDATE SET expires = excluded.expires",
        replica,
        step.now() + MISSED_RENEWALS * limits.upkeep_seconds,
    )
    for connection in departed:
        step.rows("DELETE FROM connections WHERE id = ?", connection)


def retire(step: Step, replica: str) -> None:
    for table in ("connections", "replicas"):
        step.rows(f"DELETE FROM {table} WHERE replica = ?", replica)


def stored_bytes(step: Step) -> int:
    sums = [
        *(f"SUM(size) FROM {table}" for table in ("backlogs", "logs", "blobs")),
        "SUM(LENGTH(data)) FROM rotations",
        f"SUM(LENGTH(welcome) + {ROW_BYTES}) FROM invitations",
        *(f"COUNT(*) * {ROW_BYTES} FROM {table}" for table in ("devices", "allowed", "members")),
    ]
    return sum(step.number(f"SELECT {each}") for each in sums)


async def sweep(store: Store, limits: Limits) -> None:
    """A step for each mailbox and log, since each has its own lock."""
    cutoff = await store.run(lambda step: step.now()) - limits.retention_seconds
    for tidy, search in (
        (_expire_mail, "SELECT DISTINCT recipient FROM parcels WHERE at < ?"),
        (_drop_unfinished_blobs, "SELECT DISTINCT log FROM blobs WHERE missing > 0 AND at < ?"),
        (
            _drop_entries,
            "SELECT log FROM logs JOIN entries USING (log)"
            " WHERE dropped < snapshot_seq AND seq = dropped + 1 AND entries.at < ?",
        ),
    ):
        for name in await store.run(partial(_names, search=search, cutoff=cutoff)):
            await store.run(partial(tidy, name=name, cutoff=cutoff))
    await store.run(partial(_forget, limits=limits))


def _names(step: Step, search: str, cutoff: float) -> list[str]:
    return [name for (name,) in step.rows(search, cutoff)]


def _expire_mail(step: Step, name: str, cutoff: float) -> None:
    """Nothing is lost: a sender keeps its mail until the recipient confirms it."""
    step.lock(name)
    mailboxes.drop(step, name, "at < ?", cutoff)


def _drop_unfinished_blobs(step: Step, name: str, cutoff: float) -> None:
    step.lock(name)
    unfinished = "SELECT blob FROM blobs WHERE log = ? AND missing > 0 AND at < ?"
    for (blob,) in step.rows(unfinished, name, cutoff):
        blobs.drop(step, name, blob)


def _drop_entries(step: Step, name: str, cutoff: float) -> None:
    """Only what the snapshot covers. The rows stay a while, to recognise an append sent again."""
    step.lock(name)
    span = step.row("SELECT dropped, snapshot_seq FROM logs WHERE log = ?", name) or (0, 0)
    old = "WHERE log = ? AND seq > ? AND seq <= ? AND at < ?"
    last, size = step.rows(f"SELECT MAX(seq), SUM(size) FROM entries {old}", name, *span, cutoff)[0]
    if last:
        step.rows(f"UPDATE entries SET data = NULL {old}", name, *span, cutoff)
        step.rows(
            "UPDATE logs SET dropped = ?, size = size - ? WHERE log = ?", last, int(size), name
        )


def _forget(step: Step, limits: Limits) -> None:
    step.lock("upkeep")
    now = step.now()
    long_ago = now - limits.memory_seconds
    step.rows("DELETE FROM entries WHERE data IS NULL AND at < ?", long_ago)
    step.rows("DELETE FROM invitations WHERE expires < ?", now - limits.retention_seconds)
    step.rows("DELETE FROM backlogs WHERE size = 0")
    for (replica,) in step.rows("SELECT replica FROM replicas WHERE expires < ?", now - DAY):
        retire(step, replica)
    gone = f"SELECT device FROM devices AS listed WHERE seen < ? AND NOT {IS_CONNECTED}"
    step.rows(f"DELETE FROM allowed WHERE owner IN ({gone})", long_ago, now)
    step.rows(f"DELETE FROM devices WHERE device IN ({gone})", long_ago, now)
