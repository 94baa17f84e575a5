"""Whether a worktree has moved on, however it was edited."""

import hashlib
import os
from contextlib import suppress

from crewline.git import checkouts, files

_BYTES_A_FILE = 2**20


def fingerprint(folder: str, since: float) -> str:
    """Of the content that has changed or been committed since then. Nothing if there is none."""
    checkout, survey = checkouts.Checkout.around(folder), checkouts.survey(folder, since, ())
    if checkout is None or survey is None:
        return ""
    changed = [each.path for each in survey.files if (each.changed_at or 0) >= since]
    digest = hashlib.sha256(survey.head.encode())
    for path in changed:
        with suppress(OSError):
            content = files.look_at(checkout.top, path).read(checkout.top, _BYTES_A_FILE)
            digest.update(os.fsencode(path) + b"\0" + content)
    return digest.hexdigest() if changed or survey.commits else ""
