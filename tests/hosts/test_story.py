"""The built-in `story` on a real repository and its real tests, with Claude Code and Codex."""

import re
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from crewline.workers.tree import SUPERVISOR
from tests.support.claude import Claude
from tests.support.codex import Codex
from tests.support.model import Reply, ToolUse, calls
from tests.support.waiting import eventually
from tests.support.world import CREWLINE

pytestmark = [pytest.mark.host, pytest.mark.timeout(400)]

CHECK = "python -m unittest"
TESTS = """import unittest


class Cart(unittest.TestCase):
    def test_discount(self):
        from src.discount import discount
        self.assertEqual(discount(1000), 900)

    def test_tax(self):
        from src.tax import tax
        self.assertEqual(tax(1000), 200)

    def test_shipping(self):
        from src.shipping import shipping
        self.assertEqual(shipping(1000), 0)
"""
FILES = {
    "test_cart.py": TESTS,
    ".gitignore": "__pycache__/\n",
    ".crewline/personas/product.yml": "prompt: Plan.\nhost: claude",
    ".crewline/personas/dev.yml": "prompt: Build.\nhost: codex\ntiers: {easy: {host: claude}}",
    ".crewline/personas/qa.yml": "prompt: Test.\nhost: claude",
    ".crewline/personas/reviewer.yml": "prompt: Go.\ntiers: {normal: [host: codex, host: claude]}",
}
PIECES = [
    {"title": "Discount", "text": "Ten percent off.", "tier": "easy"},
    {"title": "Tax", "text": "A fifth."},
    {"title": "Shipping", "text": "It is free."},
]
ANALYSE, DISCOUNT, TAX, SHIPPING, VERIFY, REVIEW = [
    "-1-analyse",
    "-2-build",
    "-3-build",
    "-4-build",
    "-5-verify",
    "-6-review",
]
"""Only a job's own conversations name its worktree."""


class Story:
    def __init__(self, world):
        self.world = world
        for path, text in FILES.items():
            (world.project / path).parent.mkdir(parents=True, exist_ok=True)
            (world.project / path).write_text(text)
        world.git("add", ".")
        world.git("commit", "-m", "Say what the cart must do")
        (world.bin / "python").symlink_to(sys.executable)
        world.write_settings("handoff.threshold = 50000")
        self.models = {}
        for host in (Claude, Codex):
            host.install(world)
            self.models[host] = host.for_workers(world)
        self.all_are_building = threading.Event()
        world.cleanup.callback(self.all_are_building.set)

    def script(self, host, job, *replies):
        self.models[host].script(*(replace(each, within=job) for each in replies))

    def requests(self, job):
        return [each for model in self.models.values() for each in model.turns if job in each.text]

    def wait(self, look):
        return eventually(look, 180, lambda: self.output.read_text() + self.world.cli("log"))

    def begin(self):
        """The operator's terminal, which follows the run."""
        self.output = self.world.root / "output"
        command = [CREWLINE, "run", "story", "Price the cart", "--check", CHECK]
        with self.output.open("w") as file:
            self.terminal = self.world.spawn(command, stdout=file, stderr=subprocess.STDOUT)

    def host_process(self, job):
        supervisors = self.world.running(SUPERVISOR)
        return next(
            host for each in supervisors for host in each.children() if host.cwd().endswith(job)
        )

    def sign_off(self):
        world = self.world
        accept = self.wait(
            lambda: re.search(r"crewline task accept (\S+)", self.output.read_text())
        )
        assert not (world.project / "src/tax.py").exists()
        world.cli("task", "accept", accept[1])
        assert self.terminal.wait(60) == 0
        return world.json("runs", "show")


def write(host, name, formula, **options):
    path, text = f"src/{name}.py", f"def {name}(cents):\n    return {formula}\n"
    if host is Codex:
        return calls(Codex.write(path, text), **options)

    def arguments(request):
        folder = re.search(r"/[\w/.-]+/run-\w+-\d-build", request.text)[0]
        return {"file_path": f"{folder}/{path}", "content": text}

    return calls(ToolUse("Write", arguments), **options)


