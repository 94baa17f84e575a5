"""Starting a job's next worker: on which engine, when, and with what words."""

import json
import os
from contextlib import suppress
from dataclasses import replace

from crewline.accounts.quotas import Quotas
from crewline.core import wording
from crewline.core.briefs import Brief, BriefState
from crewline.core.errors import Refusal
from crewline.core.jobs import (
    CHANGED_HOST,
    MAX_FAILURES,
    QUOTA_SECONDS,
    Attempt,
    Job,
    Opening,
    next_opening,
)
from crewline.core.limits import Block, Trouble
from crewline.core.personas import Engine, Persona
from crewline.core.prompts import OURS
from crewline.core.tasks import Task
from crewline.core.text import counted, inert, listed, token
from crewline.core.wording import frames
from crewline.core.workers import COMMAND, WorkerSpec
from crewline.git import worktrees
from crewline.handoff.briefs import Briefs
from crewline.handoff.parking import Parking
from crewline.hub.agents import Presence, Roster, TeamTasks
from crewline.hub.base import HubPart
from crewline.hub.base.background import LONGEST_SLEEP
from crewline.hub.board import Asks, Board
from crewline.jobs.ledger import JobLedger
from crewline.jobs.ports import Ports
from crewline.jobs.setups import Setups
from crewline.jobs.watcher import Watcher
from crewline.project.approvals import Approvals
from crewline.store.facts import FactStore
from crewline.system.local_time import moment
from crewline.system.shells import TERMINAL
from crewline.workers.service import Workers

_SHEET_CHARACTERS, _BRIEF_BYTES = 16_000, 100_000


