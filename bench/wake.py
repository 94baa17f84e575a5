"""From a send until the model's request that holds the message, on the real, pinned hosts.

Each side sends as its agents do: Crewline through a bridge, hcom with its command. The clock stops
when the scripted model has read the request. Times are in milliseconds.
"""

import contextlib
import json
import random
import threading
import time
from statistics import median

from bench import hcom
from bench.crewline import SETTINGS
from bench.figures import BODY, percentile
from bench.isolation import throwaway_world
from tests.support import claude
from tests.support.claude import Claude
from tests.support.codex import Codex
from tests.support.gemini import Gemini
from tests.support.mock_anthropic import MockAnthropic
from tests.support.model import Reply, calls
from tests.support.opencode import Opencode
from tests.support.terminal import Terminal
from tests.support.waiting import eventually

WARM_UP = 2


class Recipient:
    """A session that has had its first turn, and a way to send to it."""

    session = None

    def send(self, text):
        raise NotImplementedError

    def is_idle(self):
        raise NotImplementedError

    def sample(self, label):
        self.session.model.script(Reply(text=f"got {label}", when=label))
        return self._timed(label, lambda: self.send(f"{label} {BODY}"))

    def settle(self):
        """Let it finish drawing its last turn, and keep out of step with any polling."""
        eventually(self.is_idle)
        time.sleep(random.uniform(1, 1.25))

    def _timed(self, label, act):
        start = time.time()  # the clock of the model's requests
        act()
        request = self.session.model.wait_for(f"{label} {BODY}", since=start)
        self.session.terminal.wait_for(f"got {label}")
        self.settle()
        return (request.time - start) * 1000


class Ours(Recipient):
    def __init__(self, world, host):
        world.write_settings(SETTINGS)
        host.install(world)
        self._sender = world.bridge("ann", modern=True)
        self._watcher = world.client("watcher")
        self.session = host(world).ready()
        self.session.turn(calls(host.crew("status", name="bob")))

    def send(self, text):
        assert self._sender.call("send", to="bob", text=text).ok

    def is_idle(self):
        return any(peer.name == "bob" for peer in self._watcher.peers(state="idle"))


class OursBusy(Ours):
    """For a host that can't be woken. Its model calls a quick tool as soon as the mail is sent."""

    def sample(self, label):
        session, is_sent = self.session, threading.Event()
        step = calls(session.crew("peers"), gate=is_sent)
        session.model.script(step, Reply(text=f"got {label}", when=f"{label} {BODY}"))
        session.submit(f"before {label}")
        session.model.wait_for(f"before {label}")
        return self._timed(label, lambda: (self.send(f"{label} {BODY}"), is_sent.set()))


class ClaudeUnderHcom(Claude):
    """The same Claude Code, without Crewline, started by `hcom claude`."""

    def __init__(self, world, peer):
        self.configure(world)
        self.model = world.cleanup.enter_context(MockAnthropic())
        command = [peer.exe, "claude", "--permission-mode", "acceptEdits"]
        self.terminal = Terminal(world, command, claude.environment(self.model))


class Theirs(Recipient):
    def __init__(self, world, program):
        self._peer = peer = world.cleanup.enter_context(hcom.Hcom(program))
        # Its store stays its own, but its home and PATH are the world's, which has no stub.
        (world.bin / "hcom").symlink_to(program)
        world.env = peer.env = {**peer.env, **world.env}
        peer.join("ann")
        self.session = ClaudeUnderHcom(world, peer).ready()
        self.session.turn()
        self._name = self._entry()["name"]

    def send(self, text):
        assert self._peer.send(text, to=self._name).code == 0

    def is_idle(self):
        return self._entry()["status"] == "listening"

    def _entry(self):
        listed = json.loads(self._peer.run("list", "--json").out)
        (entry,) = (each for each in listed if each["name"] != "ann")
        return entry


def measure(n, *sides):
    """`n` times for each side, a class and its argument. They take turns, to share any load."""
    with contextlib.ExitStack() as stack:
        times = {}
        for kind, argument in sides:
            recipient = kind(stack.enter_context(throwaway_world()), argument)
            recipient.settle()
            times[recipient] = []
        for number in range(WARM_UP + n):
            for recipient, its_times in times.items():
                its_times.append(recipient.sample(f"mail-{number:04}"))
        return [each[WARM_UP:] for each in times.values()]


def rows(hcom_program, n):
    """Each is a measure, our figure, hcom's, and the most that their ratio may be."""
    ours, theirs = measure(n, (Ours, Claude), (Theirs, hcom_program))
    yield "Send to an idle Claude Code's request, p50 (ms)", median(ours), median(theirs), 1
    yield "The same, p90 (ms)", percentile(ours, 0.9), percentile(theirs, 0.9)
    for whose, side in (
        ("an idle Codex's request", (Ours, Codex)),
        ("an idle opencode's request", (Ours, Opencode)),
        (
            "a busy Gemini CLI's request, one tool call later (it can't be woken)",
            (OursBusy, Gemini),
        ),
    ):
        (times,) = measure(n, side)
        yield f"Send to {whose}, p50 (ms)", median(times), None
        yield "The same, p90 (ms)", percentile(times, 0.9), None
