"""Pushing a run's branch and opening its pull request, in the operator's terminal."""

import re
from dataclasses import dataclass

from pydantic import BaseModel

from crewline.core.errors import Refusal
from crewline.core.text import counted, quoted, token
from crewline.git import pushing
from crewline.git.forge import Forge, Gh
from crewline.git.pushing import Overtaken, Remote
from crewline.pipelines.published import Address, Draft
from crewline.pipelines.publishing.github import Pull, digest, read

_OWNER = re.compile(r"([\w.-]+)/[\w.-]+/?$")


class _Repository(BaseModel):
    default_branch: str


class Ended(Refusal):
    def __init__(self, pull: Pull) -> None:
        fate = "merged" if pull.merged_at else f"closed. See `gh pr reopen {pull.number}`"
        reason = f"Nothing was pushed: the pull request {quoted(pull.html_url)} is {fate}."
        super().__init__("conflict", reason)
        self.is_merged = bool(pull.merged_at)


@dataclass(frozen=True, slots=True)
class Publication:
    address: Address
    remote: Remote
    is_new: bool
    warnings: list[str]


def find_forge(draft: Draft) -> Forge:
    gh, known = Gh(draft.checkout), draft.address
    return Forge(gh, known.host, known.repository) if known else Forge.find(gh)


def publish(forge: Forge, draft: Draft, base: str, remote_name: str) -> Publication:
    """It can be repeated. Nothing is pushed unless a pull request is open or can be."""
    remote = pushing.remote_for(draft.checkout, remote_name or draft.remote)
    usual = read(_Repository, forge.get("")).default_branch
    if draft.branch in (usual, base):
        raise Refusal(
            "conflict",
            f"{draft.run_id} has landed on {token(draft.branch)}, into which pull requests are "
            "merged. Crewline does not push that: push it yourself, or a branch made from it.",
        )
    owner = _OWNER.search(remote.url)  # who is not the repository's, if the remote is a fork
    head = f"{owner[1] if owner else forge.repository.partition('/')[0]}:{draft.branch}"
    pull = _existing(forge, draft, head)
    warnings = []
    if own := pushing.unpublished(draft.checkout, remote, draft.base):
        commits = counted(own, "commit")
        warnings.append(f"It includes {commits} from before the run, new to {remote.name}.")
    try:
        pushing.as_operator(draft.checkout, remote, draft.commit, draft.branch)
    except Overtaken as refusal:
        advice = how_to_catch_up(remote.name, draft.branch)
        raise Refusal("conflict", f"{refusal.reason} {advice}") from None
    is_new = pull is None
    if pull is None:
        fields = {"title": draft.title, "body": draft.text, "head": head, "base": base or usual}
        try:
            pull = read(Pull, forge.send("POST", "pulls", fields))
        except Refusal as refusal:
            reason = f"The branch is pushed, but no pull request is open. {refusal.reason}"
            raise Refusal(refusal.code, reason) from None
    if not (is_new or draft.address) and digest(pull.body) != digest(draft.text):
        warnings.append("It was open already, and keeps its description.")
    if base and not is_new:
        warnings.append(
            f"It keeps its base. To change that: gh pr edit {pull.number} --base BRANCH"
        )
    address = Address(forge.host, forge.repository, pull.number, pull.html_url)
    return Publication(address, remote, is_new, warnings)


def how_to_catch_up(remote: str, branch: str) -> str:
    return f"In a checkout of that branch: git pull --no-rebase {token(remote)} {token(branch)}"


def _existing(forge: Forge, draft: Draft, head: str) -> Pull | None:
    if draft.address is None:
        found = next(forge.pages("pulls", state="open", head=head), None)
        return read(Pull, found) if found else None
    pull = read(Pull, forge.get(f"pulls/{draft.address.number}"))
    if pull.state != "open":
        raise Ended(pull)
    return pull
