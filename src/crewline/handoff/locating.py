"""Finding the work that the operator means, and the sessions that hosts have kept."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from crewline.accounts.book import AccountBook
from crewline.core import names, prompts
from crewline.core.agents import Agent, State
from crewline.core.briefs import Brief, Outcome
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.ids import id_prefix
from crewline.core.tasks import ENDED, Task
from crewline.core.text import listed, quoted, suggestion, token
from crewline.git import worktrees
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs, conversation_of
from crewline.handoff.parking import Parking
from crewline.hub.agents import Adapters, Presence, Roster
from crewline.hub.base import Part, Places, Session
from crewline.hub.base.sessions import PastSession
from crewline.hub.board import Board
from crewline.workers.service import Workers

_SAME_SITTING_SECONDS = 600
_MAX_CHOICES = 9
_LEAST_ID = 4
"""Fewer characters of a host's id would as likely be a mistyped name."""

Source = Brief | Session | PastSession
"""What work can go on from: a brief that is written, a live session, or one that has ended."""


@dataclass(frozen=True, slots=True)
class Lookup:
    """One look at a project, with what its hosts have kept by conversation."""

    project_id: str
    past: Mapping[str, PastSession]
    unreadable: Sequence[PastSession]
    keepers: Mapping[str, Sequence[str]]
    """By conversation, the accounts that have all of it. Two folders may share their history."""
    used_here: Mapping[str, str]
    """By host, the account that it would use in the terminal that looks."""
    chosen: Mapping[str, str]
    """Likewise, but the usual account where that terminal's is a default that is not set up."""