def complete(host, text, **arguments):
    return calls(host.crew("task", action="complete", text=text, **arguments)), Reply(text="Over.")


def send_back(request):
    task = re.search(r"send_back\W+id\W+(t-\w+)", request.text)[1]
    return {
        "action": "send_back",
        "id": task,
        "text": "The rate is wrong.",
        "files": ["src/tax.py"],
    }


def test_a_story_goes_in_and_a_checked_branch_comes_out(world):
    """The hub is killed, one worker fills its context, one crashes and one hits a usage limit."""
    story = Story(world)
    gate, never = {"gate": story.all_are_building}, threading.Event()
    world.cleanup.callback(never.set)
    story.script(
        Claude, ANALYSE, *complete(Claude, "Three parts.", pieces=PIECES, criteria=["It is fast"])
    )
    story.script(Claude, DISCOUNT, write(Claude, "discount", "cents * 9 // 10", **gate))
    story.script(
        Codex, TAX, write(Codex, "tax", "cents // 4", **gate), *complete(Codex, "All pass.")
    )
    story.script(Codex, SHIPPING, write(Codex, "shipping", "0", **gate))
    story.script(Claude, DISCOUNT, calls(Claude.shell("ls"), input_tokens=60_000))
    story.script(Codex, SHIPPING, Reply(gate=never))
    story.script(Codex, REVIEW, Reply(limited_until=int(time.time()) + 7200))
    story.script(Claude, DISCOUNT, *complete(Claude, "Discount is in."))
    story.script(Codex, SHIPPING, *complete(Codex, "Shipping is in."))
    story.script(
        Claude,
        VERIFY,
        calls(Claude.crew("task", send_back), when="250 != 200"),
        Reply(text="Sent."),
    )
    story.script(
        Codex,
        TAX,
        write(Codex, "tax", "cents // 5", when="The rate is wrong."),
        *complete(Codex, "Mended."),
    )
    story.script(Claude, VERIFY, *complete(Claude, "It holds."))
    story.script(Claude, REVIEW, *complete(Claude, "- [x] Flawless"))

    story.begin()
    story.wait(lambda: all(map(story.requests, (DISCOUNT, TAX, SHIPPING))))
    world.kill_hub()
    story.all_are_building.set()
    story.wait(lambda: len(story.requests(SHIPPING)) == 2)
    story.host_process(SHIPPING).kill()
    run = story.sign_off()

    assert re.search(
        rf"verify working .*`{CHECK}` failed(?s:.*)`{CHECK}` passed", story.output.read_text()
    )
    heard = [
        job
        for job in (DISCOUNT, TAX, SHIPPING)
        if any("The rate is wrong." in each.text for each in story.requests(job))
    ]
    assert heard == [TAX]
    (author,) = {job["agent"] for job in run["jobs"] if job["piece"] == "Tax"}
    trailers = "--format=%(trailers:key=Crewline-Agent,valueonly)"
    assert world.git("log", trailers, run["branch"], "--", "src/tax.py").split() == [author] * 2
    text = world.cli("runs", "pr")
    head = world.git("rev-parse", run["branch"])[:12]
    prose = "".join(text.split("```")[::2]).splitlines()
    assert [line for line in prose if line.startswith("- [")] == [
        f"- [x] `{CHECK}` passed on {head}",
        "- [ ] It is fast",
    ]
    assert run["spent"]["unpriced_tokens"] > 0 < run["spent"]["dollars"]
    assert any("This is a fresh session" in each.text for each in story.requests(DISCOUNT))
    assert "src/shipping.py: added" in story.requests(SHIPPING)[2].text
    assert len(world.json("briefs")) == 3
    assert run["spent"]["tokens"] > 60_000
    eventually(lambda: world.processes() == [world.hub()], 10, world.processes)

    assert "src/tax.py" in world.cli("runs", "apply", "--yes")
    subprocess.run(CHECK.split(), cwd=world.project, env=world.env, check=True)
    assert world.git("status", "--short") == ""
