"""Pull requests on the stand-in for GitHub, with a real bare repository as the remote."""

import itertools

from tests.support.forge import HOST, NOT_FOUND, REPOSITORY, StandInForge
from tests.support.model import Response


class PullForge(StandInForge):
    def __init__(self):
        super().__init__()
        self.pulls, self.reviews, self.on_lines, self.conversation = [], [], [], []
        self.check_runs, self.statuses, self.annotations, self.logs = {}, {}, {}, {}
        self.permissions = {"maintainer": "write", "owner": "admin", "reader": "read"}
        self._ids = itertools.count(1)
        route, page = self.route, self.page
        route("GET", f"/repos/{REPOSITORY}", lambda _: {"default_branch": "main"})
        route("GET", "pulls", self._list)
        route("POST", "pulls", self._open)
        route("GET", r"pulls/(\d+)", lambda _, number: self.pulls[int(number) - 1])
        route("PATCH", r"pulls/(\d+)", self._edit)
        route("GET", r"pulls/\d+/reviews", lambda asked: page(asked, self.reviews))
        route("GET", r"pulls/\d+/comments", lambda asked: page(asked, self.on_lines))
        route("GET", r"issues/\d+/comments", lambda asked: page(asked, self.conversation))
        route("GET", r"collaborators/([^/]+)/permission", self._permission)
        route("GET", r"commits/(\w+)/check-runs", self._listing(self.check_runs, "check_runs"))
        route("GET", r"commits/(\w+)/status", self._listing(self.statuses, "statuses"))
        route("GET", r"check-runs/(\d+)/annotations", self._listing(self.annotations))
        route("GET", r"actions/jobs/(\d+)/logs", self._to_log)
        route("GET", r"/logs/(\d+)", lambda _, job: Response(200, "text/plain", self.logs[job], {}))

    def serve(self, world):
        super().serve(world)
        self._world, self.remote = world, world.root / f"{REPOSITORY}.git"
        world.git("clone", "--quiet", "--bare", ".", self.remote)
        world.git("remote", "set-url", "--push", "origin", self.remote)
        world.git("update-ref", "refs/remotes/origin/main", "main")

    def refs(self):
        """What the remote has."""
        form = "--format=%(refname:short) %(objectname)"
        listing = self._world.git("for-each-ref", form, cwd=self.remote)
        return dict(map(str.split, listing.splitlines()))

    def comment(self, body, login="maintainer", path="", line=None, commit="", **fields):
        """On a line of a file, or else in the conversation."""
        entry = self._entry(body, login, **fields)
        if path:
            entry |= {"path": path, "original_line": line, "original_commit_id": commit}
        (self.on_lines if path else self.conversation).append(entry)

    def review(self, body, state, login="maintainer"):
        self.reviews.append(self._entry(body, login, state=state))
        return self.reviews[-1]

    def check(self, commit, name, conclusion="failure", log=None, marks=()):
        """With a log it is a job of GitHub Actions."""
        number = next(self._ids)
        self.logs[str(number)] = log
        self.annotations[str(number)] = [
            {"path": path, "start_line": 1, "annotation_level": "failure", "message": message}
            for path, message in marks
        ]
        output = {"title": None, "summary": None, "text": None, "annotations_count": len(marks)}
        app = {"slug": "github-actions" if log else "linter"}
        entry = {"id": number, "name": name, "conclusion": conclusion, "output": output, "app": app}
        self.check_runs.setdefault(commit, []).append(entry)

    def _entry(self, body, login, **fields):
        # A member of the organisation may well be only a reader.
        who = {"user": {"login": login}, "author_association": "MEMBER"}
        return {"id": next(self._ids), "body": body, **who, **fields}

    def _listing(self, lists, within=""):
        return lambda request, key: self.page(request, lists.get(key, []), within)

    def _list(self, request):
        wanted = request.query["state"], request.query["head"]
        return self.page(request, [p for p in self.pulls if (p["state"], p["head"]) == wanted])

    def _open(self, request):
        if not {request.body["head"].partition(":")[2], request.body["base"]} <= self.refs().keys():
            return Response.json({"message": "Validation Failed"}, 422)
        number = len(self.pulls) + 1
        url = f"http://{HOST}/{REPOSITORY}/pull/{number}"
        self.pulls.append({**request.body, "number": number, "html_url": url, "state": "open"})
        return self.pulls[-1]

    def _edit(self, request, number):
        self.pulls[int(number) - 1] |= request.body
        return self.pulls[int(number) - 1]

    def _permission(self, _, login):
        return {"permission": self.permissions[login]} if login in self.permissions else NOT_FOUND

    def _to_log(self, _, job):
        return Response(302, "text/plain", "", {"location": f"http://api.{HOST}/logs/{job}"})
