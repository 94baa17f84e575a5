"""A run's rules: which jobs there are, which may begin, and whom work goes back to. No I/O."""

import hashlib
import re
from collections.abc import Callable, Sequence

from crewline.core import names
from crewline.core.errors import Refusal
from crewline.core.ids import id_prefix
from crewline.core.text import counted, listed, quoted, suggestion
from crewline.pipelines.definition import Stage
from crewline.pipelines.run import TRIAL, Feedback, Piece, Round, Run, StagePhase, StageRun

MAX_FEEDBACK = 10

_VARYING = re.compile(
    r"\d+(?:[.:]\d+)*\s?(?:[mµun]?s|sec(?:ond)?s?)\b|\d+:\d\d(?::\d\d)?(?:[.,]\d+)?"
    r"|0x[0-9a-f]+|\b[0-9a-f]{12,}\b|\S*/tmp\S*|(?:seed|pid|duration\w*|time)\W+[\d.]+"
    r"|\b\d+ (?:passed|passing|items)\b|(?m:^.*\[ *\d+%\]$)"
)
"""What differs between two runs of one failing check: times, addresses, temporary files, seeds,
and the tally of the tests that pass, to which other work adds."""


def begin_jobs(
    run: Run,
    is_aside: Callable[[StageRun], bool],
    must_wait: Callable[[StageRun, list[StageRun]], object],
) -> list[StageRun]:
    """Bring the jobs in line with the stages and pieces, and begin those whose turn it is.

    A job that `is_aside` leaves its place to another. `must_wait` is also given those that are not.
    """
    finished, begun = set[str](), []
    for stage in run.pipeline.stages:
        if not finished.issuperset(stage.after):
            continue
        if not run.night:
            _fan_out(run, stage)
        jobs = run.jobs_of(stage.id)
        started = (job for job in jobs if job.is_under_way or (job.task_id and not job.is_finished))
        at_work = [job for job in started if not is_aside(job)]
        room = _room(run, stage, at_work)
        due = [job for job in jobs if not (job.is_under_way or job.is_finished)]
        for job in sorted(due, key=lambda each: not each.task_id):  # what was sent back is first
            if room > 0 and not (unlanded_before(run, job) or must_wait(job, at_work)):
                room -= 1
                job.begin_again()
                job.go_on()
                begun.append(job)
                at_work.append(job)
        if all(job.is_finished for job in jobs):
            finished.add(stage.id)
    return begun


def unlanded_before(run: Run, job: StageRun) -> list[StageRun]:
    """The pieces of its stage that it comes after, and that have not finished."""
    after = job.piece.after if job.piece else ()
    pieces = run.jobs_of(job.stage_id) if after else []
    return [
        each for each in pieces if each.piece and each.piece.title in after and not each.is_finished
    ]


def waits_in_queue(run: Run, job: StageRun) -> bool:
    """One job is checked at a time, so that the branch stands still until it has landed."""
    if job.step is not StagePhase.GATHERING or not run.is_queued(job):
        return False
    ahead = (each for each in run.jobs if each.is_in_queue and run.is_queued(each))
    return any(each.step is not StagePhase.GATHERING for each in ahead)


def is_finished(run: Run) -> bool:
    stages = {stage.id for stage in run.pipeline.stages}
    has_all = run.night is not None or {job.stage_id for job in run.jobs} == stages
    return has_all and all(job.is_finished for job in run.with_trial)


def begin_trial(run: Run) -> None:
    """It saves paying for a model in vain, so a pipeline without one needs none."""
    if run.pipeline.commands and any(stage.persona for stage in run.pipeline.stages):
        run.trial = StageRun(0, TRIAL, step=StagePhase.PREPARING)


def check_anew(run: Run) -> None:
    """The operator's check has changed. No model is called again unless the new one fails."""
    stages = [stage for stage in run.pipeline.stages if stage.has_operators_checks]
    for stage in stages:
        for job in run.jobs_of(stage.id):
            if run.night and job.is_finished:
                continue  # what has landed passed the check of its time
            job.checks = []
            if job.step in (StagePhase.PRECHECKING, StagePhase.CHECKING, StagePhase.LANDING):
                job.hold, job.held_round, job.is_skipped = "", None, False
            is_last = stage is stages[-1] and job.is_finished
            if stage.is_human and (is_last or job.step is StagePhase.WORKING):
                tell(job, Feedback(names.SYSTEM, "The check has changed."))
            elif job.step is StagePhase.PRECHECKING:
                job.step = StagePhase.PREPARING
            elif is_last or job.step in (StagePhase.CHECKING, StagePhase.LANDING):
                job.step, job.is_skipped = StagePhase.GATHERING, False
    begin_trial(run)


def targets(
    run: Run, stage_id: str, pieces: Sequence[str], files: Sequence[str]
) -> tuple[int, ...]:
    """The jobs of a stage that are meant. Pieces that are named count, and else the files."""
    jobs = run.jobs_of(stage_id)
    if len(jobs) == 1:
        return (jobs[0].number,)
    if pieces:
        meant = [job for typed in pieces for job in _named(jobs, typed)]
    else:
        meant = [job for path in files for job in _owners(jobs, path)]
    if not meant:
        why = f"No piece has changed {listed(map(quoted, files), 5)}" if files else "Say which"
        raise Refusal("invalid", f"{why}: give pieces, or files. {_choices(jobs)}")
    return tuple(dict.fromkeys(job.number for job in meant))


def suspects(run: Run, stage_id: str, output: str) -> tuple[int, ...]:
    """With nobody to judge a failed check: the jobs whose files it names, or else all."""
    jobs = run.jobs_of(stage_id)

    def is_named(path: str) -> bool:
        return path in output and bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?!\w)", output))

    named = [job for job in jobs if any(map(is_named, job.files))]
    return tuple(job.number for job in named or jobs)


