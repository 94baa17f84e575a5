"""Starting a job's next worker: on which engine, when, and with what words."""

import json
import shlex
from dataclasses import replace

from crewline.core.briefs import Brief, BriefState, Reason
from crewline.core.errors import Refusal
from crewline.core.hosts import VENDORS
from crewline.core.jobs import QUOTA_SECONDS, Attempt, Job, next_opening
from crewline.core.personas import Engine
from crewline.core.tasks import Task
from crewline.core.text import counted, inert, listed, token
from crewline.core.workers import MAX_SECONDS, WorkerSpec
from crewline.handoff.parking import Parking
from crewline.handoff.successors import Successors
from crewline.handoff.writing import moment
from crewline.hub.hub import Hub
from crewline.hub.turns import OURS
from crewline.jobs.ledger import JobLedger
from crewline.project.approvals import Approvals
from crewline.workers.service import Workers

PURPOSE = "staff:"


class Hiring:
    def __init__(self, hub: Hub, ledger: JobLedger) -> None:
        self._hub = hub
        self._ledger = ledger
        self._workers = hub.extension(Workers)

    def consider(self, job: Job, task: Task) -> float | None:
        """For a job that has work and no worker. Returns when to look again, if only time helps."""
        hub, ledger = self._hub, self._ledger
        brief = hub.extension(Parking).brief_of(task.id)
        is_taken = hub.presence.session_of(job.agent_id) or ledger.playing(job.agent_id)
        is_asking = any(ask.task_id == task.id for ask in hub.asking.open.values())
        if is_taken or is_asking or (brief and brief.step is BriefState.DUE):
            return None
        if brief and brief.parked.needs_person and brief.created_at > job.resumed_at:
            ledger.pause(job, f"Its worker says that it needs a person: see brief {brief.id}.")
            return None
        now, engines = hub.clock.now(), self._engines(job)
        if brief and brief.reason is Reason.HANDED and (brief.parked.resume_at or 0) > now:
            return brief.parked.resume_at
        starts = {each: self._others_starts(job, each) for each in engines}
        opening = next_opening(engines, job.failures, self._workers.limited_until(), starts, now)
        if opening is None:
            ledger.pause(job, _dead_end(job))
        elif opening.at > now:
            self._note_wait(job, opening.obstacle, opening.at)
            return opening.at
        elif self._is_approved(job, opening.engine.host):
            try:
                self._launch(job, task, brief, opening.engine)
            except Refusal as refusal:
                ledger.pause(job, f"No worker could be started. {refusal.reason}")
        return None

    def _engines(self, job: Job) -> list[Engine]:
        hub = self._hub
        own = [
            each if each.host else replace(each, host=self._workers.usual_host(job.project_id))
            for each in job.persona.engines(job.tier)
        ]
        fallback = hub.settings.items("watch.fallback", hub.roster.operator_of(job.project_id))
        others = [Engine(host) for host in fallback if all(each.host != host for each in own)]
        return [each for each in own + others if each.host in VENDORS]

    def _is_approved(self, job: Job, host: str) -> bool:
        """A host also looks in the folders above its own, where the main checkout may be."""
        hub = self._hub
        for checkout in dict.fromkeys([hub.places.root(job.project_id), job.cwd]):
            if found := hub.extension(Approvals).in_the_way(job.project_id, checkout, host):
                paths = [each.path for each in found]
                remedy = f"cd {shlex.quote(checkout)} && crewline approve {shlex.join(paths[:20])}"
                waits_for = (
                    f"your approval of {listed(map(token, paths), 3)}, which {host} would follow"
                )
                if (waits_for, remedy) != (job.waits_for, job.remedy):
                    self._ledger.change(job, waits_for=waits_for, remedy=remedy)
                    self._ledger.tell(
                        job, f"{job.task_id} waits for {waits_for}. See `crewline needs`."
                    )
                return False
        return True

    def _launch(self, job: Job, task: Task, brief: Brief | None, engine: Engine) -> None:
        hub, ledger, persona = self._hub, self._ledger, job.persona
        dollars = min((each.dollars for each in ledger.left(job) if each.dollars), default=None)
        order = WorkerSpec(
            job.project_id,
            engine.host,
            job.cwd,
            f"{OURS}{instructions(job)}\n\n{hub.extension(Successors).assignment(task, brief)}",
            PURPOSE + task.id,
            MAX_SECONDS,
            agent_id=job.agent_id,
            model=engine.model,
            permissions=persona.permissions,
            commands=persona.commands,
            max_dollars=dollars,
        )
        worker = self._workers.launch(order)
        shift = Attempt(worker.id, engine, brief.id if brief else "")
        ledger.change(job, shift=shift, last_worker_id=worker.id, waits_for="", remedy="")
        ledger.record(job, "started a worker", f"{worker.id}, on {engine}.")
        hub.facts.put(_key(engine), json.dumps({task.id: hub.clock.now(), **self._starts(engine)}))
        if dollars and not self._workers.runners[engine.host].tells_price:
            news = f"{engine.host} tells no prices, so the limit in dollars can't pause {task.id}."
            ledger.tell(job, f"{news} Give it one in tokens.")

    def _note_wait(self, job: Job, obstacle: str, until: float) -> None:
        waits_for = f"{obstacle or 'its next attempt'}, until {moment(until)}"
        if waits_for != job.waits_for:
            self._ledger.change(job, waits_for=waits_for, remedy="")
            if obstacle:
                self._ledger.tell(job, f"{job.task_id} waits for {waits_for}.", "info")

    def _starts(self, engine: Engine) -> dict[str, float]:
        """When each task began on it, in any project, within the time that a quota covers."""
        hub = self._hub
        starts: dict[str, float] = json.loads(hub.facts.get(_key(engine)) or "{}")
        return {task: at for task, at in starts.items() if at > hub.clock.now() - QUOTA_SECONDS}

    def _others_starts(self, job: Job, engine: Engine) -> list[float]:
        starts = self._starts(engine)
        return [] if job.task_id in starts else list(starts.values())


def instructions(job: Job) -> str:
    parts = (job.persona.prompt, job.prompt, f"Work in {token(job.cwd)}.")
    return inert("\n\n".join(filter(None, parts)))


def _key(engine: Engine) -> str:
    return f"starts:{engine}"


def _dead_end(job: Job) -> str:
    if not job.failures:
        return "Its persona gives it no host with a quota above 0."
    return (
        f"{counted(len(job.failures), 'worker')} failed at it. The last: {job.failures[-1].cause}"
    )
