"""Looking at each open pull request now and then, and acting on what is new."""

import asyncio
import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.text import listed, quoted, storable, token
from crewline.core.views import Need
from crewline.git import applying, pushing
from crewline.git.forge import Forge, Gh, RateLimited
from crewline.hub.base import Deadline, HubPart, KeyedTasks
from crewline.pipelines.assignments import Assignments
from crewline.pipelines.published import Address, PullRequest, PullState, Remark
from crewline.pipelines.publishing import access, github, routing
from crewline.pipelines.publishing.access import Access
from crewline.pipelines.publishing.descriptions import Descriptions
from crewline.pipelines.publishing.github import News, Pull
from crewline.pipelines.publishing.opening import how_to_catch_up
from crewline.pipelines.run import Run, RunMove, RunState
from crewline.pipelines.service import Runs

SHORTEST_INTERVAL, LONGEST_INTERVAL = 60, 15 * 60
QUIET_DAYS = 14
MAX_REMARKS = 100
"""That wait. No more are read until there is room."""

_DAY = 24 * 60 * 60
_FAILURES_IN_SILENCE = 2
"""A laptop that has just woken has no network yet."""
_TOO_LONG = f"It has a list of over {github.MAX_ENTRIES:,} comments or checks. The rest is unread."

_Change = Callable[[Run, PullRequest], object]


