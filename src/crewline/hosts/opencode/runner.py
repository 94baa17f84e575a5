"""opencode as a worker. ACP tells of only a turn's last request, so its plugin counts tokens."""

import contextlib
import json
import secrets
from pathlib import Path

from crewline.core.limits import Setback
from crewline.git import worktrees
from crewline.hosts.acp import AcpRunner
from crewline.hosts.opencode import HOST, choice, plugin, setbacks
from crewline.hosts.transcripts import at, objects, text_at
from crewline.workers.runner import Environment, Events, Failed, Json, Ready

_CHOICE, _ERROR = "_crewline/choice", "_crewline/error"
"""Notifications that the plugin adds to ACP's."""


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
        variables["CREWLINE_OPENCODE_MODEL"] = self.model
        variables["CREWLINE_OPENCODE_AGENT"] = self.host_agent
        asked = ("edit", "bash") if self.permissions == "read" else ()
        variables["CREWLINE_OPENCODE_ASKS"] = " ".join(asked)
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

    def on_notification(self, method: str, params: Json) -> Events:
        if method in (_CHOICE, _ERROR):
            self.memory[method] = params
        else:
            yield from super().on_notification(method, params)

    def on_result(self, method: str, result: Json) -> Events:
        # A plugin from before an upgrade tells nothing, and a named model needs no telling.
        named = {"source": "named", "model": self.model} if self.model else None
        chosen = self.memory.get(_CHOICE, named)
        if method == "session/new" and (objection := self._objection(chosen, result)):
            yield objection
        elif method == "session/set_mode":
            yield Ready()
        else:
            yield from super().on_result(method, result)

    def on_session(self) -> Events:
        """ACP calls opencode's agents modes."""
        session, agent = self.memory["session"], self.host_agent
        yield self.call("session/set_mode", sessionId=session, modeId=agent) if agent else Ready()

    def _objection(self, chosen: Json | None, session: Json) -> Failed | None:
        modes = (each for each in objects(session.get("configOptions")) if each.get("id") == "mode")
        agents = [text_at(option, "value") for each in modes for option in each["options"]]
        return self.lacking_agent(agents) or choice.objection(chosen, session)

    def prompt(self, text: str) -> Events:
        self.memory.pop(_ERROR, None)
        yield from super().prompt(text)

    def setback_of(self, error: Json) -> Setback | None:
        """ACP gives only the message, so the plugin's report is the one that the adapter gets."""
        name = "ProviderAuthError" if super().setback_of(error) else at(error, "data", "errorName")
        told = self.memory.get(_ERROR) or {"name": name, "message": error["message"]}
        return setbacks.setback_of(told, self.memory.get("model", self.model))
