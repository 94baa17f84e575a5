"""Opening a run's pull request, with this terminal's git and its login to GitHub."""

from dataclasses import asdict
from pathlib import Path

from crewline.bridge.home import Home
from crewline.cli.calling import call
from crewline.pipelines.published import Draft, Opened
from crewline.pipelines.publishing import github, opening
from crewline.pipelines.publishing.access import Access


def open_pull_request(run_id: str, base: str, remote: str) -> Opened:
    """No connection to the hub is kept open, since a push may take minutes."""
    draft = call("run.draft_pull_request", Draft, id=run_id)
    run_id, forge = draft.run_id, opening.find_forge(draft)
    draft = call("run.draft_pull_request", Draft, id=run_id, repository=forge.repository)
    try:
        done = opening.publish(forge, draft, base, remote)
    except opening.Ended as ended:
        call("run.end_pull_request", object, id=run_id, is_merged=ended.is_merged)
        raise
    Access.of_terminal(done.remote.url).write(Path(Home().path), run_id)
    call(
        "run.follow_pull_request",
        object,
        id=run_id,
        address=asdict(done.address),
        remote=done.remote.name,
        commit=draft.commit,
        landings=draft.landings,
        description=github.digest(draft.text),
    )
    url, number = done.address.url, done.address.number
    return Opened(run_id, url, number, draft.branch, draft.commit, done.is_new, done.warnings)