def failure_of(job: StageRun, meant: tuple[int, ...], text: str) -> str:
    """A check's failure is the same however a checker words it."""
    outputs = [f"{check.command} {check.output}" for check in job.failed_checks]
    gist = " ".join(_VARYING.sub("", " ".join(outputs or [text]).lower()).split())
    return hashlib.sha256(f"{sorted(meant)} {gist}".encode(errors="replace")).hexdigest()[:16]


def objection(run: Run, job: StageRun, new: Round) -> str:
    """Why this round is for the operator to allow, if it is."""
    if any(earlier.failure == new.failure for earlier in job.rounds):
        return "The same failure has come up twice."
    if len(job.rounds) >= (most := run.stage_of(job).max_rounds):
        return f"It has had its {counted(most, 'round')} of sending work back."
    return ""


def send_back(run: Run, sender: StageRun | None, new: Round) -> None:
    """The targets do their work again, and then so does all that has built on it."""
    for target in filter(None, map(run.job, new.targets)):
        tell(target, *new.feedback)
        later = run.pipeline.following(target.stage_id)
        news = f"The work of {quoted(target.title)} has changed since. Look at it again."
        for job in run.jobs:
            is_other_piece = job.piece and target.piece and job.piece.title != target.piece.title
            has_begun = job.task_id or job.step is not StagePhase.WAITING
            if job.stage_id in later and has_begun and (job is sender or not is_other_piece):
                tell(job, Feedback(names.SYSTEM, news))
    if sender:
        sender.rounds.append(new)
        sender.begin_again()


def tell(job: StageRun, *feedback: Feedback) -> None:
    """Crewline's own notices are bounded, since each of 50 pieces may cause one."""
    everything = list(dict.fromkeys([*job.feedback, *feedback]))
    spare = [each for each in everything if each.source == names.SYSTEM][MAX_FEEDBACK:]
    job.feedback = [each for each in everything if each not in spare]
    job.is_overtaken = job.step in (StagePhase.PREPARING, StagePhase.PRECHECKING)
    if job.held_round:  # what the operator was to decide is out of date
        job.begin_again()


def drop_from(run: Run, stage_id: str) -> list[StageRun]:
    """Forget a stage and all that follows it, so that they are done afresh."""
    stages = {stage_id, *run.pipeline.following(stage_id)}
    dropped = [job for job in run.jobs if job.stage_id in stages]
    run.jobs = [job for job in run.jobs if job.stage_id not in stages]
    return dropped


def stage_named(typed: str, allowed: Sequence[str]) -> str:
    if (stage_id := typed.strip().lower()) in allowed:
        return stage_id
    hint = suggestion(typed, allowed) or f" Use {listed(allowed, 30)}."
    raise Refusal("unknown", f"{quoted(typed, 40)} is not a stage that can be named here.{hint}")


def _room(run: Run, stage: Stage, at_work: list[StageRun]) -> int:
    """Work in the merge queue needs no worker. A long queue does hold new work back, which
    would only begin from a branch that is about to change."""
    places = stage.parallel or 1
    queued = sum(job.is_in_queue and run.is_queued(job) for job in at_work)
    return places - (sum(job.is_under_way for job in at_work) - min(queued, places))


def _fan_out(run: Run, stage: Stage) -> None:
    """A piece is known by its title. The stage that splits may have changed its mind."""
    pieces = run.jobs_of(stage.pieces_from)[0].pieces if stage.parallel else ()
    wanted: dict[str, Piece | None] = {each.title: each for each in pieces} or {"": None}
    for job in run.jobs_of(stage.id):
        title = job.piece.title if job.piece else ""
        if title not in wanted:
            if not job.is_under_way:
                run.jobs.remove(job)
        elif (piece := wanted.pop(title)) != job.piece and piece:
            job.piece = piece
            if job.task_id:
                news = f"Your piece now reads: {piece.text}"
                tell(job, Feedback(run.jobs_of(stage.pieces_from)[0].author, news))
    for piece in wanted.values():
        run.jobs_made += 1
        run.jobs.append(StageRun(run.jobs_made, stage.id, piece))


def _named(jobs: list[StageRun], typed: str) -> list[StageRun]:
    """By title, place, task id, or a part of the title."""
    word, task_id = " ".join(typed.casefold().split()), id_prefix("t", typed)
    titles = [(job, job.piece.title.casefold() if job.piece else "") for job in jobs]
    if word == "all" and word not in (title for _, title in titles):
        return jobs
    for found in (
        [job for job, title in titles if word in (title, job.title.casefold())],
        [job for place, job in enumerate(jobs, 1) if word == str(place)],
        [job for job in jobs if task_id == word and job.task_id.startswith(word)],
        [job for job, title in titles if word in title],
    ):
        if len(found) == 1:
            return found
    raise Refusal("unknown", f"{quoted(typed, 80)} does not name one piece. {_choices(jobs)}")


def _owners(jobs: list[StageRun], typed: str) -> list[StageRun]:
    """Those that changed a file or folder, or else those that were meant to."""
    path = re.sub(
        r"^.*?/run-\w+-\d+-[^/]+/|^.*\.crewline/worktrees/[^/]+/|^\./|(::.*|(:\d+)+|/)$",
        "",
        typed.strip(),
    )

    def has(files: Sequence[str]) -> bool:
        return any(f"{each}/".startswith(f"{path}/") for each in files)

    changed = [job for job in jobs if has(job.files)]
    return changed or [job for job in jobs if job.piece and has(job.piece.files)]


def _choices(jobs: list[StageRun]) -> str:
    titles = (quoted(job.piece.title, 60) for job in jobs if job.piece)
    return f"The pieces: {listed(titles, 50)}, or all."
