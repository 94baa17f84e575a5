"""Each device's mailbox. Only its owner can read it, or drop what is in it."""

from crewline.protocol import frames
from crewline.protocol.codec import encode
from crewline.protocol.frames import MAX_PAGE, Refused
from crewline.relay.calls import Call, last_that_fits
from crewline.relay.limits import ROW_BYTES
from crewline.relay.store import Row, Step

KNOCK = "knock"  # in place of an id, so that a sender has one at most


def allow(call: Call, request: frames.Allow) -> frames.Done:
    step, wanted = call.step, set(request.devices)
    step.lock(call.device)
    had = {each for (each,) in step.rows("SELECT device FROM allowed WHERE owner = ?", call.device)}
    if len(wanted) > len(had):
        call.need_storage()
    for device in had - wanted:
        step.rows("DELETE FROM allowed WHERE owner = ? AND device = ?", call.device, device)
    for device in wanted - had:
        step.rows("INSERT INTO allowed VALUES (?, ?)", call.device, device)
    return frames.Done()


def send(call: Call, request: frames.Send) -> frames.Done:
    call.step.lock(request.to)
    _check_may_write(call, request.to)
    waiting = "SELECT 1 FROM parcels WHERE recipient = ? AND id = ? AND sender = ?"
    if not call.step.row(waiting, request.to, request.id, call.device):
        _store(call, request.to, request.id, request.data)
    return frames.Done()


def whisper(call: Call, request: frames.Whisper) -> frames.Done:
    _check_may_write(call, request.to)
    frame = encode(frames.Whispered(call.device, request.data))
    call.step.announce(request.to, frame.decode())
    return frames.Done()


def knock(call: Call, request: frames.Knock) -> frames.Done:
    step = call.step
    step.lock(request.to)
    if not step.row("SELECT 1 FROM devices WHERE device = ?", request.to):
        raise Refused("unknown", "That device has not used this relay.")
    drop(step, request.to, "id = ? AND sender = ?", KNOCK, call.device)
    knocks = "SELECT COUNT(*) FROM parcels WHERE recipient = ? AND id = ?"
    if step.number(knocks, request.to, KNOCK) >= call.limits.knocks:
        raise Refused("full", "Too many knocks wait for that device. Try when it is connected.")
    _store(call, request.to, KNOCK, request.data)
    return frames.Done()


def collect(call: Call, request: frames.Collect) -> frames.Parcels:
    step = call.step
    step.lock(call.device)
    if request.done:
        drop(step, call.device, f"number IN ({','.join('?' * len(request.done))})", *request.done)
    sizes = step.rows(
        f"SELECT number, size FROM parcels WHERE recipient = ? ORDER BY number LIMIT {MAX_PAGE}",
        call.device,
    )
    found: list[Row] = sizes and step.rows(
        "SELECT number, sender, data, id FROM parcels WHERE recipient = ? AND number <= ?"
        " ORDER BY number",
        call.device,
        last_that_fits(sizes),
    )
    parcels = [frames.Parcel(n, sender, data, id_ == KNOCK) for n, sender, data, id_ in found]
    return frames.Parcels(tuple(parcels))


def drop(step: Step, recipient: str, condition: str, *values: object) -> None:
    chosen = f"FROM parcels WHERE recipient = ? AND {condition}"
    freed = step.rows(f"SELECT sender, SUM(size) {chosen} GROUP BY sender", recipient, *values)
    step.rows(f"DELETE {chosen}", recipient, *values)
    for sender, size in freed:
        _charge(step, recipient, sender, -int(size))


def _check_may_write(call: Call, recipient: str) -> None:
    if not call.step.row(
        "SELECT 1 FROM allowed WHERE owner = ? AND device = ? UNION ALL"
        " SELECT 1 FROM members AS theirs JOIN members AS ours USING (log)"
        " WHERE theirs.device = ? AND ours.device = ? LIMIT 1",
        *(recipient, call.device) * 2,
    ):
        raise Refused("not_allowed", "That device is no teammate, and has not allowed this one.")


def _store(call: Call, recipient: str, id_: str, data: bytes) -> None:
    """The quota is each sender's own, so that none can shut the others out."""
    call.need_storage()
    step, size = call.step, len(data) + ROW_BYTES
    backlog = "SELECT size FROM backlogs WHERE recipient = ? AND sender = ?"
    if step.number(backlog, recipient, call.device) + size > call.limits.mailbox_bytes:
        raise Refused("full", "That device has too much uncollected mail from this one.")
    # From the clock, so that a number is not used again once the mailbox has been emptied.
    now = step.now()
    last = step.number("SELECT MAX(number) FROM parcels WHERE recipient = ?", recipient)
    parcel = recipient, max(last + 1, int(now * 1e6)), call.device, id_, now, size, data
    step.rows("INSERT INTO parcels VALUES (?, ?, ?, ?, ?, ?, ?)", *parcel)
    _charge(step, recipient, call.device, size)
    step.announce(recipient)


def _charge(step: Step, recipient: str, sender: str, size: int) -> None:
    step.rows(
        "INSERT INTO backlogs VALUES (?, ?, ?)"
        " ON CONFLICT (recipient, sender) DO UPDATE SET size = backlogs.size + excluded.size",
        recipient,
        sender,
        size,
    )
