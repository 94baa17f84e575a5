"""Which devices are connected, to any replica, and which of them want to be found."""

from crewline.protocol import frames
from crewline.protocol.frames import MAX_PAGE, Refused
from crewline.protocol.keys import open_card
from crewline.protocol.layout import Rejected
from crewline.relay.calls import Call
from crewline.relay.store import Step

# A replica that was killed can't say who left, so its connections count only while it renews.
IS_CONNECTED = """EXISTS (
    SELECT 1 FROM connections JOIN replicas USING (replica)
    WHERE connections.device = listed.device AND expires > ?
)"""


def arrive(step: Step, connection: str, replica: str, device: str) -> frames.Time:
    step.lock(device)
    now = step.now()
    step.rows(
        "INSERT INTO devices (device, seen) VALUES (?, ?)"
        " ON CONFLICT (device) DO UPDATE SET seen = excluded.seen",
        device,
        now,
    )
    step.rows("INSERT INTO connections VALUES (?, ?, ?)", connection, replica, device)
    return frames.Time(now)


def depart(step: Step, connection: str, device: str) -> None:
    step.rows("DELETE FROM connections WHERE id = ?", connection)
    step.rows("UPDATE devices SET seen = ? WHERE device = ?", step.now(), device)


def get_time(call: Call, _: frames.GetTime) -> frames.Time:
    return frames.Time(call.step.now())


def advertise(call: Call, request: frames.Advertise) -> frames.Done:
    if request.card:
        try:
            open_card(call.device, request.card)
        except Rejected:
            raise Refused("invalid", "The card is not signed by this device.") from None
    call.step.rows(
        "UPDATE devices SET card = ? WHERE device = ?", request.card or None, call.device
    )
    return frames.Done()


def discover(call: Call, request: frames.Discover) -> frames.Cards:
    found = call.step.rows(
        "SELECT device, card FROM devices AS listed WHERE card IS NOT NULL"
        f" AND device > ? AND device != ? AND {IS_CONNECTED} ORDER BY device LIMIT {MAX_PAGE}",
        request.after,
        call.device,
        call.step.now(),
    )
    return frames.Cards(tuple(frames.Card(*each) for each in found))
