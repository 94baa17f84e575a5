"""Going on in a fresh conversation of the same host, as the same agent.

An adapter drives it: `check` at each step of a turn; once that says so, end the turn, `write`, ask
a model, `narrate`, clear the conversation and submit the line that `narrate` returned. The new
conversation gets the brief with its briefing. Any of these may be repeated.

A host that can't do this calls `keep` before it compacts, and gets the brief back afterwards.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from crewline.core import context, names
from crewline.core.agents import Activity, Agent
from crewline.core.briefs import IN_PLACE, Brief, BriefMove, BriefState, Outcome, Reason
from crewline.core.context import Gauge
from crewline.core.errors import Refusal
from crewline.core.prompts import OURS
from crewline.core.text import counted
from crewline.core.views import Need
from crewline.handoff.briefs import Briefs
from crewline.handoff.conversation_logs import ConversationLogs
from crewline.handoff.facts import BriefFacts
from crewline.handoff.writing import size
from crewline.hub.agents import Adapters, Presence, Roster
from crewline.hub.base import HubPart, Session
from crewline.hub.mail import Mailboxes, Waking

NARRATIVE_SECONDS = 60
STALL_SECONDS = 2 * NARRATIVE_SECONDS


@dataclass(frozen=True, slots=True)
class NarrativeRequest:
    """What to ask a model. With no `prompt`, that has been done."""

    brief_id: str
    prompt: str


class Renewal(HubPart):
    """The handoffs in place that are under way."""

    _adapters: Adapters
    _roster: Roster
    _presence: Presence
    _mailboxes: Mailboxes
    _waking: Waking
    _logs: ConversationLogs
    _brief_facts: BriefFacts
    _briefs: Briefs
    _link_to: Callable[[str], str]
    """A brief's address, while a dashboard is served."""

    def __post_init__(self) -> None:
        self._news: defaultdict[str, list[str]] = defaultdict(list)

    def under_way(self, session: Session) -> Brief | None:
        unfinished = self._briefs.unfinished.values()
        ours = (each for each in unfinished if each.agent_id == session.agent_id)
        return next((each for each in ours if each.reason in IN_PLACE), None)

    def holds_turn(self, session: Session) -> bool:
        brief = self.under_way(session)
        return brief is not None and brief.is_driven

    def can_open_fresh(self, session: Session) -> bool:
        return self._adapters[session.host].opens_fresh(session)

    def news(self, session: Session) -> list[str]:
        """Lines for the operator's screen. Each is given once."""
        return self._news.pop(session.anchor, [])

    def check(self, session: Session, gauge: Gauge, *, would_compact: bool = False) -> bool:
        """Whether a handoff is due: tool calls are then refused, and no request is sent."""
        self._transactions.soon(lambda: self._check(session, gauge, would_compact))
        return self.holds_turn(session)

    def ask_for(self, session: Session, title: str, words: str) -> Brief:
        """The agent's own wish for a fresh session."""
        if self._is_spent(session):
            raise Refusal(
                "paused",
                f"You have had {self._so_far(session)} since the operator's last prompt. "
                'Go on here, or park the work with to="queue".',
            )
        self._abandon(session)
        is_driven = self.can_open_fresh(session)
        return self._begin(session, Reason.FRESH, is_driven=is_driven, title=title, words=words)

    async def write(self, session: Session, *, was_cut: bool) -> NarrativeRequest | None:
        """Store the facts, once the turn has ended. `was_cut` says that it had more to do."""

        def step() -> Brief | None:
            brief = self.under_way(session)
            if brief is None or not brief.is_driven:
                return None
            self._waking.stop(session.agent_id)
            self._presence.note(session, Activity.WORKED)
            return self._brought_up_to_date(brief, session, was_cut)

        if (due := await self._transactions.commit(step)) is None:
            return None
        brief = await self._briefs.written(due.id)
        self._watch(brief)
        is_due = brief.step is BriefState.WRITTEN
        prompt = await self._briefs.prompt_for_narrative(brief) if is_due else ""
        return NarrativeRequest(brief.id, prompt)

    async def narrate(self, session: Session, reply: str, failure: str = "") -> str:
        """Returns the line that starts the fresh session, or nothing if there is to be none."""
        if (brief := self.under_way(session)) and brief.step is BriefState.WRITTEN:
            await self._briefs.add_narrative(brief, reply, failure)
        brief = self.under_way(session)
        if brief is None or brief.step is BriefState.DUE:
            return ""
        self._watch(brief)
        then = "Go on with the work."
        if brief.journal.outcome is Outcome.ANSWERED and brief.reason is Reason.CONTEXT:
            then = "If nothing is left to do, give your last reply again and stop."
        elif brief.journal.outcome is Outcome.STOPPED and brief.reason is Reason.CONTEXT:
            then = "The last request was interrupted: leave it. See only to what came after it."
        return f"{OURS}This is a fresh session: brief {brief.id} has what came before. {then}"

    async def keep(self, session: Session, **sizes: int | None) -> None:
        """The host is about to compact, or may be. If it already has, give the `tokens` before."""

        def step() -> Brief | None:
            if not self._is_on(session) or self.holds_turn(session):
                return None
            asked = self.under_way(session)
            self._abandon(session)
            words = {"title": asked.title, "words": asked.words} if asked else {}
            return self._begin(session, Reason.COMPACTION, **words, **sizes)

        if brief := await self._transactions.commit(step):
            await self._briefs.written(brief.id)

    def fail(self, session: Session, why: str) -> None:
        """The host could not open a fresh session. The old one goes on, and may compact."""
        brief = self.under_way(session)
        if brief is None:
            return
        if brief.step is BriefState.OPENED:
            self._briefs.save(brief, BriefMove.CHECK_IN)
        else:
            self._abandon(session)
            self._logs.change(session, has_failed=True)
            self._tell(session, f"the handoff failed ({why}). This session goes on.", warn=True)
        news = "A handoff did not finish, and may have cut your turn short. Go on with your work."
        self._mailboxes.notify(session.agent_id, news, wakes=True)
        self._presence.note(session, Activity.FINISHED)
        self._mailboxes.take_back(session.agent_id)
        self._events.came_to_rest(session.agent_id)

    def start(self) -> None:
        for brief in list(self._briefs.unfinished.values()):
            if brief.reason in IN_PLACE and brief.step is not BriefState.DUE:
                self._watch(brief)

    def needs(self, project_id: str) -> Iterable[Need]:
        for session in self._presence.sessions():
            agent = self._roster.get(session.agent_id)
            if agent.project_id == project_id and self._logs.of(session).is_paused:
                text = f"Its {self._pause(session)} Look at its work, and prompt it."
                yield Need("handoffs", agent.name, names.SYSTEM, text, "crewline briefs")

    def conversation_began(self, session: Session, conversation: str) -> None:
        if (brief := self.under_way(session)) is None:
            return
        is_for_it = brief.conversation == conversation or brief.reason is not Reason.COMPACTION
        if brief.step is BriefState.READY and is_for_it:
            self._open(brief, session)
        elif brief.step is not BriefState.OPENED or self._logs.of(session).brief_id != brief.id:
            self._abandon(session)  # the operator has cleared, compacted or left it first

    async def opening(self, session: Session) -> str:
        brief = self.under_way(session)
        if brief is None or brief.step is not BriefState.OPENED:
            return ""
        return await self._briefs.framed_for(brief, session)

    def turn_began(self, session: Session, request: str) -> None:
        brief = self.under_way(session)
        if brief and brief.step is BriefState.OPENED:
            self._briefs.save(brief, BriefMove.CHECK_IN)
        elif brief and brief.is_driven and request:  # this turn is cut, so the brief must carry it
            self._briefs.add_request(brief, self._logs.of(session).requests[-1])

    def turn_held(self, session: Session) -> None:
        if brief := self.under_way(session):
            self._watch(brief)

    def turn_ended(self, session: Session, how: Activity) -> None:
        brief = self.under_way(session)
        if brief and brief.step is BriefState.OPENED and not brief.is_driven:
            self._briefs.save(brief, BriefMove.CHECK_IN)
        elif how is Activity.HIT_LIMIT:
            self._abandon(session)

    def agent_left(self, agent: Agent, session: Session) -> None:
        self._news.pop(session.anchor, None)
        for brief in list(self._briefs.unfinished.values()):
            if brief.agent_id == agent.id and brief.reason in IN_PLACE:
                self._briefs.save(brief, BriefMove.ABANDON)

    def made_progress(self, agent_id: str) -> None:
        """Nobody prompts a worker, so its work is what shows that it is not going in circles."""
        session = self._presence.session_of(agent_id)
        if session and session.worker_id and self._logs.of(session).unattended:
            self._logs.change(session, unattended=0, is_paused=False)

    def _check(self, session: Session, gauge: Gauge, would_compact: bool) -> None:
        if self.holds_turn(session):
            return
        journal = self._logs.of(session)
        setting = str(self._settings.value("handoff.threshold", self._agent(session)))
        if journal.is_fresh and gauge.tokens is not None:
            self._measured(session, gauge, setting)
            journal = self._logs.of(session)
        limit = context.threshold(setting, gauge, journal.fresh_tokens)
        is_full = gauge.fill is not None and limit is not None and gauge.fill >= limit
        if not (is_full or would_compact) or journal.has_failed or not self._is_on(session):
            return
        if not self._is_spent(session):
            self._abandon(session)
            sizes = {"tokens": gauge.fill, "window": gauge.window}
            self._begin(session, Reason.CONTEXT, is_driven=True, **sizes)
        elif not journal.is_paused:
            self._logs.change(session, is_paused=True)
            self._tell(session, f"{self._pause(session)} The host compacts.", warn=True)

    def _is_spent(self, session: Session) -> bool:
        most = self._settings.number("handoff.max_unattended", self._agent(session))
        return self._logs.of(session).unattended >= most

    def _so_far(self, session: Session) -> str:
        return counted(self._logs.of(session).unattended, "handoff")

    def _pause(self, session: Session) -> str:
        return (
            f"handoffs are paused, after {self._so_far(session)} in a row with no prompt from you "
            "(handoff.max_unattended)."
        )

    def _measured(self, session: Session, gauge: Gauge, setting: str) -> None:
        """The first size of a conversation that a handoff began."""
        assert gauge.tokens is not None
        self._logs.change(session, is_fresh=False, fresh_tokens=gauge.tokens)
        if brief := self._briefs.get(self._logs.of(session).brief_id):
            self._briefs.save(brief, tokens_after=gauge.tokens)
            before = f"{brief.tokens:,}" if brief.tokens else "an unknown size"
            self._tell(session, f"the context went from {before} to {size(gauge.tokens, None)}.")
        usual, moved = (context.threshold(setting, gauge, each) for each in (None, gauge.tokens))
        if moved != usual:
            self._tell(
                session,
                f"handoff.threshold leaves a fresh session too little room, so it is {moved:,} "
                "here.",
            )

    def _begin(self, session: Session, reason: Reason, **fields: object) -> Brief:
        return self._briefs.begin(self._agent(session), session, reason, **fields)

    def _brought_up_to_date(self, brief: Brief, session: Session, was_cut: bool) -> Brief:
        """The turn may have gone on since the handoff became due."""
        if brief.step is not BriefState.DUE:
            return brief
        journal = self._logs.of(session)
        if journal.outcome is Outcome.OPEN and not (was_cut or brief.reason is Reason.FRESH):
            journal = replace(journal, outcome=Outcome.ANSWERED)
        held = self._brief_facts.in_hand(self._agent(session))
        notes = dict(session.notes)
        return self._briefs.save(brief, journal=journal, in_hand=held, session_notes=notes)

    def _open(self, brief: Brief, session: Session) -> Brief:
        is_handoff = brief.reason is not Reason.COMPACTION
        unattended = brief.journal.unattended + is_handoff
        self._logs.go_on_from(session, brief, is_fresh=is_handoff, unattended=unattended)
        if is_handoff and brief.journal.is_paused:  # the operator has raised the limit
            self._logs.change(session, is_paused=False)
        what = "handed off to a fresh session" if brief.is_driven else "restored its brief"
        where = self._link_to(brief.id) or self._briefs.path(brief.id)
        self._tell(session, f"{what}. The brief is {where}")
        for warning in brief.warnings:
            self._tell(session, warning)
        return self._watch(self._briefs.save(brief, BriefMove.OPEN))

    def _abandon(self, session: Session) -> None:
        if brief := self.under_way(session):
            is_open = brief.step is BriefState.OPENED
            self._briefs.save(brief, BriefMove.CHECK_IN if is_open else BriefMove.ABANDON)

    def _watch(self, brief: Brief) -> Brief:
        """A host that never takes the next step must not keep its agent waiting."""

        def look() -> None:
            session = self._presence.session_of(brief.agent_id)
            current = self._briefs.unfinished.get(brief.id)
            if session and current and current.step is brief.step:
                self.fail(session, f"the host did nothing for {STALL_SECONDS} s")

        if brief.is_driven:
            self._transactions.after(STALL_SECONDS, look)
        return brief

    def _tell(self, session: Session, text: str, *, warn: bool = False) -> None:
        self._news[session.anchor] = [*self._news[session.anchor][-10:], text]
        if warn:
            agent = self._agent(session)
            self._mailboxes.tell_operator(agent.project_id, f"{agent.name}: {text}")

    def _is_on(self, session: Session) -> bool:
        return bool(self._settings.value("handoff.auto", self._agent(session)))

    def _agent(self, session: Session) -> Agent:
        return self._roster.get(session.agent_id)
