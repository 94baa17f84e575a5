"""Teams' logs and their members. Every step on a log holds its lock, which is what orders them."""

from dataclasses import dataclass

from crewline.protocol import frames
from crewline.protocol.frames import MAX_PAGE, Refused
from crewline.protocol.layout import Kind, Rejected
from crewline.protocol.logs import MAX_EPOCHS, MAX_MEMBERS, epoch_of
from crewline.relay.calls import Call, last_that_fits
from crewline.relay.limits import ROW_BYTES
from crewline.relay.store import Row, Step

ROTATIONS_PER_PAGE = 32
TABLES = ("logs", "entries", "rotations", "invitations", "blobs", "chunks")


@dataclass(frozen=True)
class Log:
    id: str
    head: int
    at: float  # its clock, which never goes back
    epoch: int
    dropped: int  # entries up to this one are gone
    snapshot_seq: int
    snapshot: str
    size: int

    def check_epoch(self, epoch: int) -> None:
        if epoch != self.epoch:
            raise Refused("stale", f"The team is on key {self.epoch}. Read its log first.")


def enter(call: Call, log: str) -> Log:
    """The one way to a log, and for its members alone."""
    call.step.lock(log)
    as_member = "SELECT logs.* FROM logs JOIN members USING (log) WHERE log = ? AND device = ?"
    if found := call.step.row(as_member, log, call.device):
        return Log(*found)
    if _exists(call.step, log):
        raise Refused("not_allowed", "This device is not a member of that team.")
    raise Refused("unknown", "This relay has no such team.")


def create(call: Call, request: frames.Create) -> frames.Done:
    call.step.lock(request.log)
    if _exists(call.step, request.log):
        enter(call, request.log)
    else:
        call.step.rows("INSERT INTO logs (log) VALUES (?)", request.log)
        admit(call, request.log)
    return frames.Done()


def admit(call: Call, log: str) -> None:
    call.need_storage()
    teams = call.step.number("SELECT COUNT(*) FROM members WHERE device = ?", call.device)
    if teams >= call.limits.teams_per_device:
        raise Refused("full", f"This device is in {teams} teams here. Leave one first.")
    if len(members_of(call.step, log)) >= MAX_MEMBERS:
        raise Refused("full", f"A team has at most {MAX_MEMBERS} devices. Remove one first.")
    call.step.rows("INSERT INTO members VALUES (?, ?)", log, call.device)


def members_of(step: Step, log: str) -> set[str]:
    return {each for (each,) in step.rows("SELECT device FROM members WHERE log = ?", log)}


def append(call: Call, request: frames.Append) -> frames.Appended | frames.No:
    log = enter(call, request.log)
    if earlier := _earlier(call, log, request.id):
        return earlier
    at = max(log.at, call.step.now())
    if request.deadline and at > request.deadline:
        # Returned, not raised: the clock is kept, so that a copy still on its way is late too.
        call.step.rows("UPDATE logs SET at = ? WHERE log = ?", at, log.id)
        return frames.No("late", "The entry reached the relay after its deadline.")
    log.check_epoch(_epoch_of(request.data, Kind.ENTRY))
    call.need_storage()
    if log.size + len(request.data) + ROW_BYTES > call.limits.log_bytes:
        raise Refused("full", "The team's log is full. Whoever runs the relay can raise log_bytes.")
    return _write(call, log, request.id, at, request.data)


def rotate(call: Call, request: frames.Rotate) -> frames.Appended:
    """No quota applies, or a member could fill the log so as never to be removed."""
    step, log = call.step, enter(call, request.log)
    if earlier := _earlier(call, log, request.id):
        return earlier
    log.check_epoch(_epoch_of(request.data, Kind.ROTATION))
    if log.epoch + 1 >= MAX_EPOCHS:
        raise Refused("full", f"A team has at most {MAX_EPOCHS} keys. Create a new team.")
    appended = _write(call, log, request.id, max(log.at, step.now()), request.data)
    rotation = log.id, log.epoch, appended.seq, appended.at, request.data
    step.rows("INSERT INTO rotations VALUES (?, ?, ?, ?, ?)", *rotation)
    step.rows("UPDATE logs SET epoch = epoch + 1 WHERE log = ?", log.id)
    step.rows("UPDATE invitations SET uses = 0, welcome = ? WHERE log = ?", b"", log.id)
    _keep_only(step, log.id, set(request.members))
    return appended


def leave(call: Call, request: frames.Leave) -> frames.Done:
    call.step.lock(request.log)
    members = members_of(call.step, request.log)
    if call.device in members:
        _keep_only(call.step, request.log, members - {call.device})
    return frames.Done()


def read(call: Call, request: frames.Read) -> frames.Page:
    step, log = call.step, enter(call, request.log)
    if request.after > log.head:
        raise Refused(
            "conflict",
            f"The log ends at {log.head}, before {request.after}: the relay has lost entries, "
            "as by restoring a backup. Run `crewline team recover`.",
        )
    found: list[Row] = []
    if log.dropped <= request.after < log.head:
        span = "FROM entries WHERE log = ? AND seq > ? AND seq <= ? ORDER BY seq"
        start = log.id, request.after
        sizes = step.rows(f"SELECT seq, size {span}", *start, request.after + MAX_PAGE)
        found = step.rows(f"SELECT seq, at, data {span}", *start, last_that_fits(sizes))
    return frames.Page(
        entries=tuple(frames.Logged(*each) for each in found),
        head=log.head,
        epoch=log.epoch,
        now=max(log.at, step.now()),
        is_behind=request.after < log.dropped,
        snapshot_seq=log.snapshot_seq,
        snapshot=log.snapshot,
    )


def get_rotations(call: Call, request: frames.GetRotations) -> frames.Rotations:
    sql = "SELECT seq, at, data FROM rotations WHERE log = ? AND epoch >= ? ORDER BY epoch LIMIT ?"
    found = call.step.rows(sql, enter(call, request.log).id, request.epoch, ROTATIONS_PER_PAGE)
    return frames.Rotations(tuple(frames.Logged(*each) for each in found))


def _exists(step: Step, log: str) -> bool:
    return step.row("SELECT 1 FROM logs WHERE log = ?", log) is not None


def _epoch_of(data: bytes, kind: Kind) -> int:
    try:
        return epoch_of(data, kind)
    except Rejected as error:
        raise Refused("invalid", str(error)) from None


def _earlier(call: Call, log: Log, id_: str) -> frames.Appended | None:
    sql = "SELECT seq, at FROM entries WHERE log = ? AND author = ? AND id = ?"
    found = call.step.row(sql, log.id, call.device, id_)
    return frames.Appended(*found) if found else None


def _write(call: Call, log: Log, id_: str, at: float, data: bytes) -> frames.Appended:
    seq, size = log.head + 1, len(data) + ROW_BYTES
    entry = log.id, seq, call.device, id_, at, size, data
    call.step.rows("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", *entry)
    call.step.rows(
        "UPDATE logs SET head = ?, at = ?, size = size + ? WHERE log = ?", seq, at, size, log.id
    )
    call.step.announce(log.id)
    return frames.Appended(seq, at)


def _keep_only(step: Step, log: str, kept: set[str]) -> None:
    members = members_of(step, log)
    for device in members - kept:
        step.rows("DELETE FROM members WHERE log = ? AND device = ?", log, device)
    if not members & kept:
        for table in TABLES:
            step.rows(f"DELETE FROM {table} WHERE log = ?", log)
    step.announce(log)  # so that the waiting read of a former member is refused
