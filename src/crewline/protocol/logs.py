"""A team's envelopes: entries, rotations, snapshots and blobs.

Each is encrypted under the key of one epoch and bound to its log. Opening one proves that its
author holds that key. Who is a member is learnt from entries so opened, never from a relay.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b

from nacl.exceptions import CryptoError
from nacl.secret import Aead
from nacl.utils import random

from crewline.protocol import layout
from crewline.protocol.keys import KEY_BYTES, SEALING_BYTES, DeviceKey, seal_to, signed, verified
from crewline.protocol.layout import Kind, Reader, Rejected, Seen, bounded, id_bytes, new_id

MAX_MEMBERS = 256
MAX_EPOCHS = 1000
MAX_ROTATION_BYTES = 32 << 10
MAX_BLOB_BYTES = 25 << 20


@dataclass(frozen=True)
class Keyring:
    """Every key that a team has had, from epoch 0 on. Sealing uses the last."""

    log: str
    keys: tuple[bytes, ...] = field(repr=False)

    @classmethod
    def generate(cls) -> "Keyring":
        return cls(new_id(), (random(KEY_BYTES),))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Keyring":
        reader = Reader(data)
        log, count = reader.take(layout.ID_BYTES).hex(), reader.number(2)
        if not 0 < count <= MAX_EPOCHS:
            raise Rejected("malformed", f"A team has 1 to {MAX_EPOCHS} keys.")
        return cls(log, tuple(reader.take(KEY_BYTES) for _ in range(count)))

    def to_bytes(self) -> bytes:
        return id_bytes(self.log) + len(self.keys).to_bytes(2) + b"".join(self.keys)

    @property
    def epoch(self) -> int:
        return len(self.keys) - 1


@dataclass(frozen=True)
class Opened:
    author: str
    id: str
    epoch: int
    payload: bytes
    # Of a rotation alone: the members from here on, each with the next key sealed to it.
    grants: Mapping[str, bytes] | None = None


def seal_entry(key: DeviceKey, ring: Keyring, id_: str, payload: bytes) -> bytes:
    return _seal(key, ring, Kind.ENTRY, id_, bounded(payload, layout.MAX_PAYLOAD_BYTES))


def seal_rotation(
    key: DeviceKey, ring: Keyring, id_: str, members: Collection[str], payload: bytes = b""
) -> bytes:
    """An entry that ends the epoch. Its author too learns the next key only from the log."""
    next_key = random(KEY_BYTES)
    grants = [bytes.fromhex(each) + seal_to(each, next_key) for each in sorted(set(members))]
    contents = len(grants).to_bytes(2) + b"".join(grants) + payload
    return _seal(key, ring, Kind.ROTATION, id_, bounded(contents, MAX_ROTATION_BYTES))


def open_entry(ring: Keyring, epoch: int, data: bytes, seen: Seen) -> Opened:
    """`epoch` counts the rotations before this entry. Older keys are known to removed members."""
    kind, entry = _open(ring, data, Kind.ENTRY, Kind.ROTATION)
    if entry.epoch != epoch:
        raise Rejected("stale", f"It is under key {entry.epoch}, where key {epoch} is in use.")
    if seen(entry.author, entry.id):
        raise Rejected("replayed", "This entry has come before.")
    if kind == Kind.ENTRY:
        return entry
    reader = Reader(entry.payload)
    grants = {
        reader.take(KEY_BYTES).hex(): reader.take(KEY_BYTES + SEALING_BYTES)
        for _ in range(reader.number(2))
    }
    return Opened(entry.author, entry.id, entry.epoch, reader.rest(), grants)


def rotated(key: DeviceKey, ring: Keyring, rotation: Opened) -> Keyring:
    """The keyring after a rotation. One who joined later has that key already."""
    if rotation.epoch < ring.epoch:
        return ring
    if not rotation.grants or key.device not in rotation.grants:
        raise Rejected("unreadable", "The team's next key was not given to this device.")
    if len(ring.keys) >= MAX_EPOCHS:
        raise Rejected("malformed", f"A team has at most {MAX_EPOCHS} keys.")
    return Keyring(ring.log, (*ring.keys, key.unseal(rotation.grants[key.device])))


def seal_snapshot(key: DeviceKey, ring: Keyring, seq: int, payload: bytes) -> bytes:
    """The team's state once entry `seq` is applied. It is stored as a blob is."""
    contents = seq.to_bytes(8) + bounded(payload, MAX_BLOB_BYTES)
    return _seal(key, ring, Kind.SNAPSHOT, new_id(), contents)


