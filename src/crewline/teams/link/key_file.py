"""The device's key, in a file that only its owner can read."""

import os
from pathlib import Path

from crewline.core.errors import Refusal
from crewline.protocol.keys import DeviceKey

NAME = "device.key"


def device_key(home: Path, *, known_as: str) -> DeviceKey:
    """`known_as` is the id by which others know this device, if any do. Else a key may be made."""
    path = home / NAME
    try:
        if not (known_as or path.exists()):
            _write(path, DeviceKey.generate())
        path.chmod(0o600)
        key = DeviceKey(bytes.fromhex(path.read_text(encoding="ascii")))
    except OSError as error:
        problem = f"can't be used ({error.strerror})"
    except ValueError:
        problem = "is damaged"
    else:
        if known_as in ("", key.device):
            return key
        problem = "is not the one that other devices know"
    raise Refusal(
        "invalid",
        f"The device's key, {path}, {problem}. Put it back from a backup. To start afresh, "
        "delete it, run `crewline team leave --force` in each team and revoke each pairing.",
    )


def _write(path: Path, key: DeviceKey) -> None:
    draft = path.with_suffix(".new")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(f"{key.seed.hex()}\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
