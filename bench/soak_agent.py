"""One agent of the soak: a real bridge that makes random calls, and what came of them."""

import random
import re
import threading
import time

from tests.support.crew import task_id
from tests.support.waiting import eventually

TEXT = re.compile(r"soak:(\d+):(\d+):")
"""A message's sender and its number among that sender's."""
_WEIGHTS = {"send": 60, "read": 26, "lease": 8, "describe": 4, "work": 1, "crash": 1}
_EXPECTED = ("unconfirmed:", "conflict:")


class Agent:
    def __init__(self, world, number, crew_size):
        self.number, self.name = number, f"agent{number}"
        self.calls = self.crashes = 0
        self.sent = []
        """The recipient and number of each confirmed message."""
        self.seen = []
        """The sender and number of each message that it was shown."""
        self.created, self.completed, self.surprises = [], [], []
        self._world, self._crew_size = world, crew_size
        self._random = random.Random(number)
        self._count = 0
        self.turn = threading.Lock()
        """Held during each action, and by an accident that must come between two."""
        self._bridge = eventually(self._connect)

    def run(self, is_over, mean_pause):
        while not is_over.wait(self._random.expovariate(1 / mean_pause)):
            (action,) = self._random.choices(list(_WEIGHTS), _WEIGHTS.values())
            with self.turn:
                getattr(self, action)()

    def send(self):
        recipient, arguments = self._letter()
        if self._call("send", **arguments):
            self.sent.append((recipient, self._count))

    def read(self):
        """Returns whether there was any."""
        found = TEXT.findall(self._call("inbox"))
        self.seen += [(int(sender), int(number)) for sender, number in found]
        return bool(found)

    def lease(self):
        if self._call("lease", resources=[f"src/part{self._random.randrange(10)}/"]):
            self._call("lease", action="release")

    def describe(self):
        self._call("status", summary=f"Step {self.calls}")

    def work(self):
        if created := self._call("task", action="create", title=f"Work of {self.name}"):
            self.created.append(task := task_id(created))
            if all(self._call("task", action=each, id=task) for each in ("claim", "complete")):
                self.completed.append(task)

    def crash(self):
        """Its bridge is killed in the middle of a call, and a new one takes its name."""
        if self._random.random() < 0.5:
            self._bridge.begin_call("inbox")
        else:
            self._bridge.begin_call("send", **self._letter()[1])
        time.sleep(self._random.uniform(0, 0.003))
        _end(self._bridge)
        self.crashes += 1
        self._bridge = eventually(self._connect, 60)

    def _connect(self):
        bridge = self._world.bridge(self.name, handshake=False)
        if "result" in bridge.handshake():
            return bridge
        _end(bridge)  # the hub has yet to notice that the name is free
        return None

    def _letter(self):
        self._count += 1
        recipient = (self.number + self._random.randrange(1, self._crew_size)) % self._crew_size
        text = f"soak:{self.number}:{self._count}:{'x' * self._random.randrange(400)}"
        return recipient, {"to": f"agent{recipient}", "text": text}

    def _call(self, tool, **arguments):
        """The result, or nothing if it was refused."""
        self.calls += 1
        result = self._bridge.call(tool, **arguments)
        if result.is_error and not result.text.startswith(_EXPECTED):
            self.surprises.append(f"{self.name} {tool}: {result.text}")
        return "" if result.is_error else result.text


def _end(bridge):
    with bridge.process:
        bridge.process.kill()
