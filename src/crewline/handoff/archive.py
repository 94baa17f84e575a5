"""The redacted conversation that is kept with each brief, and its pasted images.

A brief's file holds the conversation of its whole chain, one `TranscriptEntry` to a line. All of
this is too slow for the hub's loop.
"""

import base64
import binascii
import hashlib
import mimetypes
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from crewline.core.transcript import TranscriptEntry
from crewline.system.files import replacing

_ENTRY = TypeAdapter(TranscriptEntry)


def path_of(home: Path, brief_id: str) -> Path:
    return home / "briefs" / f"{brief_id}.jsonl"


def write(home: Path, brief_id: str, entries: Iterable[TranscriptEntry]) -> None:
    path = path_of(home, brief_id)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(_ENTRY.dump_json(each, exclude_defaults=True) + b"\n" for each in entries)


def read(home: Path, brief_id: str) -> list[TranscriptEntry]:
    """Nothing for a brief of release 0.1, which has no such file."""
    entries = []
    with suppress(OSError), path_of(home, brief_id).open("rb") as file:
        for line in file:
            with suppress(ValidationError):
                entries.append(_ENTRY.validate_json(line))
    return entries


def image_folder(home: Path) -> Path:
    return home / "briefs" / "images"


def save_image(home: Path, data_url: str) -> Path | None:
    """Named by its content, so that the briefs of a chain share it. None if it is no image."""
    heading, _, encoded = data_url.partition(";base64,")
    suffix = mimetypes.guess_extension(heading.removeprefix("data:"))
    try:
        data = base64.b64decode(encoded)
    except (binascii.Error, ValueError):
        return None
    if not (data and suffix):
        return None
    path = image_folder(home) / f"{hashlib.sha256(data).hexdigest()[:20]}{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(data)
    return path
