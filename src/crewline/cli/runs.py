"""`crewline run` and `runs`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

from crewline.bridge.connection import MAX_WAIT
from crewline.cli import light_typer as typer
from crewline.cli import progress
from crewline.cli.arguments import AsJson, ForceRemoval, Group, Yes, text_or_input
from crewline.cli.attention import print_need
from crewline.cli.calling import call, hub
from crewline.cli.terminal import (
    Styled,
    age,
    exit_if_json,
    line,
    print_json,
    print_passage,
    print_table,
    say,
    say_each,
)
from crewline.cli.worker_env import offer_and_share, share_environment
from crewline.core.errors import Refusal
from crewline.core.text import counted, harmless, listed
from crewline.pipelines.views import RunInfo, cost
from crewline.system.local_time import moment

if TYPE_CHECKING:
    from crewline.core.checkouts import Preview

commands = Group()
run_commands = commands.subgroup(
    "runs", "List the runs of pipelines and of `work`, and steer them."
)

Id = Annotated[
    str, typer.Argument(help="Without it: the open run, or the latest.", metavar="[RUN]")
]
JobNumber = Annotated[int | None, typer.Argument(help="One job, as `crewline needs` numbers it.")]

_OVER = ("done", "landed", "skipped")
_STEERING = "list show follow pause resume skip stop restart pr apply remove".split()  # noqa: SIM905


@commands.command()
def run(
    pipeline: Annotated[str, typer.Argument(help="A name, such as story, or a file.")],
    story: Annotated[
        str | None,
        typer.Argument(help="What should be done; - reads standard input.", metavar="STORY"),
    ] = None,
    check: Annotated[
        list[str] | None, typer.Option(help="A command for the stages with `check: true`.")
    ] = None,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Don't follow it.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, and detach.")] = False,
) -> None:
    """Take a story through a pipeline, on a branch of its own. Ctrl-C leaves it running."""
    if pipeline in _STEERING and (story is None or story.startswith("r-")):
        raise Refusal("invalid", f"`crewline run` starts one. Use `crewline runs {pipeline}`.")
    if story is None:
        raise Refusal("invalid", 'Give a pipeline and a story: crewline run story "WHAT TO DO"')
    words = text_or_input(story)
    with hub() as operations:
        offer_and_share(operations, as_json=as_json)
        info = operations.call("run.start", RunInfo, pipeline=pipeline, story=words, checks=check)
        exit_if_json(as_json, info)
        say(f"Started {info.id} on the branch {info.branch}.", "bold")
        say_each(info.warnings, "yellow")
        if not detach:
            progress.follow(operations, info)


@run_commands.default("list")
def list_runs(as_json: AsJson = False) -> None:
    """List this project's runs."""
    found = call("run.list", list[RunInfo])
    exit_if_json(as_json, found)
    rows = [
        [
            each.id,
            each.title,
            each.pipeline,
            "needs you" if each.needs else each.state,
            next((job.stage for job in each.jobs if job.state not in _OVER), ""),
            age(each.created_at),
            cost(each.spent),
        ]
        for each in found
    ]
    headings = ["Run", "Story", "Pipeline", "State", "Stage", "Age", "Spent"]
    print_table(headings, rows, 'No runs. Start one with `crewline run story "WHAT TO DO"`.')


@run_commands.command()
def show(run_id: Id = "", as_json: AsJson = False) -> None:
    """Show a run's stages, and what it needs of you."""
    info = call("run.show", RunInfo, id=run_id)
    exit_if_json(as_json, info)
    facts = {
        "state": info.state,
        "branch": info.branch,
        "worktree": info.worktree,
        "spent": cost(info.spent),
        "notes": listed(note.topic for note in info.notes),
    }
    if info.night:
        del facts["worktree"]  # only its tasks have one
        facts["deadline"] = _deadline(info)
    print_table([info.id, info.title], facts.items(), "")
    say("")
    rows: list[list[str | Styled]] = [
        [
            progress.title(job).removeprefix(f"{job.task_id} "),
            progress.state(job),
            job.agent or "",
            job.task_id or "",
            progress.details(job),
        ]
        for job in progress.jobs(info)
    ]
    print_table(["Stage", "State", "Agent", "Task", ""], rows, "")
    say_each(info.warnings, "yellow")
    say_each(f"Not taken: {task}. {why}" for task, why in info.not_taken.items())
    for need in info.needs:
        print_need(need)


@run_commands.command()
def follow(run_id: Id = "") -> None:
    """Show a run's progress until it ends. Exits with 1 if it was stopped."""
    with hub() as operations:
        progress.follow(operations, operations.call("run.show", RunInfo, id=run_id))


@run_commands.command()
def pause(run_id: Id = "") -> None:
    """Pause a run's workers, and begin nothing new."""
    _steer("run.pause", id=run_id)


@run_commands.command()
def resume(
    run_id: Id = "",
    job: JobNumber = None,
    check: Annotated[
        list[str] | None, typer.Option(help="A command in place of the run's check so far.")
    ] = None,
    reserve: Annotated[
        int | None, typer.Option(help="The percent of each quota left to you from now on.")
    ] = None,
    until: Annotated[str, typer.Option(help="Pause a night then, such as 07:00 or 8h.")] = "",
) -> None:
    """Go on after a pause, a stop or a limit, or give what is held one more try."""
    _steer("run.resume", id=run_id, job=job, checks=check, reserve=reserve, until=until)


@run_commands.command()
def skip(run_id: Id = "", job: JobNumber = None) -> None:
    """Go on past what is held: in a pipeline with its work as it is, in `work` without it."""
    _steer("run.skip", id=run_id, job=job)


