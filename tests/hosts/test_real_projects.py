"""`crewline init` and `crewline run story` on real projects, with their own tests."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tests.support.claude import Claude
from tests.support.model import Reply, ToolUse, calls
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(900)]

NODE = {each: shutil.which(each) for each in ("node", "npm")}  # before a world replaces PATH
FETCHED = Path(__file__).parents[2] / ".dev/projects"


@dataclass
class Project:
    folder: str
    check: str
    file: str
    line: str
    """One that is in that file once."""
    breaking: str
    good: str


CLICK = Project(
    "python",
    ".venv/bin/python -m pytest",
    "src/click/core.py",
    "import enum\n",
    "raise RuntimeError('broken-4417')\n",
    "# Reviewed.\n",
)
SHELL_QUOTE = Project(
    "node",
    "npm test",
    "index.js",
    "exports.quote =",
    "throw new Error('broken-4417');\n",
    "// Reviewed.\n",
)


def clone(world, project):
    """With the tools that its developer has, and their package caches in place of a network."""
    world.git("rm", "-rq", ".")
    shutil.copytree(FETCHED / project.folder, world.project, dirs_exist_ok=True)
    (world.project / ".gitignore").write_text(".venv/\n__pycache__/\nnode_modules/\n")
    world.git("add", ".")
    world.git("commit", "-m", "Release")
    (world.bin / "python3").symlink_to(Path(sys.executable).resolve())
    for program, path in NODE.items():
        (world.bin / program).symlink_to(path)
    (world.home / ".pip").mkdir()
    pip = f"[global]\nno-index = true\nfind-links = {FETCHED / 'wheels'}\n"
    (world.home / ".pip/pip.conf").write_text(pip)
    shutil.copytree(FETCHED / "npm", world.home / ".npm")
    (world.home / ".npmrc").write_text((FETCHED / "npmrc").read_text() + "offline=true\n")


def complete(text, **arguments):
    return calls(Claude.crew("task", action="complete", text=text, **arguments)), Reply(
        text="Over."
    )


def edit(project, old, new, **options):
    def path(request):
        folder = re.search(r"/[\w/.-]+/run-\w+-\d-build", request.text)[0]
        return {"file_path": f"{folder}/{project.file}"}

    change = ToolUse(
        "Edit", lambda request: {**path(request), "old_string": old, "new_string": new}
    )
    return calls(ToolUse("Read", lambda request: {**path(request), "limit": 5}), **options), calls(
        change
    )


def send_back(request):
    task = re.search(r"send_back\W+id\W+(t-\w+)", request.text)[1]
    return {"action": "send_back", "id": task, "text": "It raises."}


@pytest.mark.parametrize("project", [CLICK, SHELL_QUOTE], ids=lambda each: each.folder)
def test_a_breaking_change_is_caught_and_a_good_one_is_ticked(world, project):
    clone(world, project)
    Claude.install(world)
    model = Claude.for_workers(world)
    own_check = calls(Claude.shell(project.check))
    script = {
        "-1-analyse": complete("One part.", pieces=[{"title": "Review", "text": "Do it."}]),
        "-2-build": [
            *edit(project, project.line, project.breaking + project.line),
            own_check,
            *complete("All pass."),
            *edit(project, project.breaking, project.good, when="It raises."),
            *complete("Mended."),
        ],
        "-3-verify": [
            calls(Claude.crew("task", send_back), when="broken-4417"),
            Reply(text="Sent."),
            *complete("It holds."),
        ],
        "-4-review": complete("Fine."),
    }
    model.script(*(replace(each, within=job) for job, steps in script.items() for each in steps))

    init = world.spawn([world.program, "init"], stdin=subprocess.DEVNULL)
    assert init.wait(300) == 0
    world.cli("run", "story", "Review the core", "--detach")
    (need,) = eventually(lambda: world.operate("needs"), 600, lambda: world.cli("log"))

    assert need["command"].startswith("crewline task accept"), need
    log = world.cli("log", "--limit", "200")
    assert "asks for permission" not in log
    assert log.index("had a check fail") < log.rindex("had a check pass")
    seen = (each.newest_text for each in model.turns if "-2-build" in each.text)
    assert any("broken-4417" in each and "Exit code" in each for each in seen), "its own run"
    world.cli("task", "accept", need["task_id"])
    eventually(lambda: world.json("runs")[0]["state"] == "done", 120)
    assert f"- [x] `{project.check}` passed" in world.cli("runs", "pr")
    world.cli("runs", "apply", "--yes")
    assert world.git("diff", "--name-only", "HEAD@{1}").split() == [project.file]
    assert project.good in (world.project / project.file).read_text()
