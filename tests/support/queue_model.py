"""Git and a check's process, as small models under a real hub. Each moves only when told to.

A file's content is a version and a load. The check passes while the loads add up to at most 10.
"""

import asyncio
import json
from dataclasses import dataclass, field
from types import SimpleNamespace

from crewline.core.errors import Refusal
from crewline.git import branches
from crewline.git.branches import Branches, Clash, Tip
from crewline.git.preferences import Preferences
from crewline.git.spoiling import Spoilt
from crewline.pipelines import checks, service, steps
from crewline.workers import journal
from crewline.workers.following import Follower
from crewline.workers.service import Workers

MOST_LOAD = 10
MARKED, SPOILT = ("conflict markers", 0), ("spoilt", 1000)


def tree_id(files):
    return repr(sorted(files.items())).replace(" ", "")


def load_of(files):
    return sum(load for _, load in files.values())


def differing(one, other):
    return sorted(path for path in {*one, *other} if one.get(path) != other.get(path))


@dataclass
class Commit:
    files: dict
    parents: tuple
    message: str


@dataclass
class Worktree:
    head: str
    files: dict
    merging: str = ""
    unmerged: list = field(default_factory=list)


class Repository:
    """It also answers as a `Checkout`, so that the real `land_checked` runs on it."""

    preferences = Preferences()

    def __init__(self):
        self.commits, self.worktrees, self.is_checked_out = {}, {}, False
        self.base = self.tip = self.commit({"src/base.py": (0, 0)}, (), "Start")
        self.landings = []

    def commit(self, files, parents, message):
        name = f"{len(self.commits):012}"
        self.commits[name] = Commit(dict(files), tuple(parents), message)
        return name

    def files(self, commit):
        return self.commits[commit].files

    def merge_base(self, one, other):
        return max(self._ancestors(one) & self._ancestors(other))

    def ask(self, *arguments):
        match arguments:
            case "merge-base", one, other:
                return self.merge_base(one, other)
            case "rev-list", "--parents", "--max-count=1", commit:
                return " ".join([commit, *self.commits[commit].parents])
            case "rev-list", "--first-parent", "--parents", span:
                known, _, commit = span.partition("..")
                lines, known = [], self._ancestors(known)
                while commit not in known:
                    lines.append(" ".join([commit, *self.commits[commit].parents]))
                    commit = self.commits[commit].parents[0]
                return "\n".join(lines)
            case "for-each-ref", "--format=%(worktreepath)", _:
                return "/elsewhere" if self.is_checked_out else ""
        raise NotImplementedError(arguments)

    def run(self, *arguments, feed=b""):
        match arguments:
            case "rev-parse", _, _:
                return f"{self.tip} {tree_id(self.files(self.tip))}".encode()
            case "commit-tree", _, "-p", first, "-p", second, "-m", message, tree:
                files = self.files(tree.removesuffix("^{tree}"))
                return self.commit(files, (first, second), message).encode()
            case *_, "update-ref", "-m", _, _, new, old if old == self.tip:
                self.landings.append((old, new))
                self.tip = new
                return b""
        raise NotImplementedError(arguments)

    def catch_up(self, folder, message):
        work = self.worktrees.setdefault(folder, Worktree(self.tip, dict(self.files(self.tip))))
        if marked := [path for path in work.unmerged if work.files[path] == MARKED]:
            return Clash(work.merging, tuple(marked))
        self._commit_all(work, message)
        common = self.merge_base(work.head, self.tip)
        if common == work.head:
            work.head, work.files = self.tip, dict(self.files(self.tip))
        elif common != self.tip:
            base, theirs, work.merging = self.files(common), self.files(self.tip), self.tip
            for path in differing(base, theirs):
                is_clean = work.files.get(path) in (base.get(path), theirs[path])
                work.files[path] = theirs[path] if is_clean else MARKED
                work.unmerged += [] if is_clean else [path]
            if work.unmerged:
                return Clash(self.tip, tuple(work.unmerged))
            self._commit_all(work, message)
        changed = differing(self.files(self.tip), work.files)
        return Tip(work.head, tree_id(work.files), tuple(changed))

    def _commit_all(self, work, message):
        if work.merging or work.files != self.files(work.head):
            work.head = self.commit(work.files, filter(None, (work.head, work.merging)), message)
            work.merging, work.unmerged = "", []

    def _ancestors(self, commit):
        found = {commit}
        for name in reversed(self.commits):
            if name in found:
                found.update(self.commits[name].parents)
        return found