class Following(HubPart):
    """Follows the operator's pull requests. All is decided from what is stored."""

    _assignments: Assignments
    _runs: Runs
    _descriptions: Descriptions

    def __post_init__(self) -> None:
        self._next = Deadline(self._clock, self._transactions, self.start)
        self._looks: KeyedTasks[None] = KeyedTasks(self._clock)
        self._looking: set[str] = set()

    def start(self) -> None:
        """Send back what can go, begin the looks that are due, and wait for the next."""
        moments = [math.inf]
        for run, pull in self._published():
            self.send_back(run, pull)
            if run.id in self._looking or not pull.is_followed:
                continue
            if (due := self._due(run, pull)) > self._clock.now():
                moments.append(due)
            else:
                self._looking.add(run.id)
                self._looks.start(run.id, partial(self._look, run.id))
        self._next.set(min(moments))

    def run_changed(self, run: Run) -> None:
        if run.id not in self._runs.by_id:
            access.forget(self._places.home, run.id)
        elif run.pull_request:
            self._next.soon()

    def follow(self, run: Run, address: Address) -> PullRequest:
        """The operator has just pushed. An earlier run on the branch hands over."""
        pull = run.pull_request = run.pull_request or PullRequest(address)
        for other, theirs in self._published():
            if other.id != run.id and theirs.address == address:
                pull.seen = list(dict.fromkeys([*pull.seen, *theirs.seen]))
                theirs.state = PullState.PASSED_ON
                access.forget(self._places.home, other.id)
                self._runs.save(other, drives_on=False)
        pull.state, pull.has_lapsed, pull.openings = PullState.OPEN, False, pull.openings + 1
        pull.trouble, pull.failures, pull.not_before = "", 0, 0
        pull.looked_at = self._clock.now()
        self._note_news(pull)
        return pull

    def end(self, run: Run, pull: PullRequest, *, is_merged: bool) -> None:
        if pull.state is PullState.OPEN:
            pull.state, pull.remarks = PullState.MERGED if is_merged else PullState.CLOSED, []
            access.forget(self._places.home, run.id)
            rest = f" `crewline runs stop {run.id}` ends the work on it." if run.is_open else ""
            self._tell(run, f"pushes no more: its pull request is {pull.state}.{rest}", "info")

    def send_back(self, run: Run, pull: PullRequest) -> None:
        if pull.remarks and (jobs := routing.send_back(run, pull, self.gone(run))):
            if run.state is RunState.DONE:
                self._runs.move(run, RunMove.RESTART, names.SYSTEM)
            self._runs.save(run)
            titles = listed(quoted(job.title, 80) for job in jobs)
            self._tell(run, f"has sent what was said on its pull request back to {titles}.", "info")

    def gone(self, run: Run) -> set[int]:
        """A night's job is its task, which the board forgets in time."""
        jobs = run.jobs if run.night else ()
        return {job.number for job in jobs if not self._assignments.task(job.task_id)}

    def needs(self, project_id: str) -> Iterator[Need]:
        for run, pull in self._published():
            if run.project_id != project_id:
                continue
            about = f"The pull request of {run.id}, {token(pull.address.url)}."
            troubles = [each for each in (pull.trouble, pull.push_trouble) if each]
            if troubles and pull.state is PullState.OPEN:
                text, command = "\n".join([about, *troubles]), f"crewline runs pr {run.id} --open"
                yield Need("pull_request", run.id, names.SYSTEM, text, command)
            gone = self.gone(run) if pull.remarks else set()
            for remark in pull.remarks:
                if why := routing.objection(run, pull, remark, gone):
                    yield _need_for(run, remark, f"{about} {why}", gone)

    def _published(self) -> list[tuple[Run, PullRequest]]:
        return [(run, run.pull_request) for run in self._runs.by_id.values() if run.pull_request]

    def _due(self, run: Run, pull: PullRequest) -> float:
        has_work = routing.is_due_for_a_push(run, pull) and not (pull.failures or pull.push_trouble)
        # The rate limit is the login's, and so holds for all its pull requests.
        on_host = (each for _, each in self._published() if each.address.host == pull.address.host)
        limits = (each.not_before for each in on_host)
        is_set_back = pull.looked_at > self._clock.now()
        looked_at = 0 if is_set_back else pull.looked_at
        return max(looked_at + (SHORTEST_INTERVAL if has_work else pull.interval), *limits)

    async def _look(self, run_id: str) -> None:
        try:
            if begun := await self._transactions.commit(partial(self._begin_look, run_id)):
                await self._look_at(*begun)
        finally:
            self._looking.discard(run_id)
            self._next.set(0, at_least=SHORTEST_INTERVAL if self._transactions.failure else 0)

    def _begin_look(self, run_id: str) -> tuple[Run, PullRequest] | None:
        """It counts from its start, so that one which crashes is not repeated at once."""
        run = self._runs.by_id.get(run_id)
        if run is None or (pull := run.pull_request) is None or not pull.is_followed:
            return None
        if self._due(run, pull) > self._clock.now():
            return None
        pull.looked_at, pull.interval = self._clock.now(), min(2 * pull.interval, LONGEST_INTERVAL)
        self._runs.save(run, drives_on=False)
        return run, deepcopy(pull)

    async def _look_at(self, run: Run, began: PullRequest) -> None:
        address, login = began.address, Access("", {})
        try:
            login = await asyncio.to_thread(Access.read, self._places.home, run.id)
            gh = Gh(str(self._places.home), login.variables)
            forge = Forge(gh, address.host, address.repository)
            found = github.read(Pull, await asyncio.to_thread(forge.get, f"pulls/{address.number}"))
            if found.state != "open":
                await self._change(run, began, partial(self.end, is_merged=bool(found.merged_at)))
                return
            now = await self._push(run, began, login)
            if not now.is_described:
                await self._describe(run, now, forge, found)
            news = await asyncio.to_thread(_read_news, run, now, forge, login)
            await self._change(run, began, partial(self._take, news))
        except RateLimited as limit:
            await self._change(run, began, partial(self._wait_out, limit))
        except Refusal as refusal:
            hidden = Refusal(refusal.code, login.hidden(refusal.reason))
            await self._change(run, began, partial(self._note_failure, hidden))

    async def _push(self, run: Run, began: PullRequest, login: Access) -> PullRequest:
        """Only as far as the run itself has taken the branch. Returns how things then stand."""
        if not routing.is_due_for_a_push(run, began):
            return began
        landings = routing.landings(run)
        try:
            tip = await _contents(run)
            if tip.commit != began.commit and tip.commit not in routing.landed(run):
                if any(job.is_under_way and not job.hold for job in run.jobs):
                    return began  # a landing may not have been stored yet
                reason = f"{token(run.branch)} has commits that the run did not land."
                raise Refusal("conflict", f"{reason} They are pushed only when you ask.")
            if tip.commit != began.commit:
                push = partial(pushing.unattended, run.checkout, login.url, tip.commit, run.branch)
                await asyncio.to_thread(push, login.variables)
        except (Refusal, OSError) as error:
            why = login.hidden(error.reason if isinstance(error, Refusal) else str(error))
            if isinstance(error, pushing.Overtaken):
                why += f" {how_to_catch_up(began.remote, run.branch)}"
            return await self._change(run, began, partial(self._note_rejection, why))

        def note(_: Run, pull: PullRequest) -> None:
            routing.note_push(pull, tip.commit, landings)
            self._note_news(pull)

        return await self._change(run, began, note)

    async def _describe(self, run: Run, now: PullRequest, forge: Forge, found: Pull) -> None:
        """Its ticks are for one commit."""
        description = now.description
        if github.digest(found.body) == description:
            contents = await _contents(run)
            if contents.commit != now.commit:
                return  # it would speak of what has not been pushed
            body = {"body": self._descriptions.for_github(run, contents, now.address.repository)}
            await asyncio.to_thread(forge.send, "PATCH", f"pulls/{found.number}", body)
            description = github.digest(body["body"])

        def note(_: Run, pull: PullRequest) -> None:
            pull.description, pull.is_described = description, True

        await self._change(run, now, note)

    async def _change(self, run: Run, began: PullRequest, change: _Change) -> PullRequest:
        """In a step, unless the operator has removed the run or opened it anew meanwhile."""

        def step() -> PullRequest:
            current = self._runs.by_id.get(run.id)
            pull = current.pull_request if current else None
            if not (current and pull and pull.is_followed and pull.openings == began.openings):
                return began
            change(current, pull)
            self._runs.save(current, drives_on=False)
            return deepcopy(pull)

        return await self._transactions.commit(step)

    def _take(self, news: News, run: Run, pull: PullRequest) -> None:
        pull.seen += news.keys
        pull.failures, pull.trouble = 0, _TOO_LONG if news.is_cut else ""
        for heard in news.heard:
            pull.remarks_made += 1
            remark = heard.remark
            remark.number = pull.remarks_made
            remark.targets = routing.targets(run, remark, heard.paths, heard.origin)
            pull.remarks.append(remark)
            self._note_news(pull)
        gone = self.gone(run)
        if any(routing.objection(run, pull, each.remark, gone) for each in news.heard):
            self._tell(run, "needs you on its pull request. See `crewline needs`.", "warn")
        self._lapse_if_quiet(run, pull)

    def _lapse_if_quiet(self, run: Run, pull: PullRequest) -> None:
        if self._clock.now() - pull.news_at > QUIET_DAYS * _DAY and not run.is_open:
            pull.has_lapsed = True
            access.forget(self._places.home, run.id)
            news = f"no longer follows its pull request, after {QUIET_DAYS} quiet days."
            self._tell(run, f"{news} To go on: crewline runs pr {run.id} --open", "warn")

    def _wait_out(self, limit: RateLimited, _: Run, pull: PullRequest) -> None:
        now = self._clock.now()
        pull.not_before = min(limit.until or now + pull.interval, now + _DAY)

    def _note_failure(self, refusal: Refusal, run: Run, pull: PullRequest) -> None:
        pull.failures += 1
        if refusal.code == "not_allowed" or pull.failures > _FAILURES_IN_SILENCE:
            if not pull.trouble:
                self._tell(run, "can't follow its pull request. See `crewline needs`.", "warn")
            pull.trouble = f"It can't be followed. {refusal.reason}"
        self._lapse_if_quiet(run, pull)

    def _note_rejection(self, why: str, run: Run, pull: PullRequest) -> None:
        if not pull.push_trouble:
            self._tell(run, "could not push its new work. See `crewline needs`.", "warn")
        pull.push_trouble = f"New work has landed, and is not pushed. {why}"

    def _note_news(self, pull: PullRequest) -> None:
        pull.news_at, pull.interval = self._clock.now(), SHORTEST_INTERVAL

    def _tell(self, run: Run, news: str, level: str) -> None:
        self._assignments.tell_operator(run, news, level)


