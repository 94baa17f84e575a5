"""What Codex's providers really send, on its real binary: errors, quota, and strict orders."""

import threading
import time
from dataclasses import dataclass

import pytest

from crewline.hub.mail.waking import RING
from tests.support.codex import Codex
from tests.support.mock_responses import failed_stream, quota_headers
from tests.support.model import Reply, calls
from tests.support.waiting import eventually
from tests.support.workers import Foreman

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

MODEL, SPARK = "gpt-6.3-astra", "gpt-5.3-codex-spark"
TOKENS_A_MINUTE = {
    "type": "tokens",
    "code": "rate_limit_exceeded",
    "message": "Rate limit reached on tokens per min (TPM): Limit 30000, Used 22999, "
    "Requested 12528. Please try again in 1.054s.",
}


@dataclass
class Row:
    kind: str
    reply: Reply
    resets_at: int | None = None
    model: str = ""
    said: str = ""


def refusal(status, headers=None, **error):
    return Reply(status=status, error={"error": error}, headers=headers or {})


def spark_headers(percent, reset):
    window = quota_headers(percent, 300, reset, limit="codex-spark")
    return {**window, "x-codex-spark-limit-name": "GPT-5.3-Codex-Spark"}


def table():
    soon = (int(time.time()) // 60 + 120) * 60  # a notice gives no seconds
    later = soon + 3 * 86400

    def limit(reset=None, headers=None):
        return refusal(429, headers, type="usage_limit_reached", plan_type="plus", resets_at=reset)

    week = quota_headers(100, 300, soon + 7) | quota_headers(100, 10080, later + 7, "secondary")
    spark = spark_headers(100, soon + 9) | {"x-codex-active-limit": "codex_spark"}
    depleted = {"x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted"}
    no_quota = refusal(429, type="insufficient_quota", code="insufficient_quota")
    return {
        "tokens a minute": Row("throttle", refusal(429, **TOKENS_A_MINUTE)),
        "the same in a stream": Row("throttle", failed_stream(**TOKENS_A_MINUTE)),
        "an overload": Row("throttle", refusal(503, code="server_is_overloaded")),
        "a gateway's overload": Row("throttle", Reply(status=503, error="no healthy upstream")),
        "high demand": Row("throttle", refusal(500, type="server_error")),
        "two full windows": Row("limit", limit(later + 7, week), later + 7),
        "no quota, after a limit with a reset": Row("limit", no_quota),
        "a reset in the body alone": Row("limit", limit(soon), soon),
        "the same on another day": Row("limit", limit(later), later),
        "one model's limit": Row("limit", limit(soon + 9, spark), soon + 9, SPARK),
        "a wrong key": Row("login", refusal(401, message="Incorrect API key"), said="Incorrect"),
        "a workspace with no credit": Row("limit", limit(None, depleted)),
        "a project's spend limit": Row("limit", refusal(429, code="project_spend_limit_exceeded")),
        "DeepSeek with no credit": Row("limit", refusal(402, message="Insufficient Balance")),
        "a plain error": Row("plain", refusal(403, message="Not in your country"), said="country"),
    }


class InTerminal:
    def __init__(self, world):
        self.session = Codex(world).ready()

    def prompt(self, text):
        self.session.submit(text)

    def check(self, row):
        self.session.terminal.wait_until(lambda screen: "esc to interrupt" not in screen)


class AsWorker:
    def __init__(self, world):
        Codex.for_workers(world)
        self.foreman, self.id, self.turns = Foreman(world), None, 0

    def prompt(self, text):
        self.turns += 1
        if self.id:
            self.foreman.do("deliver", self.id, text=text)
        else:
            self.id = self.foreman.start("codex", text)

    def check(self, row):
        state = "limited" if row.kind == "limit" else "idle"
        worker = self.foreman.wait_for(self.id, state, self.turns)
        assert (worker.order.account, worker.model) == ("work", MODEL)
        assert (worker.setback.kind if worker.setback else "plain") == row.kind
        assert (worker.resets_at, bool(worker.retry_at)) == (row.resets_at, row.kind == "throttle")
        assert row.said in worker.cause
        assert ("throttled" in worker.cause) == (row.kind == "throttle")


class Bob:
    """An agent on the account `work`, whose provider is as strict as DeepSeek."""

    def __init__(self, world, watcher, place):
        world.env["CODEX_HOME"] = str(world.home / ".codex-work")
        Codex.install(world)
        with Codex.editing_config(world) as config:
            config["model_providers"]["mock"]["stream_max_retries"] = 0
        self.world, self.watcher, self.model = world, watcher, world.codex_model
        self.model.rejects_with = 400
        self.place, self.prompts, self.told = place(world), [], []

    def begin(self, *replies):
        self.prompts.append(prompt := f"prompt-{len(self.prompts)}.")
        self.model.script(*replies)
        self.place.prompt(prompt)
        return self.model.wait_for(prompt)

    def turn(self, *replies, row=None):
        row, requests = row or Row("plain", Reply()), len(self.model.turns)
        self.begin(*replies)
        eventually(lambda: len(self.model.turns) >= requests + len(replies))
        self.watcher.wait_for_state("bob", "limited" if row.kind == "limit" else "idle")
        self.place.check(row)

    def usage(self):
        (row,) = (each for each in self.world.operate("usage.list") if each["host"] == "codex")
        assert row["account"] == "work"
        return row

    def notices(self):
        self.told += [each["text"] for each in self.world.operate("inbox")["messages"]]
        return "\n".join(self.told)

    def is_told(self, text):
        eventually(lambda: text in self.notices(), describe=lambda: f"{text}: {self.told}")


@pytest.mark.parametrize("place", [InTerminal, AsWorker])
def test_what_a_provider_sends(world, watcher, place):
    bob = Bob(world, watcher, place)
    bob.turn(calls(Codex.crew("status", name="bob")), Reply())

    # Starting it takes seconds, so these share one process.
    its_quota_is_what_the_headers_say(bob)
    mail_and_warnings_come_after_the_output_of_a_call(watcher, bob)
    it_is_woken_by_prompt(watcher, bob)
    task = watcher.client.task("create", title="Discounts").id
    for name, row in table().items():
        print(name)
        it_meets_an_error(watcher, bob, task, row)
    assert all(each in bob.model.turns[-1].user_text for each in bob.prompts), "none is lost"


def its_quota_is_what_the_headers_say(bob):
    def windows():
        return [tuple(each.values()) for each in bob.usage()["windows"]]

    soon, later = int(time.time()) + 3600, int(time.time()) + 86400
    assert bob.usage()["used_percent"] is None
    both = quota_headers(12.5, 300, soon) | quota_headers(91, 10080, later, "secondary")

    bob.turn(Reply(headers=both))
    bob.turn(Reply(headers=spark_headers(40, soon)))

    expected = [
        ("7 days", 91, later, ""),
        (f"5 hours of {SPARK}", 40, soon, SPARK),
        ("5 hours", 13, soon, ""),
    ]
    eventually(lambda: windows() == expected, describe=windows)
    usage = bob.usage()
    assert (usage["used_percent"], usage["resets_at"], usage["limited"]) == (91, later, False)
    assert bob.notices().count("codex:work has used 91% of its quota for 7 days") == 1


def mail_and_warnings_come_after_the_output_of_a_call(watcher, bob):
    is_sent, requests = threading.Event(), len(bob.model.turns)
    watcher.client.lease("acquire", "src/")
    writing = Codex.shell("echo mine > src/a.py")
    bob.begin(calls(writing, gate=is_sent), calls(Codex.shell("git stash list; git clean -fd")))

    sent = watcher.client.send("bob", "Use tabs.")
    is_sent.set()

    eventually(lambda: len(bob.model.turns) == requests + 3)
    watcher.wait_for_state("bob", "idle")
    bob.place.check(Row("plain", Reply()))
    _, written, swept = bob.model.turns[requests:]
    assert not swept.has_message_before_an_output
    assert "Use tabs." in written.newest_text
    assert "src/a.py" in written.newest_text
    assert "watcher" in swept.newest_text
    assert swept.text.count("Use tabs.") == 1
    assert watcher.state_of(sent.id) == "read"


def it_is_woken_by_prompt(watcher, bob):
    sent = watcher.client.send("bob", "Use spaces.")

    request = bob.model.wait_for("Use spaces.")
    assert request.user_text.endswith(RING)
    assert not request.has_output_without_call
    eventually(lambda: watcher.state_of(sent.id) == "read")
    watcher.wait_for_state("bob", "idle")
    if isinstance(bob.place, AsWorker):
        bob.place.turns += 1


def it_meets_an_error(watcher, bob, task, row):
    """The reply before it lifts what the row before has left."""
    bob.notices()
    bob.told.clear()

    bob.turn(calls(Codex.crew("task", action="claim", id=task)), row.reply, row=row)

    is_limit, usage = row.kind == "limit", bob.usage()
    assert watcher.client.tasks(task)[0].state == ("queued" if is_limit else "active")
    assert (usage["limited"], usage["login_failed"]) == (is_limit, row.kind == "login")
    assert usage["limited_models"] == ([row.model] if row.model else [])
    if is_limit:
        assert usage["resets_at"] == row.resets_at
        bob.is_told("usage limit")
    elif row.kind == "login":
        bob.is_told("Not logged in to codex:work")
        assert row.said in bob.notices()
    elif row.kind == "throttle" and isinstance(bob.place, InTerminal):
        bob.is_told("bob was throttled by its provider. It keeps its work, and is rung again")
    else:
        assert bob.notices() == ""
