"""opencode as a worker. ACP tells of only a turn's last request, so its plugin counts tokens."""

import contextlib
import json
import re
import secrets
from pathlib import Path

from crewline.core.limits import Setback, Trouble
from crewline.git import worktrees
from crewline.hosts.acp import AcpRunner, detail_of
from crewline.hosts.opencode import HOST, plugin
from crewline.workers.runner import Environment, Json

_LIMIT = re.compile(r"rate.?limit|usage.?limit|quota|too many requests", re.IGNORECASE)


class OpencodeRunner(AcpRunner):
    host = HOST
    tells_price = True
    waits_out_limits = True

    @staticmethod
    def plugin(environment: Environment) -> Path:
        usual = HOST.folder(environment)
        chosen = Path(environment.get("OPENCODE_CONFIG_DIR") or usual, plugin.SERVER)
        return chosen if chosen.exists() else usual / plugin.SERVER

    def arguments(self) -> list[str]:
        return ["acp"]

    def variables(self, environment: Environment) -> dict[str, str]:
        # It also listens on a loopback port, which any program here could otherwise drive.
        variables = {"OPENCODE_SERVER_PASSWORD": secrets.token_urlsafe()}
        asked = ("edit", "bash") if self.permissions == "read" else ()
        rules: dict[str, object] = dict.fromkeys(asked, "ask")
        if folders := worktrees.reach_of(self.cwd):
            rules["external_directory"] = {f"{each}/*": "allow" for each in folders}
        if rules:
            variables["OPENCODE_PERMISSION"] = json.dumps(rules)
        with contextlib.suppress(ValueError, AttributeError, TypeError):
            # A denial would otherwise end its turn, and leave the work lying.
            settings = json.loads(environment.get("OPENCODE_CONFIG_CONTENT") or "{}")
            settings.setdefault("experimental", {})["continue_loop_on_deny"] = True
            settings |= {"model": self.model} if self.model else {}
            variables["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
        return variables

    def setback_of(self, error: Json) -> Setback | None:
        is_limit = _LIMIT.search(error["message"])
        return Setback(Trouble.LIMIT, detail_of(error)) if is_limit else super().setback_of(error)
