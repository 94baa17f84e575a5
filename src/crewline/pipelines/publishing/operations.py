"""The operator's operations on a run's pull request. Their terminal does the opening itself."""

import asyncio

from crewline.core.errors import Refusal
from crewline.core.ids import id_prefix
from crewline.core.redaction import redacted
from crewline.core.requests.basic import Line, Short
from crewline.core.text import harmless, listed, quoted
from crewline.git import applying, pushing
from crewline.hub.agents import ActivityLog, Roster
from crewline.hub.base import Call, Part, Transactions, operator_acts, operator_looks
from crewline.pipelines.operations import RunOperations, RunRequest
from crewline.pipelines.published import Address, Draft, PullRequest, Remark
from crewline.pipelines.publishing import routing
from crewline.pipelines.publishing.descriptions import Descriptions
from crewline.pipelines.publishing.following import Following
from crewline.pipelines.run import Run, RunMove, RunState
from crewline.pipelines.service import Runs


class DraftRequest(RunRequest):
    repository: Line = ""
    """OWNER/REPO, whose issues the text closes."""


class FollowRequest(RunRequest):
    address: Address
    remote: Line
    landings: Short
    description: Short


class EndRequest(RunRequest):
    is_merged: bool


class RemarkRequest(RunRequest):
    remark: int
    to: Short = ""
    """A task. Without it, those that Crewline has found."""


class PullRequestOperations(Part):
    _transactions: Transactions
    _roster: Roster
    _activity: ActivityLog
    _runs: Runs
    _finder: RunOperations
    _descriptions: Descriptions
    _following: Following

    @operator_looks("run.pull_request")
    async def text(self, call: Call, request: RunRequest) -> str:
        run = await self._found(call, request)
        contents = await asyncio.to_thread(applying.contents, run.checkout, run.branch, run.base)
        if run.pull_request:
            repositories = [run.pull_request.address.repository]
        else:
            repositories = await asyncio.to_thread(pushing.repositories_of_remotes, run.checkout)
        return self._descriptions.whole(run, contents, repositories)

    @operator_looks("run.draft_pull_request")
    async def draft(self, call: Call, request: DraftRequest) -> Draft:
        run = await self._found(call, request)
        landings = routing.landings(run)  # first, so that a landing meanwhile is pushed later
        contents = await asyncio.to_thread(applying.contents, run.checkout, run.branch, run.base)
        if not contents.files:
            way_out = f"See `crewline runs show {run.id}`."
            raise Refusal("conflict", f"No change has landed on {run.branch} yet. {way_out}")
        pull = run.pull_request
        return Draft(
            run_id=run.id,
            checkout=run.checkout,
            branch=run.branch,
            base=run.base,
            commit=contents.commit,
            landings=landings,
            title=harmless(redacted(run.title)),
            text=self._descriptions.for_github(run, contents, request.repository),
            address=pull.address if pull else None,
            remote=pull.remote if pull else "",
        )

    @operator_acts("run.follow_pull_request")
    def follow(self, call: Call, request: FollowRequest) -> None:
        run = self._finder.find(call, request)
        is_first = run.pull_request is None
        pull = self._following.follow(run, request.address)
        routing.note_push(pull, request.commit, request.landings)
        pull.remote = request.remote
        if is_first:
            pull.description, pull.is_described = request.description, True
        actor_id, url = self._roster.caller(call).id, pull.address.url
        self._activity.record(run.project_id, "run", actor_id, "pushed", run.id, url)
        self._runs.save(run, drives_on=False)

    @operator_acts("run.end_pull_request")
    def end(self, call: Call, request: EndRequest) -> None:
        """The terminal has found it closed, which a hub without a login can't."""
        run = self._finder.find(call, request)
        if run.pull_request:
            self._following.end(run, run.pull_request, is_merged=request.is_merged)
            self._runs.save(run, drives_on=False)

    @operator_acts("run.send_remark")
    def send(self, call: Call, request: RemarkRequest) -> str:
        run, pull, remark = self._remark(call, request)
        if run.state is RunState.APPLIED:
            run.state_after(RunMove.RESTART)
        gone = self._following.gone(run)
        jobs = [job for job in routing.authors(run) if job.number not in gone]
        if request.to:
            prefix = id_prefix("t", request.to)
            meant = [job for job in jobs if prefix and job.task_id.startswith(prefix)]
        else:
            meant = [job for job in jobs if job.number in remark.targets]
        if not meant or (request.to and meant[1:]):
            tasks = listed((f"{job.task_id} {quoted(job.title, 60)}" for job in jobs), 50)
            way_out = f"Give --to one of these: {tasks}." if jobs else "None can take it any more."
            raise Refusal("invalid", f"Say which of the run's tasks it is for. {way_out}")
        remark.targets, remark.is_allowed = tuple(job.number for job in meant), True
        self._following.send_back(run, pull)
        self._runs.save(run)
        titles = listed(quoted(job.title, 80) for job in meant)
        is_running = run.state is RunState.RUNNING
        return f"It goes back to {titles}" + ("." if is_running else ", once the run is resumed.")

    @operator_acts("run.dismiss_remark")
    def dismiss(self, call: Call, request: RemarkRequest) -> str:
        run, pull, remark = self._remark(call, request)
        pull.remarks.remove(remark)
        self._runs.save(run, drives_on=False)
        return "It goes to nobody, and stays on GitHub."

    def _remark(self, call: Call, request: RemarkRequest) -> tuple[Run, PullRequest, Remark]:
        run = self._finder.find(call, request)
        if pull := run.pull_request:
            for remark in pull.remarks:
                if remark.number == request.remark:
                    return run, pull, remark
        reason = f"No remark {request.remark} waits on {run.id}. See `crewline needs`."
        raise Refusal("unknown", reason)

    async def _found(self, call: Call, request: RunRequest) -> Run:
        return await self._transactions.commit(lambda: self._finder.find(call, request))
