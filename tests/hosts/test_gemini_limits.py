"""Google's errors on the real Gemini CLI, in a session and as a worker."""

import json
import time
from dataclasses import dataclass

import pytest

from crewline.hosts.gemini import debug_log
from crewline.hosts.host import Capability
from tests.support.gemini import MODEL, Gemini
from tests.support.mock_gemini import DAILY_QUOTA, detail, refusal
from tests.support.model import Reply, calls
from tests.support.waiting import eventually
from tests.support.workers import Foreman

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

LITE = "gemini-3.5-flash-lite"
OVER_QUOTA = (
    "You exceeded your current quota, please check your plan and billing details.\n"
    "* Quota exceeded for metric: generativelanguage.googleapis.com/generate_content_requests, "
    f"limit: {{}}, model: {MODEL}\nPlease retry in 54.07s."
)
A_MINUTE = detail("RetryInfo", retryDelay="54s")
PER_MINUTE = detail("QuotaFailure", violations=[{"quotaId": "GenerateRequestsPerMinutePerProject"}])


def code_assist(reason):
    """What the service behind a Google login adds."""
    return detail("ErrorInfo", reason=reason, domain="cloudcode-pa.googleapis.com")


@dataclass(frozen=True)
class Row:
    kind: str | None
    told: str
    reply: Reply
    scope: str = ""
    wait: float | None = None

    @property
    def opens_dialog(self):
        return self.reply.status in (429, 503)

    def check_time(self, moment, asked_at):
        if self.wait is None:
            assert moment is None, self
        else:
            assert asked_at <= moment - self.wait <= time.time(), self


THROTTLE = refusal(429, OVER_QUOTA.format(10), PER_MINUTE, A_MINUTE)
DAILY_LIMIT = refusal(429, OVER_QUOTA.format(250), DAILY_QUOTA, A_MINUTE)
TABLE = (
    Row("throttle", "limit: 10", THROTTLE, wait=54.07),
    Row("limit", "daily quota", DAILY_LIMIT, scope=MODEL),
    Row("throttle", "overloaded", refusal(503, "The model is overloaded. Please try again later.")),
    Row("limit", "limit: 0", refusal(429, OVER_QUOTA.format(0), PER_MINUTE, A_MINUTE), scope=MODEL),
    Row(
        "throttle",
        "No capacity",
        refusal(
            429,
            f"No capacity available for model {MODEL} on the server",
            code_assist("MODEL_CAPACITY_EXHAUSTED"),
        ),
    ),
    Row(
        "limit",
        "2h54m12s",
        refusal(
            429,
            "You have exhausted your capacity on this model. Your quota will reset after 2h54m12s.",
            code_assist("QUOTA_EXHAUSTED"),
            detail("RetryInfo", retryDelay="10452.4s"),
        ),
        scope=MODEL,
        wait=10_452,
    ),
    Row(
        "login",
        "API key not valid. Please pass a valid API key.",
        refusal(
            400,
            "API key not valid. Please pass a valid API key.",
            detail("ErrorInfo", reason="API_KEY_INVALID"),
        ),
    ),
    Row("throttle", "Resource exhausted", refusal(429, "Resource exhausted. Try again later.")),
    Row("limit", "spending cap", refusal(429, "Your project has exceeded its spending cap.")),
    Row(
        "login",
        "Request had invalid authentication credentials.",
        refusal(401, "Request had invalid authentication credentials."),
    ),
    Row("limit", "depleted", refusal(429, "Your prepayment credits are depleted.")),
    Row(None, "invalid argument", refusal(400, "Request contains an invalid argument.")),
)


def configure(world, **sections):
    """It gives up after one attempt. A session does so only if it is to show every error."""
    Gemini.configure(world)
    file = world.home / ".gemini/settings.json"
    settings = json.loads(file.read_text())
    settings["general"]["maxAttempts"] = 1
    settings["ui"]["errorVerbosity"] = "full"
    file.write_text(json.dumps(settings | sections))


def workers(world, chosen=MODEL, **sections):
    configure(world, **sections)
    Gemini.install(world)
    return Gemini.for_workers(world, chosen), Foreman(world)


def claim(task):
    """A good reply, which lifts what the row before has left."""
    return calls(Gemini.crew("task", action="claim", id=task), text="I take it.")


def news(world):
    return "\n".join(mail["text"] for mail in world.operate("inbox")["messages"])


def check_consequences(world, watcher, task, row, asked_at):
    is_limit = row.kind == "limit"
    watcher.wait_for_state("bob", "limited" if is_limit else "idle")
    assert watcher.peer("bob").tasks == ([] if is_limit else [task]), row
    (usage,) = world.operate("usage.list")
    assert (usage["limited"], usage["login_failed"]) == (is_limit, row.kind == "login"), row
    assert usage["limited_models"] == ([row.scope] if row.scope else []), row
    assert Capability.QUOTA in Gemini.profile.lacks
    assert (usage["used_percent"], usage["windows"]) == (None, [])
    if is_limit:
        row.check_time(usage["resets_at"], asked_at)
    if is_limit and (row.wait or row.reply is DAILY_LIMIT):  # with no time, a brief takes seconds
        eventually(lambda: task in [need["task_id"] for need in world.operate("needs")])
    told = news(world)
    assert ("Not logged in to gemini" in told) == (row.kind == "login"), row
    assert row.kind != "login" or f"It said: {row.told}" in told
    return told


