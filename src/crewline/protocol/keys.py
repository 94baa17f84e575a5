"""A device's key. Its public half, in hex, is the device's id everywhere."""

import re
from hashlib import blake2b

from nacl.exceptions import CryptoError
from nacl.public import PublicKey, SealedBox
from nacl.signing import SigningKey, VerifyKey
from nacl.utils import random

from crewline.protocol.layout import ID_BYTES, Kind, Reader, Rejected, bounded, id_bytes

KEY_BYTES = 32
SIGNATURE_BYTES = 64
SEALING_BYTES = 48  # what a sealed box adds
MAX_CARD_BYTES = 256


class DeviceKey:
    """A key pair made from one seed, which signs and opens what was sealed to it."""

    def __init__(self, seed: bytes) -> None:
        self.seed = seed  # all that needs keeping, and keeping secret
        self._signer = SigningKey(seed)
        self._opener = SealedBox(self._signer.to_curve25519_private_key())
        self.device = bytes(self._signer.verify_key).hex()

    @classmethod
    def generate(cls) -> "DeviceKey":
        return cls(random(KEY_BYTES))

    def sign(self, kind: Kind, message: bytes) -> bytes:
        return self._signer.sign(_statement(kind, message)).signature

    def unseal(self, box: bytes) -> bytes:
        try:
            return self._opener.decrypt(box)
        except CryptoError:
            raise Rejected("unreadable", "It was altered, or is for another device.") from None


def verify(device: str, kind: Kind, message: bytes, signature: bytes) -> None:
    try:
        VerifyKey(bytes.fromhex(device)).verify(_statement(kind, message), signature)
    except CryptoError:
        raise Rejected("forged", "The signature is not that device's.") from None


def signed(key: DeviceKey, kind: Kind, place: bytes, id_: str, payload: bytes) -> bytes:
    """What a letter or an entry encrypts. The signature also covers `place`, which is not sent."""
    contents = id_bytes(id_) + payload
    return bytes.fromhex(key.device) + key.sign(kind, place + contents) + contents


def verified(kind: Kind, place: bytes, plain: bytes) -> tuple[str, str, bytes]:
    """The author, the id and the payload of what `signed` made for that place."""
    reader = Reader(plain)
    author, signature = reader.take(KEY_BYTES).hex(), reader.take(SIGNATURE_BYTES)
    id_, payload = reader.take(ID_BYTES), reader.rest()
    verify(author, kind, place + id_ + payload, signature)
    return author, id_.hex(), payload


def seal_to(device: str, plain: bytes) -> bytes:
    return SealedBox(_encryption_key(device)).encrypt(plain)


def is_device(text: str) -> bool:
    """Whether this is an id that can be sealed to. Most strings of 64 hex digits aren't."""
    try:
        return bool(re.fullmatch("[0-9a-f]{64}", text) and _encryption_key(text))
    except CryptoError:
        return False


def fingerprint(device: str) -> str:
    """128 bits for people to compare, as eight groups of four hex digits."""
    return blake2b(bytes.fromhex(device), digest_size=16).digest().hex("-", 2)


def sign_login(key: DeviceKey, challenge: bytes, address: str) -> bytes:
    """Naming the address keeps one relay from using the answer at another."""
    return key.sign(Kind.LOGIN, challenge + address.encode())


def verify_login(device: str, challenge: bytes, address: str, signature: bytes) -> None:
    verify(device, Kind.LOGIN, challenge + address.encode(), signature)


def sign_card(key: DeviceKey, payload: bytes) -> bytes:
    """What a device shows to be discovered. Anybody can read it, the relay included."""
    return Kind.CARD.header + key.sign(Kind.CARD, bounded(payload, MAX_CARD_BYTES)) + payload


def open_card(device: str, data: bytes) -> bytes:
    reader = Reader(data)
    reader.kind(Kind.CARD)
    signature, payload = reader.take(SIGNATURE_BYTES), reader.rest()
    verify(device, Kind.CARD, payload, signature)
    return payload


def _statement(kind: Kind, message: bytes) -> bytes:
    return b"crewline" + kind.header + message


def _encryption_key(device: str) -> PublicKey:
    return VerifyKey(bytes.fromhex(device)).to_curve25519_public_key()