class Locating(Part):
    """Whatever names a piece of work leads to where that work stands now."""

    _places: Places
    _adapters: Adapters
    _roster: Roster
    _presence: Presence
    _board: Board
    _book: AccountBook
    _workers: Workers
    _logs: ConversationLogs
    _briefs: Briefs
    _parking: Parking

    async def look(self, project_id: str, env: Mapping[str, str]) -> Lookup:
        """Through all accounts. `env` is that of the operator's terminal."""
        return await asyncio.to_thread(self._read, project_id, self._places.root(project_id), env)

    def account_of(self, source: Source, lookup: Lookup) -> str:
        """The one on which it ran. Where its host has kept it says more than our own notes."""
        if isinstance(source, Brief):
            noted, conversation = source.accounts, source.conversation
        elif isinstance(source, Session):
            noted, conversation = source.notes.get("accounts", {}), conversation_of(source)
        else:
            noted, conversation = {}, source.conversation
        keepers, own = lookup.keepers.get(conversation, ()), noted.get(source.host, "")
        if keepers and own not in keepers:
            return keepers[0]
        return own or lookup.chosen.get(source.host, "")

    def named(self, typed: str, lookup: Lookup) -> list[Source]:
        """All that an agent's name, or the start of any id, may mean. At least one."""
        agent = self._roster.named(typed, lookup.project_id)
        if agent and not agent.is_operator:
            return [self._of_agent(agent, lookup)]
        key = names.name_key(typed)
        if found := _distinct(self._with_id(key, lookup)):
            return found[:_MAX_CHOICES]
        if kept := next(_starting(key, lookup.unreadable), None):
            raise Refusal(
                "invalid",
                f"No message can be read in {token(kept.notes.get('transcript', kept.id))}: it is "
                f"empty, damaged, or in a format that this Crewline does not know. Try resuming it "
                f"in {kept.host} itself, or choose another from `crewline sessions`.",
            )
        if key in VENDORS:
            raise Refusal("invalid", f"{key} is a host. Run `crewline continue --in {key}`.")
        agents = (each.name for each in self._roster.all(lookup.project_id) if not each.is_operator)
        raise Refusal(
            "unknown",
            f"{quoted(typed, 60)} is no agent, task, brief, worker or session of this project."
            f"{suggestion(typed, agents)} See `crewline sessions`, and give at least {_LEAST_ID} "
            "characters of a session's id.",
        )

    def latest(self, lookup: Lookup) -> list[Source]:
        """The latest work, or several if none stands out. Parked work is never passed over."""
        here = (each for each in self._presence.sessions() if self._is_operators(each, lookup))
        conversations = [*lookup.past, *map(conversation_of, here)]
        parked = [b for b, _ in self._parking.waiting() if b.project_id == lookup.project_id]
        sources = (self._of_conversation(each, lookup) for each in conversations)
        found = _distinct(iter([*parked, *filter(None, sources)]))
        workers = [each for each in found if isinstance(each, Session) and each.worker_id]
        found = [each for each in found if each not in workers]
        if workers and not found:
            named = listed(self._roster.get(each.agent_id).name for each in workers)
            raise Refusal("ambiguous", f"Only workers are at work here. Name one: {named}.")
        if not found:
            raise Refusal(
                "unknown",
                "No work is parked here, and no host has kept a session of this project. "
                "Run it in the folder of the work.",
            )
        found.sort(key=lambda each: self.time_of(each, lookup), reverse=True)
        since = self.time_of(found[0], lookup) - _SAME_SITTING_SECONDS
        recent = [each for each in found if self.time_of(each, lookup) >= since]
        parked_ids = {each.id for each in parked}
        if parked_ids & set(map(key_of, recent)):
            return [each for each in found if key_of(each) in parked_ids][:_MAX_CHOICES]
        return [*recent, *(each for each in found if key_of(each) in parked_ids)][:_MAX_CHOICES]

    def time_of(self, source: Source, lookup: Lookup) -> float:
        if isinstance(source, Brief):
            return source.created_at
        if isinstance(source, PastSession):
            return source.updated_at
        turns = self._logs.of(source).turns
        kept = lookup.past.get(conversation_of(source))
        return max(kept.updated_at if kept else 0, (turns[-1][1] or turns[-1][0]) if turns else 0)

    def title_of(self, source: Source, lookup: Lookup) -> str:
        if isinstance(source, Session):
            held = self._board.held_by(source.agent_id)
            return held[0].title if held else prompts.title_for(self._logs.prompts_of(source))
        if isinstance(source, PastSession):
            return source.title
        tasks = filter(None, map(self._board.tasks.get, source.parked.task_ids))
        log = source.journal
        asked = prompts.title_for([log.first_request, *log.requests])
        return source.title or next((each.title for each in tasks), asked)

    def live(self, conversation: str) -> Session | None:
        sessions = self._presence.sessions()
        return next((each for each in sessions if conversation_of(each) == conversation), None)

    def _read(self, project_id: str, root: str, env: Mapping[str, str]) -> Lookup:
        roots, book = worktrees.all_of(root), self._book
        chosen = book.chosen_by(env)  # first, since it makes a new folder known
        terminal = {host: book.at(host, env).name for host in chosen}
        found = [
            replace(kept, notes=kept.notes | {"accounts": chosen | {host: account.name}})
            for host in book.hosts
            for account in sorted(book.all(host), key=lambda each: each.name != terminal[host])
            for kept in self._adapters[host].past_sessions(book.entered(account, env), roots)
        ]
        found.sort(key=attrgetter("updated_at"), reverse=True)
        readable: dict[str, PastSession] = {}
        keepers: dict[str, list[str]] = {}
        for kept in (each for each in found if each.title):
            if readable.setdefault(kept.conversation, kept).updated_at == kept.updated_at:
                keepers.setdefault(kept.conversation, []).append(kept.notes["accounts"][kept.host])
        unreadable = [each for each in found if not each.title]
        return Lookup(project_id, readable, unreadable, keepers, terminal, chosen)

    def _with_id(self, typed: str, lookup: Lookup) -> Iterator[Source]:
        if typed.startswith("t-"):
            operator = self._roster.operator_of(lookup.project_id)
            yield self._of_task(self._board.find(typed, operator), lookup)
        elif typed.startswith("b-"):
            brief = self._briefs.get(typed) or self._briefs.find(typed, lookup.project_id)
            if brief.project_id == lookup.project_id:
                yield self._of_brief(brief, lookup)
        elif typed.startswith("a-"):
            yield self._of_agent(self._roster.find(typed, lookup.project_id), lookup)
        elif typed.startswith("w-") and (prefix := id_prefix("w", typed)):
            yield from self._of_workers(prefix, lookup)
        else:
            kept = _starting(typed, lookup.past.values())
            yield from filter(None, (self._of_conversation(s.conversation, lookup) for s in kept))

    def _of_workers(self, prefix: str, lookup: Lookup) -> Iterator[Source]:
        for worker in self._workers.all():
            if worker.id.startswith(prefix) and worker.order.project_id == lookup.project_id:
                task = self._board.tasks.get(worker.order.purpose.rpartition(":")[2])
                if session := self._workers.session_of(worker):
                    yield session
                elif task:
                    yield self._of_task(task, lookup)

    def _of_agent(self, agent: Agent, lookup: Lookup) -> Source:
        if agent.is_remote or agent.project_id != lookup.project_id:
            where = "on another device" if agent.is_remote else "in another project"
            raise Refusal("invalid", f"{agent.name} is {where}. Run `crewline continue` there.")
        session = self._presence.session_of(agent.id)
        if session and self._logs.of(session).turns:
            return self._of_conversation(conversation_of(session), lookup) or session
        waiting = (brief for brief, _ in self._parking.waiting() if brief.agent_id == agent.id)
        own = (each for each in lookup.past if self._roster.bound_to(each) == agent.id)
        kept = filter(None, (self._of_conversation(each, lookup) for each in own))
        latest = self._briefs.latest(agent.project_id, 200)
        written = (self._of_brief(each, lookup) for each in latest if each.agent_id == agent.id)
        source = next(waiting, None) or next(kept, None) or next(written, None) or session
        if source is None:
            news = f"{agent.name} has left no brief, and no host has kept its session."
            raise Refusal("unknown", f"{news} See `crewline sessions`.")
        return source

    def _of_task(self, task: Task, lookup: Lookup) -> Source:
        if source := self._parking.brief_of(task.id) or self._presence.session_of(task.holder_id):
            return source
        if task.holder_id:
            return self._of_agent(self._roster.get(task.holder_id), lookup)
        if briefs := self._briefs.of_task(task.id):
            return self._of_conversation(briefs[-1].conversation, lookup) or briefs[-1]
        if author := self._roster.lookup(task.author_id):
            return self._of_agent(author, lookup)
        why = f"is {task.state}" if task.state in ENDED else "has not been begun"
        way_out = "Give it to an agent, or to `crewline worker start`."
        raise Refusal("invalid", f"{task.id} {why}, and has no session to go on from. {way_out}")

    def _of_brief(self, brief: Brief, lookup: Lookup) -> Source:
        if brief.parked.waiting_ids:
            return brief
        tasks = filter(None, map(self._board.tasks.get, brief.parked.task_ids))
        if task := next((each for each in tasks if each.state not in ENDED), None):
            return self._of_task(task, lookup)
        return self._of_conversation(brief.conversation, lookup) or brief

    def _of_conversation(self, conversation: str, lookup: Lookup) -> Source | None:
        conversation = self._logs.latest_of(conversation)
        session = self.live(conversation)
        is_parked = session is None or self._logs.of(session).outcome is Outcome.PARKED
        waiting = (b for b, _ in self._parking.waiting() if b.conversation == conversation)
        brief = next(waiting, None) if is_parked and conversation else None
        return brief or session or lookup.past.get(conversation)

    def _is_operators(self, session: Session, lookup: Lookup) -> bool:
        is_here = self._roster.get(session.agent_id).project_id == lookup.project_id
        has_begun = bool(self._logs.of(session).turns) or session.state is State.LIMITED
        return is_here and has_begun and not session.worker_id


def key_of(source: Source) -> str:
    """What names it, and nothing else."""
    return source.agent_id if isinstance(source, Session) else source.id


def _starting(typed: str, sessions: Iterable[PastSession]) -> Iterator[PastSession]:
    return (s for s in sessions if len(typed) >= _LEAST_ID and s.id.casefold().startswith(typed))


def _distinct(sources: Iterator[Source]) -> list[Source]:
    return list({key_of(each): each for each in sources}.values())
