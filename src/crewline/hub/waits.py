"""Blocked calls, the `wait` operation, and the watches that go on after a call has given up."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from crewline.core import wording
from crewline.core.agents import Agent, State
from crewline.core.errors import Refusal
from crewline.core.mail import Message
from crewline.core.requests.basic import WaitRequest
from crewline.core.tasks import ENDED, Task
from crewline.core.text import listed
from crewline.core.views import Waited
from crewline.hub.base.sessions import Call
from crewline.hub.base.signals import LEASES, PRESENCE
from crewline.store.leases import Wanted, Watch

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

ANY_MAIL = "*"
MAX_WATCHES = 100

Result = TypeVar("Result")


class Stalemate(Refusal):
    def __init__(self, other: str) -> None:
        super().__init__(
            "conflict",
            f"{other} is waiting on you, so neither wait can end. See to that first: check inbox "
            "and your leases.",
        )


@dataclass(eq=False, slots=True)
class _Blocked:
    agent_id: str
    depends_on: Callable[[], Iterable[str]]
    expects: str | None
    is_over: bool = False
    stuck_with: str | None = None


class Waits:
    def __init__(self, hub: "Hub") -> None:
        self._hub = hub
        self._blocked: dict[str, list[_Blocked]] = {}
        self._watches: list[Watch] = []

    def reload(self) -> None:
        self._watches = self._hub.leases.watches()

    def expects(self, agent_id: str, message: Message) -> bool:
        """Whether a blocked call of the agent will return this message."""
        wanted = (ANY_MAIL, message.reply_to or ANY_MAIL)
        return any(each.expects in wanted for each in self._blocked.get(agent_id, ()))

    def is_watching(self, agent_id: str) -> bool:
        return any(watch.agent_id == agent_id for watch in self._watches)

    def is_asking(self, agent_id: str, question_id: str) -> bool:
        return any(each.expects == question_id for each in self._blocked.get(agent_id, ()))

    async def until(
        self,
        call: Call,
        agent_id: str,
        seconds: float,
        look: Callable[[], Result | None],
        *,
        keys: Sequence[str] = (),
        depends_on: Callable[[], Iterable[str]] = tuple,
        expects: str | None = None,
    ) -> Result | None:
        """Run the step `look` after every signal, until it finds something or time is up.

        `depends_on` names the agents that must act first. If they wait for this one, directly or
        not, every call in the circle ends with `Stalemate`.
        """
        hub = self._hub
        seconds = call.patience(seconds)
        if not seconds:
            return await hub.transactions.commit(look)
        blocked = _Blocked(agent_id, depends_on, expects)

        def time_is_up() -> None:
            blocked.is_over = True
            hub.signals.fire(blocked.agent_id)

        timer = hub.clock.after(seconds, time_is_up)
        self._blocked.setdefault(agent_id, []).append(blocked)
        try:
            while True:
                with hub.signals.listen((blocked.agent_id, *keys)) as changed:
                    result = await hub.transactions.commit(look)
                    if result is not None or blocked.is_over:
                        return result
                    self._break_circle(blocked)
                    if blocked.stuck_with:
                        project_id = hub.roster.get(blocked.agent_id).project_id
                        raise Stalemate(hub.roster.address(blocked.stuck_with, project_id))
                    await changed
                    call.was_woken = not blocked.is_over
        finally:
            timer.cancel()
            self._blocked[blocked.agent_id].remove(blocked)
            if not self._blocked[blocked.agent_id]:
                del self._blocked[blocked.agent_id]

    async def wait(self, call: Call, request: WaitRequest) -> Waited:
        hub = self._hub
        agent = await hub.identify(call)
        target = self._target(call, agent, request)
        seconds = call.link.max_wait if request.wait_seconds is None else request.wait_seconds

        def current() -> Watch:
            """Either side may adopt another agent while this waits."""
            latest = hub.roster.latest
            return Watch(latest(agent.id), latest(target) if isinstance(target, str) else target)

        news = await self.until(
            call,
            agent.id,
            seconds,
            lambda: self._news(current()),
            keys=(PRESENCE, LEASES),
            depends_on=lambda: self._awaited_agents(current()),
        )

        def give_up() -> Waited:
            watch = current()
            if last_news := news or self._news(watch):
                return Waited(True, last_news)
            later = self.watch(watch) if seconds else ""
            return Waited(False, f"{self._obstacle(watch, agent)} {later}".strip())

        return await hub.transactions.commit(give_up)

    def watch(self, watch: Watch) -> str:
        """Have mail sent when the wait is over, and say so."""
        if watch not in self._watches:
            if sum(each.agent_id == watch.agent_id for each in self._watches) >= MAX_WATCHES:
                return "Try again later."
            self._hub.leases.save_watch(watch)
            self._watches.append(watch)
        return "You will get mail when that changes."

    def review(self) -> None:
        """Tell the watchers whose waits are over."""
        self._hub.signals.fire(PRESENCE)
        for watch in list(self._watches):
            if news := self._news(watch):
                self._drop(watch)
                mailboxes = self._hub.mailboxes
                only_informs = isinstance(watch.target, str) and mailboxes.only_informs(
                    watch.target
                )
                mailboxes.notify(watch.agent_id, news, wakes=not only_informs)

    def unwatch(self, watch: Watch) -> None:
        if watch in self._watches:
            self._drop(watch)

    def pass_on(self, agent_id: str, heir_id: str) -> None:
        """Blocked calls and watches, an agent's own and those on it, follow it into its heir."""
        for blocked in self._blocked.pop(agent_id, ()):
            blocked.agent_id = heir_id
            self._blocked.setdefault(heir_id, []).append(blocked)
        self._hub.signals.fire(agent_id)
        for watch in [each for each in self._watches if agent_id in each]:
            self._drop(watch)
            watcher_id = heir_id if watch.agent_id == agent_id else watch.agent_id
            target = heir_id if watch.target == agent_id else watch.target
            if watcher_id != target:
                self.watch(Watch(watcher_id, target))

    def forget(self, agent_id: str) -> None:
        for watch in [each for each in self._watches if each.agent_id == agent_id]:
            self._drop(watch)

    def _drop(self, watch: Watch) -> None:
        self._hub.leases.delete_watch(watch)
        self._watches.remove(watch)

    def _target(self, call: Call, agent: Agent, request: WaitRequest) -> str | Wanted:
        if sum(map(bool, (request.agent, request.resource, request.task_id))) != 1:
            raise Refusal("invalid", "Give one of agent, resource and task_id.")
        if request.task_id:
            task = self._hub.board.find(request.task_id, agent)
            if task.holder_id == agent.id:
                raise Refusal("invalid", f"You hold {task.id} yourself.")
            return task.id
        if request.resource:
            return self._hub.leasing.wanted(call, agent, [request.resource], None)
        other = self._hub.roster.find(request.agent or "", agent.project_id)
        if other.id == agent.id or other.is_operator:
            raise Refusal("invalid", "Name another agent to wait for.")
        return other.id

    def _news(self, watch: Watch) -> str | None:
        hub = self._hub
        if not isinstance(watch.target, str):
            if hub.leasing.in_the_way(watch.agent_id, watch.target):
                return None
            resources = listed(str(resource) for resource, _ in watch.target)
            return f"Free now: {resources}. Acquire the lease before you rely on that."
        if task := self._task(watch):
            return f"{task.id} is {task.state}." if task.state in ENDED else None
        state = hub.presence.state_of(watch.target)
        if state in (State.WORKING, State.WAITING) or hub.waking.is_under_way(watch.target):
            return None
        name = hub.roster.address(watch.target, hub.roster.get(watch.agent_id).project_id)
        return f"{name} is {state}."

    def _obstacle(self, watch: Watch, agent: Agent) -> str:
        hub = self._hub
        if task := self._task(watch):
            return f"{task.id} is {wording.standing(hub.board.view(task))}."
        if isinstance(watch.target, str):
            return f"{hub.roster.address(watch.target, agent.project_id)} is still busy."
        return hub.leasing.describe(hub.leasing.in_the_way(agent.id, watch.target), agent)

    def _task(self, watch: Watch) -> Task | None:
        tasks = self._hub.board.table.tasks
        return tasks.get(watch.target) if isinstance(watch.target, str) else None

    def _awaited_agents(self, watch: Watch) -> list[str]:
        if task := self._task(watch):
            return [task.holder_id] if task.holder_id else []
        if isinstance(watch.target, str):
            return [watch.target]
        in_the_way = self._hub.leasing.in_the_way(watch.agent_id, watch.target)
        return [lease.holder_id for lease in in_the_way]

    def _break_circle(self, start: _Blocked) -> None:
        visited = set()
        paths = [[start]]
        while paths and not start.stuck_with:
            path = paths.pop()
            for agent_id in path[-1].depends_on():
                if agent_id == start.agent_id:
                    for blocked, waiter in zip(path, [path[-1], *path[:-1]], strict=True):
                        blocked.stuck_with = waiter.agent_id
                        self._hub.signals.fire(blocked.agent_id)
                elif agent_id not in visited:
                    visited.add(agent_id)
                    paths += [[*path, each] for each in self._blocked.get(agent_id, ())]
