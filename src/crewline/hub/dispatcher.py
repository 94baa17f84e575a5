"""The door through which every request comes."""

from collections.abc import Mapping
from typing import Any

from crewline.core.errors import Refusal
from crewline.core.requests.basic import Request
from crewline.core.text import quoted
from crewline.hub.agents import Adapters, Roster
from crewline.hub.base import Call, Hello, Part, Session, Settings, Unstored
from crewline.hub.base.operations import Operations
from crewline.hub.identity import Identity
from crewline.hub.mail import Mailboxes
from crewline.store.database import StorageFailure


class Dispatcher(Part):
    """Checks that a caller may use an operation, and runs it."""

    _settings: Settings
    _operations: Operations
    _adapters: Adapters
    _roster: Roster
    _mailboxes: Mailboxes
    _identity: Identity

    async def perform(self, call: Call, name: str, arguments: Mapping[str, Any]) -> object:
        return await self.run(call, name, self.admit(call, name, arguments))

    async def run(self, call: Call, name: str, request: Request) -> object:
        """A request that has been admitted."""
        try:
            return await self._operations[name].run(call, request)
        except StorageFailure as failure:  # of a read outside any step
            raise Unstored(failure) from failure

    def admit(self, call: Call, name: str, arguments: Mapping[str, Any]) -> Request:
        """Check that the caller may do this, and read its arguments."""
        self._settings.refresh()
        operation = self._operations.get(name)
        if operation is None:
            raise Refusal("unknown", f"This hub has no operation {quoted(name, 40)}.")
        if call.session is None and call.link.hello.role != "operator":
            raise Refusal(
                "unknown",
                "The host did not say which session this call is from. Run `crewline doctor`.",
            )
        if call.session and operation.operator_only:
            raise Refusal(
                "not_allowed",
                "That is for the operator, and this came from an agent or its shell. "
                "Ask the operator to run it in a terminal of their own.",
            )
        if not self.allows(call.session, name):
            raise Refusal(
                "not_allowed",
                f"Your policy ({operation.needs_policy} = off) turns {name} off. "
                "The operator can change it.",
            )
        if call.session:
            self._mailboxes.hear(call, call.session.agent_id)
        return operation.request.read(arguments)

    def allows(self, session: Session | None, name: str) -> bool:
        policy = self._operations[name].needs_policy
        if policy is None or session is None:
            return True
        return self._settings.policy(policy, self._roster.get(session.agent_id)) != "off"

    def refused(self, session: Session) -> list[str]:
        """The operations that its policies turn off."""
        return [name for name in self._operations if not self.allows(session, name)]

    def may_allow(self, hello: Hello, name: str) -> bool:
        """For a host that lists its tools before it says for which session."""
        policy = self._operations[name].needs_policy
        if policy is None or self._adapters[hello.host].hides_tools:
            return True
        if agent := self._identity.expected(hello):
            return self._settings.policy(policy, agent) != "off"
        own = (each.policy.get(policy) for each in self._roster.all() if each.host == hello.host)
        usual = self._settings.everywhere(f"policy.{policy}", hello.env)
        return any(value not in (None, "off") for value in (*own, *usual))
