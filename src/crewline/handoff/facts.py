"""Collecting a brief's facts, from the hub and from the disk. No model is needed for any."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from crewline.core import names, transcript, wording
from crewline.core.agents import Agent
from crewline.core.briefs import Brief, InHand
from crewline.core.checkouts import ChangedFile, Snapshot, Survey
from crewline.core.errors import Refusal
from crewline.core.leases import Scope
from crewline.core.mail import Message
from crewline.core.redaction import redacted
from crewline.core.text import quoted, token
from crewline.core.transcript import TranscriptEntry
from crewline.git import checkouts, snapshots
from crewline.hub.agents import Roster
from crewline.hub.base import Part, Places
from crewline.hub.board import Board
from crewline.hub.leases import Edits, Leasing
from crewline.store.mail import MailStore

_RECENT_MAIL = 5
_MAX_QUESTIONS = 20
_NAMING = 1000
"""The characters of a prompt in which an issue is looked for. What follows is mostly pasted."""


class BriefFacts(Part):
    """What the hub knows that belongs in a brief."""

    _places: Places
    _mail: MailStore
    _roster: Roster
    _board: Board
    _leasing: Leasing
    _edits: Edits

    def in_hand(self, agent: Agent) -> InHand:
        def line(message: Message, lead: str) -> str:
            return f"{message.id} {lead}: {quoted(redacted(message.text[:1000]), 200)}"

        def sender(message: Message) -> str:
            name = self._roster.address(message.sender_id, agent.project_id)
            return f"from {wording.author(name)}"

        owed = [self._mail.message(each.seq) for each in self._mail.awaited_from(agent.id)]
        asked = self._mail.unanswered_by_others(agent.id, _MAX_QUESTIONS)
        read = self._mail.last_read(agent.id, _RECENT_MAIL, but_from=names.SYSTEM)
        return InHand(
            tasks=tuple(
                wording.named(replace(task, title=redacted(task.title)))
                for task in self._board.held_by(agent.id)
            ),
            leases=tuple(self._leasing.held_by(agent.id)),
            questions=(
                *(line(each, f"to answer, {sender(each)}") for each in owed[:_MAX_QUESTIONS]),
                *(line(each, f"asked of {each.address}") for each in asked),
            ),
            mail=tuple(line(each, sender(each)) for each in read),
        )

    def not_its_own(self, brief: Brief) -> dict[str, str]:
        files = brief.survey.files if brief.survey else ()
        return {file.path: sign for file in files if (sign := next(self._signs(brief, file), ""))}

    def editor_since(self, brief: Brief, path: str) -> str:
        """The agent that was last seen to edit a file after the brief was begun, or nothing."""
        for file in self._places.files_at(path, brief.worktree)[:1]:
            editor_id, at = self._edits.last_edit(file) or ("", 0)
            if editor_id and at >= brief.created_at:
                return self._roster.address(editor_id, brief.project_id)
        return ""

    def _signs(self, brief: Brief, changed: ChangedFile) -> Iterator[str]:
        """What shows that someone else changed a file. A shell edit leaves only its time."""
        for file in self._places.files_at(changed.path, brief.worktree)[:1]:
            editor_id, _ = self._edits.last_edit(file) or ("", 0)
            if editor_id == brief.agent_id:
                return
            if editor_id:
                yield f"{self._roster.address(editor_id, brief.project_id)} edited it"
            for lease in self._leasing.in_the_way(brief.agent_id, ((file, Scope.WORKTREE),)):
                yield f"{self._roster.address(lease.holder_id, brief.project_id)} leases it"
        if changed.changed_at and not brief.journal.was_working_at(changed.changed_at):
            yield "it changed outside their turns"


def from_disk(
    brief: Brief, conversation: Sequence[TranscriptEntry], ignore: Sequence[str], home: Path
) -> Brief:
    """The brief with what git and the transcript show and, if it is parked, a snapshot."""
    turns = brief.journal.turns
    since = turns[0][0] if turns else brief.created_at
    warnings = list(brief.warnings)

    def kept(worktree: str, name: str) -> tuple[Survey | None, Snapshot | None]:
        survey = None
        try:
            survey = checkouts.survey(worktree, since, ignore)
            if survey and brief.parked.task_ids:
                return survey, snapshots.take(worktree, name, home / "snapshots", ignore)
        except Refusal as refusal:
            lacks = "no snapshot" if survey else "nothing from git"
            where = f" for {token(worktree)}" if brief.other_worktrees else ""
            warnings.append(f"It has {lacks}{where}. {refusal.reason}")
        return survey, None

    others = []
    for other in brief.other_worktrees:
        survey, snapshot = kept(other.path, other.id)
        others.append(replace(other, survey=survey, snapshot=snapshot))
    survey, snapshot = kept(brief.worktree, brief.id)
    brief = replace(
        brief,
        survey=survey,
        snapshot=snapshot,
        other_worktrees=tuple(others),
        warnings=tuple(warnings),
    )
    named = [each.text[:_NAMING] for each in conversation[::-1] if each.kind == "prompt"]
    named += brief.in_hand.tasks
    if brief.survey:
        named += [brief.survey.branch, *(each.subject for each in brief.survey.commits)]
    return replace(brief, findings=transcript.findings(conversation, named))
