"""Invitations: a code that the relay files it under, and a password that the relay never sees.

The password gives two keys. One signs the request to join, so the relay can count wrong tries. The
other opens the welcome, which holds the team's keys. A relay can test guesses at the password by
itself, so it is never chosen by a person: it is 80 random bits, and each guess costs an Argon2id.
"""

import unicodedata
from dataclasses import dataclass, field
from hashlib import blake2b

from nacl.exceptions import CryptoError
from nacl.pwhash import argon2id
from nacl.secret import Aead
from nacl.utils import random

from crewline.protocol.keys import KEY_BYTES, DeviceKey, verify
from crewline.protocol.layout import Kind, Reader, Rejected, bounded
from crewline.protocol.logs import Keyring, derived

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's: five bits each, none alike
CODE_LENGTH = 12
PASSWORD_LENGTH = 16
MAX_WELCOME_BYTES = 64 << 10
ARGON_PASSES = 2
ARGON_BYTES = 64 << 20
LOOKALIKES = str.maketrans("OIL", "011")


@dataclass(frozen=True)
class Invitation:
    code: str
    password: str = field(repr=False)
    _signer: DeviceKey = field(repr=False, compare=False)
    _secret: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> "Invitation":
        return cls.typed(_draw(CODE_LENGTH), _draw(PASSWORD_LENGTH))

    @classmethod
    def for_holders_of(cls, team_key: bytes) -> "Invitation":
        """The same for all who had that key, so they find their way back with no word passed."""
        drawn = derived(team_key, b"crewline back", CODE_LENGTH + PASSWORD_LENGTH)
        letters = "".join(ALPHABET[each % len(ALPHABET)] for each in drawn)
        return cls.typed(letters[:CODE_LENGTH], letters[CODE_LENGTH:])

    @classmethod
    def typed(cls, code: str, password: str) -> "Invitation":
        """Takes a tenth of a second, so call it off the event loop. Raises ValueError."""
        code = normalise(code, "code", CODE_LENGTH)
        password = normalise(password, "password", PASSWORD_LENGTH)
        salt = blake2b(b"crewline" + code.encode(), digest_size=argon2id.SALTBYTES).digest()
        keys = argon2id.kdf(2 * KEY_BYTES, password.encode(), salt, ARGON_PASSES, ARGON_BYTES)
        return cls(code, password, DeviceKey(keys[:KEY_BYTES]), keys[KEY_BYTES:])

    @property
    def verifier(self) -> str:
        return self._signer.device

    def proof(self, device: str) -> bytes:
        """Shows the relay that this device, and no other, knows the password."""
        return self._signer.sign(Kind.JOIN, bytes.fromhex(device))

    def seal_welcome(self, ring: Keyring, payload: bytes = b"") -> bytes:
        keys = ring.to_bytes()
        plain = bounded(len(keys).to_bytes(2) + keys + payload, MAX_WELCOME_BYTES)
        return Kind.WELCOME.header + Aead(self._secret).encrypt(plain, Kind.WELCOME.header)

    def open_welcome(self, data: bytes) -> tuple[Keyring, bytes]:
        outside = Reader(data)
        outside.kind(Kind.WELCOME)
        nonce, box = outside.take(Aead.NONCE_SIZE), outside.take(Aead.MACBYTES) + outside.rest()
        try:
            inside = Reader(Aead(self._secret).decrypt(box, Kind.WELCOME.header, nonce))
        except CryptoError:
            raise Rejected("unreadable", "The welcome was not made with this password.") from None
        return Keyring.from_bytes(inside.take(inside.number(2))), inside.rest()


def verify_proof(verifier: str, device: str, proof: bytes) -> None:
    verify(verifier, Kind.JOIN, bytes.fromhex(device), proof)


def normalise(text: str, what: str, length: int) -> str:
    """In groups of four, whatever its case, spaces and dashes. The error doesn't repeat it."""
    plain = unicodedata.normalize("NFKC", text).upper().translate(LOOKALIKES)
    kept = "".join(each for each in plain if not _is_filler(each))
    if len(kept) != length or not set(kept) <= set(ALPHABET):
        raise ValueError(
            f"An invitation's {what} is {length} letters and digits, with no U. "
            "Check it against what `crewline team invite` printed."
        )
    return "-".join(kept[start : start + 4] for start in range(0, length, 4))


def _is_filler(character: str) -> bool:
    """Chat programs turn dashes into other dashes, and add invisible marks."""
    return character.isspace() or unicodedata.category(character) in ("Pd", "Cf")


def _draw(length: int) -> str:
    return "".join(ALPHABET[byte % len(ALPHABET)] for byte in random(length))