@dataclass
class Chore:
    """What the hub has handed to a thread."""

    work: object
    outcome: asyncio.Future
    result: tuple = ()

    def do(self):
        if not self.result:
            try:
                self.result = self.outcome.set_result, self.work()
            except Refusal as error:
                self.result = self.outcome.set_exception, error

    def report(self):
        self.do()
        self.result[0](self.result[1])


class Outside:
    """All that is outside the hub, and so outlives it."""

    def __init__(self, folder, patch):
        self.repository = repository = Repository()
        self.passed = set()
        """The trees on which a check has passed that saw no other from its start to its end."""
        self._chore, self._began_on, self._outputs = None, {}, {}

        class Modelled(Branches):
            def folder(self, job=""):
                return f"{folder}/{job}"

            def catch_up(self, job, message, author, resolved=""):
                return repository.catch_up(self.folder(job), message)

            def lay_out_for_checks(self, job, commit):
                files = dict(repository.files(commit))
                repository.worktrees[self.check_folder(job)] = Worktree(commit, files)
                return Tip(commit, tree_id(files))

            def clear_up(self, **_):
                return []

            def clear_up_after(self, job, folders):
                for each in folders:
                    repository.worktrees.pop(each, None)

            def _own(self):
                return repository

        def spoil(copy, *_):
            repository.worktrees[copy].files["src/base.py"] = SPOILT
            return Spoilt(1, is_all_source=True)

        async def start_nothing(_):
            pass

        patch.setattr(checks, "Branches", Modelled)
        patch.setattr(steps, "spoil", spoil)
        patch.setattr(branches, "starting_point", lambda *_: (repository.base, False))
        patch.setattr(service, "asyncio", SimpleNamespace(to_thread=self._hand_over))
        patch.setattr(Follower, "follow", start_nothing)
        patch.setattr(Workers, "output_of", lambda _, worker: self._outputs.get(worker.id, ""))

    @property
    def chore(self):
        return self._chore if self._chore and not self._chore.outcome.done() else None

    def checks(self, hub):
        """The drivers of those that run. One that the hub has stopped ends here."""
        for driver in hub.workers._running():
            self._began_on.setdefault(driver.run.worker.id, tree_id(self._seen_by(driver)))
            if driver.run.stop_cause:
                self.kill(hub, driver)
        return hub.workers._running()

    def finish(self, hub, driver):
        files, name = self._seen_by(driver), driver.run.worker.id
        if has_passed := load_of(files) <= MOST_LOAD:
            self.passed |= {tree_id(files)} & {self._began_on[name]}
        else:
            self._outputs[name] = f"overloaded with {load_of(files)}"
        ending = {"ended": "exit", "code": 0 if has_passed else 1, "text": ""}
        entry = journal.NOTED + json.dumps(ending).encode()
        hub.transactions.soon(lambda: driver.read([entry], (0, 1)))

    def kill(self, hub, driver):
        hub.transactions.soon(lambda: driver.end("Its supervisor was killed."))

    def _seen_by(self, driver):
        return self.repository.worktrees[driver.run.worker.order.cwd].files

    def _hand_over(self, work, *arguments, **options):
        outcome = asyncio.get_running_loop().create_future()
        self._chore = Chore(lambda: work(*arguments, **options), outcome)
        return outcome