async def _contents(run: Run) -> applying.Contents:
    return await asyncio.to_thread(applying.contents, run.checkout, run.branch, run.base)


def _read_news(run: Run, pull: PullRequest, forge: Forge, login: Access) -> News:
    look = github.Look(forge, pull.seen, MAX_REMARKS - len(pull.remarks))
    news = look.at(pull.address.number, pull.commit)
    for heard in news.heard:
        remark = heard.remark
        remark.heading = storable(login.hidden(remark.heading))
        remark.text = github.shortened(storable(login.hidden(remark.text)))
        if heard.line:
            is_night = run.night is not None
            heard.origin = pushing.origin_of_line(run.checkout, *heard.line, first_parent=is_night)
    return news


def _need_for(run: Run, remark: Remark, why: str, gone: set[int]) -> Need:
    command = f"crewline runs pr {run.id}"
    dismissal = f"{command} --dismiss {remark.number}"
    lines = [why, routing.shown(remark)]
    jobs = [job for job in routing.authors(run) if job.number not in gone]
    if run.state is RunState.APPLIED or not jobs:
        command = dismissal
    else:
        command += f" --send {remark.number}"
        if not any(job.number in remark.targets for job in jobs):
            command += " --to TASK"
            lines.append(f"The tasks: {listed(f'{j.task_id} {quoted(j.title, 60)}' for j in jobs)}")
        lines.append(f"To leave it: {dismissal}")
    return Need("remark", f"{run.id} {remark.number}", names.SYSTEM, "\n".join(lines), command)
