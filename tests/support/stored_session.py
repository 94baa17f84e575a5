"""A transcript as Claude Code stores it, in the shape that tests/hosts shows."""

import json
import re
import time
import uuid
from datetime import UTC, datetime


class StoredSession:
    parent = None

    def __init__(self, world, session_id=None, now=None, cwd=None, account=".claude"):
        self.id, self._cwd = session_id or str(uuid.uuid4()), str(cwd or world.project)
        an_hour_ago = time.time() - 3600
        self._now, self._rows = now or (lambda: an_hour_ago), 0
        folder = world.home / account / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", self._cwd)
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"{self.id}.jsonl"

    def prompt(self, text):
        """A second prompt with the same `parent` is how a rewind shows."""
        place, self.parent = {"parentUuid": self.parent, "uuid": uuid.uuid4().hex}, None
        return self._add("user", text, origin={"kind": "human"}, promptSource="typed", **place)

    def reply(self, text, tokens=1000):
        return self._add("assistant", [{"type": "text", "text": text}], tokens)

    def tool(self, name, result="", fails=False, **arguments):
        call = uuid.uuid4().hex
        self._add("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        block = {"type": "tool_result", "tool_use_id": call, "content": result, "is_error": fails}
        return self._add("user", [block])

    def _add(self, kind, content, tokens=1000, **more):
        self._rows += 1
        when = datetime.fromtimestamp(self._now() + self._rows / 1000, UTC).isoformat()
        message = {"content": content, "usage": {"input_tokens": tokens}}
        row = {"type": kind, "cwd": self._cwd, "timestamp": when, "message": message, **more}
        with self.path.open("a") as file:
            file.write(json.dumps(row) + "\n")
        return self
