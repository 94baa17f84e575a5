"""Operations for the command line alone. No tool reaches them, and most are the operator's."""

from typing import Annotated, Any

from pydantic import Field

from crewline.core import mail, settings
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.mail import Delivery, DeliveryMove, DeliveryState
from crewline.core.requests.basic import Request, Short, StatusRequest
from crewline.core.views import Mail, Status
from crewline.hub.agents import Remotes, Roster
from crewline.hub.base import POLICY, Call, HubPart, operation, operator_acts
from crewline.hub.mail import Guard, Mailboxes, Membership, Rooms, Waking
from crewline.hub.overview.directory import Directory
from crewline.store.mail import MailStore

Record = dict[str, Any]
Several = Annotated[list[Short], Field(max_length=1000)]
_MAX_FAILED_SHOWN = 1000


class AgentRequest(Request):
    agent: Short


class AgentChange(StatusRequest):
    agent: Short


class PolicyRequest(Request):
    agent: Short | None = None
    changes: Annotated[dict[Short, Short], Field(max_length=20, default_factory=dict)]


class SettingChange(Request):
    key: Short
    value: Annotated[str, Field(max_length=25_000)] | None = None
    project: bool = False


class Selection(Request):
    items: Several = Field(default_factory=list)


class Controls(HubPart):
    """The operator's hand on agents, settings, failed mail and the loop guard."""

    _mail: MailStore
    _remotes: Remotes
    _roster: Roster
    _rooms: Rooms
    _mailboxes: Mailboxes
    _waking: Waking
    _guard: Guard
    _membership: Membership
    _directory: Directory

    @operation("agent.show")
    def show_agent(self, call: Call, request: AgentRequest) -> Status:
        reader = self._roster.caller(call)
        return self._directory.status_of(self._agent(call, request.agent), reader)

    @operator_acts("agent.set")
    def change_agent(self, call: Call, request: AgentChange) -> Status:
        changed = self._directory.change(self._own_agent(call, request.agent), request, None)
        return self._directory.status_of(changed)

    @operation("policy.list")
    def policies(self, call: Call, request: PolicyRequest) -> list[Record]:
        everyone = self._roster.all(self._roster.caller(call).project_id)
        return [
            {"name": agent.name, **self._directory.policy_of(agent)}
            for agent in ([self._agent(call, request.agent)] if request.agent else everyone)
        ]

    @operator_acts("policy.set")
    def change_policy(self, call: Call, request: PolicyRequest) -> list[Record]:
        agent = self._own_agent(call, request.agent or "")
        policy = dict(agent.policy)
        for key, typed in request.changes.items():
            full_key = f"policy.{key.lower().removeprefix('policy.')}"
            setting = settings.find(self._settings.known, full_key)
            name = setting.key.removeprefix("policy.")
            if typed.lower() == "default":
                policy.pop(name, None)
            else:
                policy[name] = str(setting.read(typed))
        self._roster.update(agent, policy=policy)
        self._signals.fire(POLICY)
        self._waking.consider(agent.id)
        self._events.board_changed(agent.project_id)  # other work may be within its reach now
        return self.policies(call, request)

    @operation("settings.list")
    def list_settings(self, call: Call, request: Request) -> list[Record]:
        sources = self._settings.sources(self._roster.caller(call))
        sources.insert(0, ("environment", self._settings.in_environment(call.link.hello.env)))
        records = []
        for key, setting in self._settings.known.items():
            source, values = next(each for each in sources if key in each[1])
            value = (setting.shown if call.session else setting.masked)(values[key])
            records.append(
                {"key": key, "value": value, "source": source, "meaning": setting.meaning}
            )
        return records

    @operator_acts("settings.set")
    def change_setting(self, call: Call, request: SettingChange) -> Record:
        root = self._places.root(self._roster.caller(call).project_id) if request.project else None
        # This refuses a bad variable, before the write.
        self._settings.in_environment(call.link.hello.env)
        self._settings.change(request.key, request.value, root)
        key = settings.find(self._settings.known, request.key).key
        return next(each for each in self.list_settings(call, request) if each["key"] == key)

    @operation("mail.failed")
    def failed_mail(self, call: Call, request: Request) -> list[Mail]:
        reader = self._roster.caller(call)
        seqs = sorted({delivery.seq for delivery in self._failed(reader)})[:_MAX_FAILED_SHOWN]
        messages = (m for m in map(self._mail.message, seqs) if self._mailboxes.may_hear(m, reader))
        return [self._mailboxes.view(each, reader, receipts=True) for each in messages]

    @operator_acts("mail.retry")
    def retry_mail(self, call: Call, request: Selection) -> int:
        return self._move_failed(call, request, DeliveryMove.RETRY)

    @operator_acts("mail.discard")
    def discard_mail(self, call: Call, request: Selection) -> int:
        return self._move_failed(call, request, DeliveryMove.DISCARD)

    @operation("guard.list")
    def paused_pairs(self, call: Call, request: Selection) -> list[Record]:
        return [*self._paused(call, request).values(), *self._paused_rooms(call, request).values()]

    @operator_acts("guard.resume")
    def resume_pairs(self, call: Call, request: Selection) -> list[Record]:
        paused = self._paused(call, request)
        for ids in paused:
            self._guard.resume(ids)
        rooms = self._paused_rooms(call, request)
        for name in rooms:
            self._membership.lift_pause(self._rooms.find(name, self._roster.caller(call)))
        return [*paused.values(), *rooms.values()]

    def _agent(self, call: Call, typed: str) -> Agent:
        agent = self._roster.find(typed, self._roster.caller(call).project_id)
        if agent.is_operator:
            raise Refusal("invalid", "human is the operator. Name an agent.")
        return agent

    def _own_agent(self, call: Call, typed: str) -> Agent:
        agent = self._agent(call, typed)
        if agent.is_remote:
            raise Refusal("not_yours", f"{agent.name} is on another device. Change it there.")
        return agent

    def _failed(self, reader: Agent) -> list[Delivery]:
        return [
            delivery
            for agent in self._roster.known()
            if agent.project_id == reader.project_id or not self._places.root(agent.project_id)
            for delivery in self._mail.in_state(agent.id, DeliveryState.FAILED)
        ]

    def _move_failed(self, call: Call, request: Selection, move: DeliveryMove) -> int:
        reader = self._roster.caller(call)
        chosen = [] if request.items else self._failed(reader)
        for message in {self._mailboxes.find(typed, reader) for typed in request.items}:
            failed = [d for d in self._mail.deliveries(message.seq) if mail.allows(d.state, move)]
            if not failed:
                raise Refusal(
                    "conflict", f"{message.id} has not failed. See `crewline mail failed`."
                )
            chosen += failed
        for delivery in chosen:
            delivery.detail = ""
            self._mailboxes.move(delivery, move)
            if move is DeliveryMove.RETRY and self._roster.is_remote(delivery.recipient_id):
                recipient = self._roster.get(delivery.recipient_id)
                self._remotes.carry(self._mail.message(delivery.seq), recipient)
        for recipient_id in {delivery.recipient_id for delivery in chosen}:
            self._waking.consider(recipient_id)
        return len(chosen)

    def _paused(self, call: Call, request: Selection) -> dict[tuple[str, str], Record]:
        roster = self._roster
        project_id = self._roster.caller(call).project_id
        named = {self._agent(call, each).id for each in request.items if not each.startswith("#")}
        if request.items and not named:
            return {}
        return {
            ids: {"agents": [roster.address(each, project_id) for each in ids], "after": reason}
            for ids, reason in self._guard.paused().items()
            if named <= set(ids) and any(roster.get(each).project_id == project_id for each in ids)
        }

    def _paused_rooms(self, call: Call, request: Selection) -> dict[str, Record]:
        rooms, operator = self._rooms, self._roster.caller(call)
        named = [rooms.find(each, operator) for each in request.items if each.startswith("#")]
        return {
            room.name: {"agents": [room.address], "after": f"{room.posts} posts with no progress"}
            for room in (named if request.items else rooms.all(operator.project_id))
            if room.is_paused
        }