class Hiring(HubPart):
    """Launches the workers of every job."""

    _facts: FactStore
    _team_tasks: TeamTasks
    _roster: Roster
    _presence: Presence
    _board: Board
    _asks: Asks
    _quotas: Quotas
    _workers: Workers
    _approvals: Approvals
    _briefs: Briefs
    _parking: Parking
    _ledger: JobLedger
    _watcher: Watcher
    _ports: Ports
    _setups: Setups

    def consider(self, job: Job, task: Task) -> float | None:
        """For a job that has work and no worker. Returns when to look again, if time may help."""
        now, brief = self._clock.now(), self._parking.brief_of(task.id)
        if job.is_watched and not (brief and self._watcher.may_start(job, brief, task)):
            return None
        if self._lacks_its_project(job) or self._is_held_up(job, task, brief):
            return now + LONGEST_SLEEP
        if brief and not job.is_watched:
            if brief.parked.needs_person and brief.created_at > job.resumed_at:
                why = f"Its worker says that it needs a person: see brief {brief.id}."
                self._ledger.pause(job, why)
                return None
            if brief.held_until > now:
                return brief.held_until
        opening = self.opening(job, brief)
        if opening is None:
            if not job.is_watched:  # parked work is in `needs` as it is
                self._ledger.pause(job, dead_end(job))
            return None
        if opening.at > self._clock.now():  # an opening that is due lies just after `now`
            self._note_wait(job, opening)
            return opening.at
        # Parked work goes on where the operator's own session already followed the host's files.
        if job.is_watched or self._is_approved(job, opening.engine.host):
            try:
                if self._is_set_up(job):
                    self._launch(job, task, brief, opening.engine)
            except Refusal as refusal:
                self._ledger.pause(job, f"No worker could be started. {refusal.reason}")
        return now + LONGEST_SLEEP

    def opening(self, job: Job, brief: Brief | None) -> Opening | None:
        """Where and when its next worker can start, if one can."""
        engines = self._watcher.engines(brief) if job.is_watched and brief else self._engines(job)
        starts = {each: self._others_starts(job, each) for each in engines}
        reserved = {each: block for each in engines if (block := self.reserved(job, each))}
        blocks = {each: block for each in engines if (block := self._quotas.block_of(each))}
        full = [each for each in engines if not self._quotas.has_room(each, job.project_id)]
        now, pressed_at = self._clock.now(), self._ledger.pressed_at(job)
        most = self._watcher.max_attempts(job) if job.is_watched else MAX_FAILURES

        def first(since: float) -> Opening | None:
            held = reserved | {
                each: block for each, block in blocks.items() if block.since >= since
            }
            return next_opening(engines, job.retry, job.failures, held, starts, now, full, most)

        # The operator may know better, as after buying more.
        return first(pressed_at) if (opening := first(0)) and opening.block else opening

    def reserved(self, job: Job, engine: Engine) -> Block | None:
        percent = self._ledger.group(job.group).reserve
        return self._quotas.standing_of(engine).reserved(engine.model, percent, self._clock.now())

    def _lacks_its_project(self, job: Job) -> bool:
        if is_missing := not self._places.is_there(job.project_id):
            self._events.project_missed(job.project_id)
        return is_missing

    def _is_held_up(self, job: Job, task: Task, brief: Brief | None) -> bool:
        if self._parking.is_reserved(brief.agent_id if brief else job.agent_id):
            return True
        if job.is_watched:
            return not self._team_tasks.can_be_claimed(task)
        is_taken = self._presence.session_of(job.agent_id) or self._ledger.playing(job.agent_id)
        is_due = brief is not None and brief.step is BriefState.DUE
        return bool(is_taken or is_due or self._asks.on_task(task.id))

    def _engines(self, job: Job) -> dict[Engine, float]:
        tier, chosen = job.persona.engines(job.tier), self._ledger.accounts_of(job)
        is_insisted_on = job.is_host_named and not job.last_worker_id
        found = self._workers.engines(tier, job.project_id, chosen, falls_back=not is_insisted_on)
        return dict.fromkeys(found, 0)

    def _is_approved(self, job: Job, host: str) -> bool:
        """A host also looks in the folders above its own, where the main checkout may be."""
        checkouts = list(dict.fromkeys([self._places.root(job.project_id), job.cwd]))
        in_the_way = self._approvals.in_the_way(job.project_id, checkouts, host, job.subfolder)
        if in_the_way is None:
            return False
        for checkout, found in in_the_way.items():
            if found:
                paths = [each.path for each in found]
                folder = start_of(replace(job, cwd=checkout))
                remedy = TERMINAL.entering(folder) + TERMINAL.join(
                    ["crewline", "approve", *paths[:20]]
                )
                files = listed(map(token, paths), 3)
                waits_for = f"your approval of {files}, which {host} would follow"
                if (waits_for, remedy) != (job.waits_for, job.remedy):
                    self._ledger.change(job, waits_for=waits_for, remedy=remedy, need="approval")
                    news = f"{job.task_id} waits for {waits_for}. See `crewline needs`."
                    self._ledger.tell(job, news)
                return False
        return True

    def _is_set_up(self, job: Job) -> bool:
        """A run sets its worktrees up before it makes a job."""
        if job.is_watched or not job.branch:
            return True
        if not (is_ready := self._setups.see_to(job.cwd)):
            self._ledger.change(job, waits_for="its worktree's setup", remedy="")
        return is_ready

    def _top_of(self, folder: str) -> str:
        place = self._places.known(folder)
        return place.worktree if place else folder

    def _launch(self, job: Job, task: Task, brief: Brief | None, engine: Engine) -> None:
        ledger, is_command = self._ledger, engine.host == COMMAND
        persona, cwd = job.persona, start_of(job)
        accounts = brief.parked.accounts if job.is_watched and brief else ledger.accounts_of(job)
        used = {} if is_command else {engine.host: engine.account}
        tried_for = ledger.pressed_at(job) or job.tried_for
        job = ledger.change(job, accounts=accounts | used, tried_for=tried_for)
        if not job.last_worker_id and (lacks := worktrees.warnings_of(job.cwd)):
            ledger.tell(job, f"The worktree of {task.id} is not complete. {' '.join(lacks)}")
        if job.is_watched and brief:  # it goes on as the brief's author would, and where they were
            persona, job = Persona(), ledger.change(job, agent_id="")
            is_there = os.path.isdir(brief.worktree)
            cwd = brief.worktree if is_there else self._places.root(job.project_id)
            if brief.device or not is_there:  # a sandbox opens only a folder that is there
                with suppress(Refusal):  # placing the work will say so
                    worktrees.make_folder(cwd)
        dollars = min((each.dollars for each in ledger.left(job) if each.dollars), default=None)
        spec = WorkerSpec(
            job.project_id,
            engine.host,
            cwd,
            self._prompt(job, task, brief),
            job.origin + task.id,
            job.retry.attempt_seconds,
            command=str(self._watcher.setting("command", job.project_id)) if is_command else "",
            agent_id=job.agent_id,
            model=engine.model,
            host_agent=engine.agent,
            permissions=persona.permissions,
            commands=persona.commands,
            lines=job.commands,
            max_dollars=dollars,
            scope=job.scope,
            port=self._ports.first_of(self._top_of(cwd)),
            account=engine.account,
            switches=brief.parked.switches if job.is_watched and brief else job.switches,
            accounts=accounts if is_command else {},
        )
        worker = self._workers.launch(spec)
        if (was := self._host_so_far(job, brief)) not in ("", engine.host):
            ledger.record(job, CHANGED_HOST, f"On {engine.label}, in place of {was}.")
        attempt = Attempt(worker.id, engine, brief.id if brief else "")
        ledger.change(job, shift=attempt, last_worker_id=worker.id, waits_for="", remedy="")
        ledger.record(job, "started a worker", f"{worker.id}, on {engine}.")
        starts = {task.id: self._clock.now(), **self._starts(engine)}
        self._facts.put(_key(engine), json.dumps(starts))
        if dollars and (is_command or not self._workers.runners[engine.host].tells_price):
            news = f"{engine.host} tells no prices, so the limit in dollars can't pause {task.id}."
            ledger.tell(job, f"{news} Give it one in tokens.")

    def _host_so_far(self, job: Job, brief: Brief | None) -> str:
        """That of its last worker or session, or else the one that was meant for it."""
        if last := self._workers.get(job.last_worker_id):
            return last.order.host
        agent = self._roster.lookup(job.agent_id)
        return brief.host if brief else agent.host if agent else ""

    def _prompt(self, job: Job, task: Task, brief: Brief | None) -> str:
        sheet = wording.task_sheet(self._board.in_full(task), self._clock.now(), _SHEET_CHARACTERS)
        claim = f'call task(action="claim", id="{task.id}")'
        parts = [
            f"{'Finish the parked' if brief else 'Do the'} task {task.id}. Nobody is at the "
            "keyboard. You hold the task: when it is done, call Crewline's "
            f'task(action="complete", id="{task.id}", text=…), or "fail" if it can\'t be.',
            wording.mixed_frame("task", sheet),
        ]
        if brief:
            author = self._roster.lookup(brief.agent_id)
            if author and self._settings.policy("talk", author) == "off":  # so no mail says it
                parts.append(f"First {claim}: it says where to work.")
            view = self._briefs.view(brief, with_text=True)
            parts.append(frames.brief_frame(view, _BRIEF_BYTES))
        if task.is_shared:
            parts.append(
                f"Before all else {claim}. It says where the work is. If it is refused, stop."
            )
        return OURS + "\n".join(parts if job.is_watched else [instructions(job), "", *parts])

    def _note_wait(self, job: Job, opening: Opening) -> None:
        obstacle, block = opening.obstacle, opening.block
        if job.is_watched:  # the news of its parking has told of it, and `watch` knows its needs
            block = None
        elif block and block.kind is Trouble.LOGIN and self._has_no_login(job):
            self._ledger.pause(job, self._quotas.on_login(opening.engine, block.notice))
            return
        waits_for = f"{obstacle or 'its next attempt'}, {until(opening.at, opening.block)}"
        if waits_for != job.waits_for:
            verb = (
                f"runs resume {job.group} --reserve 0"
                if block and block.is_reserve
                else f"worker resume {job.task_id}"
            )
            remedy = f"crewline {verb}" if block else ""
            self._ledger.change(job, waits_for=waits_for, remedy=remedy, need="limit")
            if obstacle and not job.is_watched:
                self._ledger.tell(job, f"{job.task_id} waits for {waits_for}.", "info")

    def _has_no_login(self, job: Job) -> bool:
        """Then no waiting will help."""
        blocks = map(self._quotas.block_of, self._engines(job))
        return all(each and each.kind is Trouble.LOGIN for each in blocks)

    def _starts(self, engine: Engine) -> dict[str, float]:
        """When each task began on it, in any project, within the time that a quota covers."""
        starts: dict[str, float] = json.loads(self._facts.get(_key(engine)) or "{}")
        now = self._clock.now()
        return {task: at for task, at in starts.items() if abs(now - at) < QUOTA_SECONDS}

    def _others_starts(self, job: Job, engine: Engine) -> list[float]:
        starts = self._starts(engine)
        return [] if job.task_id in starts else list(starts.values())


def start_of(job: Job) -> str:
    """A folder that git does not track is not in a new worktree."""
    folder = os.path.join(job.cwd, job.subfolder)
    return folder if job.subfolder and os.path.isdir(folder) else job.cwd


def instructions(job: Job) -> str:
    folder = start_of(job)
    top = "" if folder == job.cwd else f" The top of its checkout is {token(job.cwd)}."
    parts = (job.persona.prompt, job.prompt, f"Work in {token(folder)}.{top}")
    return inert("\n\n".join(filter(None, parts)))


def _key(engine: Engine) -> str:
    return f"starts:{replace(engine, account='')}"


def until(at: float, block: Block | None) -> str:
    if block is None or block.is_known:
        return f"until {moment(at)}"
    return f"with no known end. It is tried again at {moment(at)}"


def dead_end(job: Job) -> str:
    """Why no further worker is started for it."""
    if not job.failures:
        return "Its persona gives it no host with a quota above 0."
    workers = counted(len(job.failures), "worker")
    return f"{workers} failed at it. The last: {job.failures[-1].cause}"