def test_each_error_in_a_session_of_a_second_account(world, watcher):
    configure(world)
    (world.home / "work").mkdir()
    (world.home / ".gemini").rename(world.home / "work/.gemini")
    world.env["GEMINI_CLI_HOME"] = str(world.home / "work")  # the hub is running, without it
    world.cli("setup", "gemini", "--yes")
    bob = Gemini(world).ready()
    bob.turn(calls(bob.crew("status", name="bob")))
    watcher.wait_for_state("bob", "idle")
    task = watcher.client.task("create", title="Discounts").id

    for number, row in enumerate(TABLE):
        asked_at, asked = time.time(), len(bob.model.turns)
        bob.model.script(claim(task), row.reply)

        bob.submit(f"Try {number}.")

        eventually(lambda asked=asked: len(bob.model.turns) == asked + 2, 90)
        if row.opens_dialog:
            bob.terminal.wait_for("2. Stop")
            assert watcher.peer("bob").state == "working", "the dialog fires no hook"
            bob.stop_trying()
        told = check_consequences(world, watcher, task, row, asked_at)
        throttled = "bob was throttled by its provider. It keeps its work, and goes on when you"
        assert (throttled in told) == (row.kind == "throttle"), row

    (usage,) = world.operate("usage.list")
    assert usage["folder"] == str(world.home / "work/.gemini")


def test_each_error_of_a_worker(world, watcher):
    model, foreman = workers(world)
    task = watcher.client.task("create", title="Discounts").id
    bob = it_loses_no_prompt(model, foreman)

    for number, row in enumerate(TABLE):
        asked_at = time.time()
        model.script(claim(task), row.reply)

        foreman.do("deliver", bob.id, text=f"Try {number}.")

        bob = foreman.wait_for(bob.id, "limited" if row.kind == "limit" else "idle", bob.turns + 1)
        check_consequences(world, watcher, task, row, asked_at)
        assert (bob.setback and bob.setback.kind) == row.kind, row
        assert row.told in (bob.setback.notice if row.kind else bob.cause)
        row.check_time(bob.setback and bob.setback.resets_at, asked_at)
        assert (bob.retry_at is not None) == (row.kind == "throttle"), row

    prompts = [line for line in model.turns[-1].text.splitlines() if line.startswith("Try ")]
    assert prompts == [f"Try {number}." for number in range(len(TABLE))], "each is kept, once"
    assert all(f"/{MODEL}:" in each.path for each in model.turns)
    assert bob.model == MODEL


def it_loses_no_prompt(model, foreman):
    """The host drops one whose first request has failed. A retry is the same prompt again."""
    model.script(THROTTLE, DAILY_LIMIT, calls(Gemini.crew("status", name="bob")))
    bob = foreman.wait_for(foreman.start("gemini", "Add discounts."), "idle", 1, 120)
    assert bob.model == MODEL

    foreman.do("deliver", bob.id, text="Add discounts.")
    foreman.wait_for(bob.id, "limited", 2)
    foreman.do("deliver", bob.id, text="Round down.")

    bob = foreman.wait_for(bob.id, "idle", 3)
    for words in ("Add discounts.", "Round down.", "Crewline: you are "):
        assert model.turns[-1].text.count(words) == 1
    return bob


def test_a_long_debug_log_is_cut_and_keeps_its_error(tmp_path):
    error = "[0] [ERROR] Error when talking to Gemini API See x.json QuotaError: {}\n    at y\n"
    quoted = json.dumps(error.format("A file's words."))
    log = tmp_path / debug_log.NAME
    log.write_text(f"{'x' * debug_log.MAX_BYTES}\n{error.format('Wait.')}[0] [DEBUG] {quoted}\n")

    debug_log.shorten(log)

    assert log.stat().st_size < 100_000
    assert debug_log.last_error(log) == "Wait."


def test_a_worker_on_flash_lite_is_kept_from_falling_back(world, watcher):
    model, foreman = workers(world, "flash-lite")
    model.script(calls(Gemini.crew("status", name="bob")), DAILY_LIMIT)

    bob = foreman.wait_for(foreman.start("gemini", "Work."), "limited", 1, 120)

    assert "kept from changing to another model" in bob.setback.notice
    assert watcher.peer("bob").state == "limited"
    assert world.operate("usage.list")[0]["limited_models"]
    foreman.do("deliver", bob.id, text="It has been reset.")
    assert foreman.wait_for(bob.id, "idle", 2).model == LITE
    assert [f"/{LITE}:" in each.path for each in model.turns] == [True] * 3
    assert not world.operate("usage.list")[0]["limited"]


def test_a_worker_does_not_start_on_a_preview_that_its_account_lacks(world):
    """Behind a gateway it has none, and would ask for gemini-2.5-pro."""
    model, foreman = workers(world, "gemini-3.1-pro-preview", security={})

    bob = foreman.start("gemini", "Work.")

    assert "This account has no access to " in foreman.wait_for(bob, "ended", 0, 90).cause
    assert model.turns == []
