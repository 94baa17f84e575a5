"""Direct envelopes: from one device, for one device.

The signature is inside the encryption and names the recipient, who therefore can't pass a letter
on as if it had been written to somebody else.
"""

from dataclasses import dataclass

from crewline.protocol.keys import KEY_BYTES, SIGNATURE_BYTES, DeviceKey, seal_to, verify
from crewline.protocol.layout import (
    ID_BYTES,
    MAX_PAYLOAD_BYTES,
    Kind,
    Reader,
    Rejected,
    Seen,
    bounded,
    id_bytes,
)


@dataclass(frozen=True)
class Letter:
    sender: str
    id: str
    payload: bytes


class Replayed(Rejected):
    """Genuine, but a repeat. Its sender may still be waiting for a receipt."""

    def __init__(self, letter: Letter) -> None:
        super().__init__("replayed", "This letter has come before.")
        self.letter = letter


def seal_letter(key: DeviceKey, recipient: str, id_: str, payload: bytes) -> bytes:
    contents = id_bytes(id_) + bounded(payload, MAX_PAYLOAD_BYTES)
    signature = key.sign(Kind.LETTER, bytes.fromhex(recipient) + contents)
    return Kind.LETTER.header + seal_to(recipient, bytes.fromhex(key.device) + signature + contents)


def open_letter(key: DeviceKey, data: bytes, seen: Seen) -> Letter:
    """Says who wrote it. Whether that device is known, or trusted, is for the caller."""
    outside = Reader(data)
    outside.kind(Kind.LETTER)
    inside = Reader(key.unseal(outside.rest()))
    sender, signature = inside.take(KEY_BYTES).hex(), inside.take(SIGNATURE_BYTES)
    id_, payload = inside.take(ID_BYTES), inside.rest()
    verify(sender, Kind.LETTER, bytes.fromhex(key.device) + id_ + payload, signature)
    letter = Letter(sender, id_.hex(), payload)
    if seen(letter.sender, letter.id):
        raise Replayed(letter)
    return letter
