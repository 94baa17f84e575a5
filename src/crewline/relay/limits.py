"""The quotas and times that whoever runs a relay may change."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields

MIB = 1 << 20
DAY = 86_400
ROW_BYTES = 256  # charged for each stored thing, so that tiny ones aren't free
UNITS = {"": 1, "kib": 1 << 10, "mib": MIB, "gib": 1 << 30, "s": 1, "m": 60, "h": 3600, "d": DAY}


@dataclass(frozen=True)
class Limits:
    connections: int = 10_000
    connections_per_device: int = 8
    requests_per_second: int = 1000
    bytes_per_second: int = 16 * MIB
    refusals_per_second: int = 10
    login_seconds: int = 10
    slow_seconds: int = 60
    mailbox_bytes: int = 64 * MIB
    knocks: int = 32
    teams_per_device: int = 64
    invitations: int = 32
    wrong_passwords: int = 5
    invitation_seconds: int = 30 * DAY
    log_bytes: int = 512 * MIB
    blob_bytes: int = 1024 * MIB
    storage_bytes: int = 16_384 * MIB
    retention_seconds: int = 7 * DAY
    memory_seconds: int = 90 * DAY
    upkeep_seconds: int = 60

    @classmethod
    def typed(cls, settings: Iterable[str]) -> "Limits":
        """From `NAME=VALUE`s. Raises ValueError, with advice."""
        names = [each.name for each in fields(cls)]
        values = {}
        for setting in settings:
            name, _, value = setting.lower().partition("=")
            name = name.strip().replace("-", "_")
            if name not in names:
                raise ValueError(f"There is no limit {name!r}. There are: {', '.join(names)}.")
            values[name] = _amount(name, value)
        return cls(**values)


def _amount(name: str, value: str) -> int:
    units, example = "", "100"
    if "bytes" in name:
        units, example = "kib|mib|gib", "64MiB"
    elif name.endswith("_seconds"):
        units, example = "s|m|h|d", "30s or 7d"
    found = re.fullmatch(rf"([1-9][0-9]{{0,14}}) *({units}|)", value.strip())
    if not found:
        raise ValueError(f"{name} takes a whole number above 0, such as {example}.")
    return int(found[1]) * UNITS[found[2]]