def open_snapshot(ring: Keyring, seq: int, data: bytes) -> Opened:
    _, snapshot = _open(ring, data, Kind.SNAPSHOT)
    reader = Reader(snapshot.payload)
    if reader.number(8) != seq:
        raise Rejected("stale", "The snapshot is of another place in the log.")
    return Opened(snapshot.author, snapshot.id, snapshot.epoch, reader.rest())


def seal_blob(ring: Keyring, payload: bytes) -> bytes:
    """Not signed: the signed entry that gives its id vouches for it."""
    return _encrypt(ring, Kind.BLOB, bounded(payload, MAX_BLOB_BYTES))


def open_blob(ring: Keyring, id_: str, data: bytes) -> bytes:
    if blob_id(data) != id_:
        raise Rejected("forged", "This is not the blob that was asked for.")
    return _decrypt(ring, data, Kind.BLOB)[2]


def blob_id(data: bytes) -> str:
    return blake2b(data, digest_size=32).hexdigest()


def mark(data: bytes) -> str:
    """Tells an entry from any other, since each is sealed with a nonce of its own."""
    return blake2b(data, digest_size=16).hexdigest()


def derived(secret: bytes, purpose: bytes, size: int) -> bytes:
    """Keyed BLAKE2b with a personalisation, as in libsodium's `crypto_kdf`."""
    return blake2b(key=secret, person=purpose, digest_size=size).digest()


def own_ring(key: DeviceKey) -> Keyring:
    """That of a device's roll: a log that only holders of its key can find or read."""
    both = derived(key.seed, b"crewline roll", layout.ID_BYTES + KEY_BYTES)
    return Keyring(both[: layout.ID_BYTES].hex(), (both[layout.ID_BYTES :],))


def epoch_of(data: bytes, kind: Kind) -> int:
    """All that a relay can tell from an envelope of a team."""
    reader = Reader(data)
    reader.kind(kind)
    return reader.number(2)


def _place(ring: Keyring, epoch: int) -> bytes:
    return id_bytes(ring.log) + epoch.to_bytes(2)


def _seal(key: DeviceKey, ring: Keyring, kind: Kind, id_: str, payload: bytes) -> bytes:
    return _encrypt(ring, kind, signed(key, kind, _place(ring, ring.epoch), id_, payload))


def _open(ring: Keyring, data: bytes, *kinds: Kind) -> tuple[Kind, Opened]:
    kind, epoch, plain = _decrypt(ring, data, *kinds)
    author, id_, payload = verified(kind, _place(ring, epoch), plain)
    return kind, Opened(author, id_, epoch, payload)


def _encrypt(ring: Keyring, kind: Kind, plain: bytes) -> bytes:
    box = Aead(ring.keys[-1]).encrypt(plain, kind.header + _place(ring, ring.epoch))
    return kind.header + ring.epoch.to_bytes(2) + box


def _decrypt(ring: Keyring, data: bytes, *kinds: Kind) -> tuple[Kind, int, bytes]:
    reader = Reader(data)
    kind, epoch = reader.kind(*kinds), reader.number(2)
    if epoch > ring.epoch:
        raise Rejected("unreadable", f"It is under key {epoch}, which this device doesn't have.")
    nonce, box = reader.take(Aead.NONCE_SIZE), reader.take(Aead.MACBYTES) + reader.rest()
    try:
        plain = Aead(ring.keys[epoch]).decrypt(box, kind.header + _place(ring, epoch), nonce)
    except CryptoError:
        raise Rejected("unreadable", "It was altered, or is for another team.") from None
    return kind, epoch, plain
