"""The redacted conversation that is kept with each brief, and its pasted images.

A brief's file holds the conversation of its whole chain, one `TranscriptEntry` to a line. All of
this is too slow for the hub's loop.
"""

import base64
import hashlib
import mimetypes
import uuid
from collections.abc import Iterable, Iterator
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
    with replacing(path) as draft:
        draft.write_bytes(encoded(entries))


def read(home: Path, brief_id: str) -> list[TranscriptEntry]:
    """Nothing for a brief of release 0.1, which has no such file."""
    with suppress(OSError), path_of(home, brief_id).open("rb") as file:
        return list(decoded(file))
    return []


def encoded(entries: Iterable[TranscriptEntry]) -> bytes:
    return b"".join(_ENTRY.dump_json(each, exclude_defaults=True) + b"\n" for each in entries)


def decoded(lines: Iterable[bytes]) -> Iterator[TranscriptEntry]:
    """A line that is damaged, or of a kind that a later release has added, is passed over."""
    for line in lines:
        with suppress(ValidationError):
            yield _ENTRY.validate_json(line)


def image_folder(home: Path) -> Path:
    return home / "briefs" / "images"


def save_image(home: Path, data_url: str) -> Path | None:
    """Named by its content, so that the briefs of a chain share it. None if it can't be kept."""
    heading, _, encoded = data_url.partition(";base64,")
    suffix = mimetypes.guess_extension(heading.removeprefix("data:"))
    with suppress(ValueError, OSError):
        if suffix and (data := base64.b64decode(encoded)):
            path = image_folder(home) / f"{hashlib.sha256(data).hexdigest()[:20]}{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path, draft_name=f".{uuid.uuid4().hex}.draft") as draft:
                draft.write_bytes(data)
            return path
    return None
