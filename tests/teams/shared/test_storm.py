"""Three devices and two relay replicas on PostgreSQL, at work while all of them keep failing."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from crewline import Refusal
from tests.support.relay import Link, Postgres, Relay
from tests.support.sharing import board_of
from tests.support.waiting import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

MESSAGES, CLAIMS, BATCH = 10_000, 500, 10
FAULTS = ["relay", "hub", "link", "postgres", "relay", "hub", "link"] * 2
NAMES = ("desk", "laptop", "server")


class Storm:
    def __init__(self, stack, root, devices):
        self.postgres = stack.enter_context(Postgres())
        store = self.postgres.new_store()
        self.relays = [stack.enter_context(Relay(root / name, store)) for name in ("one", "two")]
        self.links = [stack.enter_context(Link(*self.relays, record=False)) for _ in NAMES]
        self.devices = devices.team([each.url for each in self.links], *NAMES)
        for device in self.devices:
            device.operate("settings.set", key="guard.enabled", value="false")
            device.operate("settings.set", key="task.lapse_seconds", value="3600")
        self.sinks = [each.client("sink") for each in self.devices]
        for device, other in itertools.permutations(self.devices, 2):
            device.sees(f"sink@{other.name}")
        self.tasks = [None] * CLAIMS
        self._start_line = threading.Barrier(len(NAMES), timeout=300)
        self._progress = threading.Condition()
        self._answers = 0

    def rage(self):
        """The faults are spread over the work, so each strikes while the rest are in mid-call."""
        stretch, turns = len(NAMES) * CLAIMS // (len(FAULTS) + 1), Counter()
        for number, fault in enumerate(FAULTS, 1):
            assert self._reached(number * stretch)
            turns[fault] += 1
            if fault == "relay":
                self.relays[turns[fault] % 2].restart()
            elif fault == "postgres":
                self.postgres.restart()
            elif fault == "hub":
                self.devices[turns[fault] % 3].kill_hub()
            else:
                link = self.links[turns[fault] % 3]
                for harm in (link.lose_answers, link.cut):
                    harm()
                    self._reached(self._answers + BATCH, 0.3)
                link.mend()

    def send(self, place):
        """To the other two in turn, in step with the claims. Returns what was confirmed."""
        sender, sent = self.devices[place].client("sender"), []
        for number in range(place, MESSAGES, len(NAMES)):
            assert self._reached(len(NAMES) * (number * CLAIMS // MESSAGES - BATCH))
            to = NAMES[(place + 1 + number // 3 % 2) % 3]
            sent.append((to, sender.send(f"sink@{to}", str(number)).id, str(number)))
        return sent

    def claim(self, place):
        """Every task, until there is a definite answer. Returns those that it was told it won."""
        claimant, won = self.devices[place].client("claimant"), []
        for first in range(0, CLAIMS, BATCH):
            for number in range(first + place, first + BATCH, len(NAMES)):
                self.tasks[number] = claimant.task("create", title=str(number), shared=True).id
            self._start_line.wait()
            for task in self.tasks[first : first + BATCH]:
                won += [task] * (eventually(partial(attempt, claimant, task), 120) == "won")
                self._advance(1)
        return won

    def run(self, work, *arguments):
        try:
            return work(*arguments)
        except BaseException:  # the others must not wait for it
            self._start_line.abort()
            self._advance(MESSAGES)
            raise

    def _advance(self, answers):
        with self._progress:
            self._answers += answers
            self._progress.notify_all()

    def _reached(self, mark, seconds=300):
        with self._progress:
            return self._progress.wait_for(lambda: self._answers >= mark, seconds)


def attempt(claimant, task):
    try:
        claimant.task("claim", task)
    except Refusal as refusal:
        if refusal.code in ("unconfirmed", "unknown"):  # no relay, or the task is still on its way
            return None
        if "held by claimant@" not in refusal.reason:
            raise
        return "lost"
    return "won"


def received(sink, count):
    by_sender = {}
    while page := sink.inbox(limit=200, wait_seconds=60 if count > 0 else 0).messages:
        for mail in page:
            if mail.source == "peer":
                by_sender.setdefault(mail.sender, []).append((mail.id, mail.text))
                count -= 1
    return by_sender


def holders(device):
    return {key: task["holder"] for key, task in board_of(device).items()}


@pytest.fixture
def storm(world, devices):
    with ExitStack() as stack:
        yield Storm(stack, world.root, devices)


def test_no_message_is_lost_or_doubled_no_task_has_two_winners_and_the_boards_end_equal(storm):
    with ThreadPoolExecutor(7) as pool:
        faults = pool.submit(storm.run, storm.rage)
        sending = [pool.submit(storm.run, storm.send, each) for each in range(3)]
        claiming = [pool.submit(storm.run, storm.claim, each) for each in range(3)]
    assert [each.exception() for each in (faults, *sending, *claiming)] == [None] * 7
    won, sent = (
        {name: each.result() for name, each in zip(NAMES, futures, strict=True)}
        for futures in (claiming, sending)
    )

    assert sorted(itertools.chain(*won.values())) == sorted(storm.tasks)
    assert all(won.values())
    winners = {task: f"claimant@{name}" for name in NAMES for task in won[name]}
    eventually(lambda: all(holders(each) == winners for each in storm.devices))
    first, *others = map(board_of, storm.devices)
    assert others == [first] * 2

    assert sum(map(len, sent.values())) == MESSAGES
    for name, sink in zip(NAMES, storm.sinks, strict=True):
        expected = {
            f"sender@{other}": [(mail_id, text) for to, mail_id, text in sent[other] if to == name]
            for other in NAMES
            if other != name
        }
        assert received(sink, sum(map(len, expected.values()))) == expected
    for device in storm.devices:
        assert "Traceback" not in (device.state / "hub.log").read_text()