@run_commands.command()
def stop(run_id: Id = "") -> None:
    """End a run's workers and checks. Its branch and worktrees stay."""
    _steer("run.stop", id=run_id)


@run_commands.command()
def restart(
    run_id: Id = "",
    stage: Annotated[str, typer.Option("--from", help="The first stage by default.")] = "",
) -> None:
    """Do a stage and all that follows it afresh. What is on the branch stays."""
    _steer("run.restart", id=run_id, stage=stage)


@run_commands.command()
def pr(
    run_id: Id = "",
    opens: Annotated[
        bool, typer.Option("--open", help="Push the branch, open it with `gh`, and follow it.")
    ] = False,
    base: Annotated[
        str, typer.Option(help="The branch to merge into, if not the repository's default.")
    ] = "",
    remote: Annotated[str, typer.Option(help="The remote to push to, if not origin.")] = "",
    send: Annotated[
        int | None, typer.Option(help="Send a remark back, as `crewline needs` numbers it.")
    ] = None,
    to: Annotated[str, typer.Option(help="The task that gets it.", metavar="TASK")] = "",
    dismiss: Annotated[int | None, typer.Option(help="Send a remark to nobody.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the text for a pull request, open one, or deal with its remarks."""
    if opens + (send is not None) + (dismiss is not None) > 1:
        raise Refusal("invalid", "Give only one of --open, --send and --dismiss.")
    if ((base or remote or as_json) and not opens) or (to and send is None):
        raise Refusal("invalid", "--base, --remote and --json need --open, and --to needs --send.")
    if opens:
        from crewline.cli.pull_requests import open_pull_request  # no other command loads it

        opened = open_pull_request(run_id, base, remote)
        exit_if_json(as_json, opened)
        say(f"Pushed {opened.branch} at {opened.commit[:12]}.")
        say(f"Opened {opened.url}" if opened.new else f"{opened.url} is open.", "bold")
        say_each(opened.warnings, "yellow")
        say("Failed CI and reviews go back to the authors, and their rework is pushed.")
    elif send is not None:
        say(call("run.send_remark", str, id=run_id, remark=send, to=to))
    elif dismiss is not None:
        say(call("run.dismiss_remark", str, id=run_id, remark=dismiss))
    else:
        print(harmless(call("run.pull_request", str, id=run_id)), end="")


@run_commands.command()
def apply(
    run_id: Id = "",
    yes: Yes = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the preview as JSON.")] = False,
) -> None:
    """Preview a finished run, and merge it into this checkout."""
    from crewline.core.checkouts import Preview

    with hub() as operations:
        run = operations.call("run.show", RunInfo, id=run_id)
        run_id = run.id
        preview = operations.call("run.preview", Preview, id=run_id)
        if as_json:
            print_json(preview)
        else:
            _print_preview(preview)
            jobs = [] if run.night else run.jobs  # what failed in a night is not on its branch
            latest = {command: passed for job in jobs for command, passed in job.checks.items()}
            failed = [
                f"The check `{line(each)}` failed." for each in latest if latest[each] is False
            ]
            say_each((*failed, *run.warnings), "yellow")
        if preview.problems or not (yes or as_json or _is_confirmed()):
            raise typer.Exit(1)
        if yes or not as_json:
            share_environment(operations)  # git's identity and signing key
            chosen = {"id": run_id, "commit": preview.commit}
            info = operations.call("run.apply", RunInfo, **chosen, wait_seconds=MAX_WAIT)
            news = (each for each in info.warnings if each not in run.warnings)
            say_each(() if as_json else (f"Applied {run_id}.", *news))


@run_commands.command()
def remove(
    run_id: Annotated[str, typer.Argument(help="Its id.", metavar="RUN")],
    force: ForceRemoval = False,
) -> None:
    """Forget a run that has ended, and delete its worktrees. Its branch stays."""
    info = call("run.remove", RunInfo, id=run_id, force=force, wait_seconds=MAX_WAIT)
    say(f"Removed {info.id}. Its commits are still on {info.branch}.")


def _steer(operation: str, **arguments: Any) -> None:
    with hub() as operations:
        if operation in ("run.resume", "run.restart"):
            share_environment(operations)
        info = operations.call(operation, RunInfo, **arguments)
    say(f"{info.id} is {info.state}.")
    if info.night and operation == "run.resume":
        say(f"Deadline: {_deadline(info)}.")
    left = "skipped" if operation == "run.skip" else "stopped"
    begun = [job.task_id or "" for job in info.jobs if job.state == left and job.agent]
    if info.night and begun and operation in ("run.skip", "run.stop"):
        say(f"Not landed: {listed(begun, 20)}. A later `crewline work` takes them only by name.")


def _deadline(info: RunInfo) -> str:
    return moment(info.until) if info.until else "none"


def _print_preview(preview: "Preview") -> None:
    heading = f"{counted(len(preview.commits), 'commit')} for {preview.onto}"
    print_passage(heading, f"from {preview.branch}", "\n".join(preview.commits))
    rows = [
        [each.path, "binary" if each.added is None else f"+{each.added} -{each.removed}"]
        for each in preview.files
    ]
    print_table(["File", "Lines"], rows, "No file would change.")
    if preview.uncommitted:
        left_out = listed(preview.uncommitted)
        say(f"Left out, as not committed in the run's worktree: {left_out}.", "yellow")
    say_each(preview.problems, "red")


def _is_confirmed() -> bool:
    if not sys.stdin.isatty():
        say("To apply it, run this in a terminal or add --yes.")
    return sys.stdin.isatty() and typer.confirm("Apply it?")
