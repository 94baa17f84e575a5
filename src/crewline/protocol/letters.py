"""Direct envelopes: from one device, for one device.

The signature is inside the encryption and names the recipient, who therefore can't pass a letter
on as if it had been written to somebody else.
"""

from dataclasses import dataclass

from crewline.protocol.keys import DeviceKey, seal_to, signed, verified
from crewline.protocol.layout import MAX_PAYLOAD_BYTES, Kind, Reader, Rejected, Seen, bounded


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
    plain = signed(
        key, Kind.LETTER, bytes.fromhex(recipient), id_, bounded(payload, MAX_PAYLOAD_BYTES)
    )
    return Kind.LETTER.header + seal_to(recipient, plain)


def open_letter(key: DeviceKey, data: bytes, seen: Seen) -> Letter:
    """Says who wrote it. Whether that device is known, or trusted, is for the caller."""
    outside = Reader(data)
    outside.kind(Kind.LETTER)
    letter = Letter(*verified(Kind.LETTER, bytes.fromhex(key.device), key.unseal(outside.rest())))
    if seen(letter.sender, letter.id):
        raise Replayed(letter)
    return letter
