"""The files that an `apply_patch` call would change. Several hosts share the format."""

import re

_HEADER = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)$")


def patched_paths(patch: str) -> list[str]:
    """Hosts allow space around a header, so a context line that looks like one counts too."""
    headers = (_HEADER.match(line) for line in patch.split("\n") if "*** " in line)
    return list(dict.fromkeys(path for each in headers if each and (path := each[1].strip())))
