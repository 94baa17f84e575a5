"""The errors of opencode's providers, through the real opencode, in a session and as a worker."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import formatdate
from zoneinfo import ZoneInfo

import pytest

from tests.support import opencode
from tests.support.mock_chat import MockChat
from tests.support.model import Reply, calls
from tests.support.opencode import Opencode
from tests.support.waiting import eventually
from tests.support.workers import Foreman

pytestmark = [pytest.mark.host, pytest.mark.timeout(600)]

HOUR = 3600
PROVIDER, MODEL = "mock/", "mock/plain"
RETRIES = 5
"""opencode makes so many, and obeys `retry-after-ms` between them."""


@dataclass(frozen=True)
class Row:
    kind: str | None
    status: int
    message: str
    fields: dict
    """The rest of the body's `error`."""
    scope: str = PROVIDER
    resets_at: float | Callable[[], float] | None = None
    retry_after: str | None = None
    """A long one, which opencode would wait out with its turn open."""
    told: str = ""
    """Where opencode puts words of its own in place of the message."""

    def replies(self):
        body = {"error": {"message": self.message, **self.fields}}
        if self.retry_after:
            return [
                Reply(status=self.status, error=body, headers={"retry-after": self.retry_after})
            ]
        quick = {"retry-after-ms": "1"}
        return [Reply(status=self.status, error=body, headers=quick, times=RETRIES + 1)]

    def check_reset(self, found):
        expected = self.resets_at() if callable(self.resets_at) else self.resets_at
        assert found == (expected and pytest.approx(expected, abs=90)), self


def after(seconds):
    return lambda: time.time() + seconds


def midnight_in_california():
    today = datetime.now(ZoneInfo("America/Los_Angeles"))
    return (today.replace(hour=0, minute=0, second=0) + timedelta(days=1)).timestamp()


def google(quota):
    violations = [{"quotaId": f"GenerateRequests{quota}PerProjectPerModel-FreeTier"}]
    return {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": [{"violations": violations}]}


def table():
    reset = int(time.time()) + 3 * HOUR
    in_china = datetime.fromtimestamp(reset, ZoneInfo("Asia/Shanghai")).strftime("%F %T")
    in_utc = time.strftime("%Y-%m-%d at %H:%M UTC", time.gmtime(reset))
    over_quota = "You exceeded your current quota, please check your plan and billing details."
    return [
        # OpenAI, and a ChatGPT plan
        Row(
            "throttle",
            429,
            "Rate limit reached for gpt-5 on tokens per min (TPM). Please try again in 1.2s.",
            {"type": "tokens", "code": "rate_limit_exceeded"},
        ),
        Row("limit", 429, over_quota, {"code": "insufficient_quota"}),
        Row(
            "limit",
            429,
            "The usage limit has been reached",
            {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset},
            resets_at=reset,
        ),
        Row("login", 401, "Incorrect API key provided.", {"code": "invalid_api_key"}),
        # Anthropic
        Row("throttle", 529, "Overloaded", {"type": "overloaded_error"}),
        Row(
            "limit",
            429,
            "This request would exceed your account's rate limit. Please try again later.",
            {"type": "rate_limit_error"},
            resets_at=reset,
            retry_after=formatdate(reset, usegmt=True),
        ),
        Row(
            "limit",
            400,
            "Your credit balance is too low to access the Anthropic API.",
            {"type": "invalid_request_error"},
        ),
        Row(
            "limit",
            400,
            "You have reached your specified API usage limits. "
            f"You will regain access on {in_utc}.",
            {"type": "invalid_request_error"},
            resets_at=reset,
        ),
        # Google
        Row("throttle", 429, f"{over_quota} Please retry in 12.5s.", google("PerMinute")),
        Row(
            "limit",
            429,
            f"{over_quota} Please retry in 41.7s.",
            google("PerDay"),
            scope=MODEL,
            resets_at=midnight_in_california,
        ),
        Row("login", 400, "API key not valid. Please pass a valid API key.", {"code": 400}),
        # opencode's own service
        Row(
            "limit",
            429,
            "Rate limit exceeded. Please try again later.",
            {"type": "FreeUsageLimitError"},
            scope=MODEL,
            resets_at=after(600),
            retry_after="600",
            told="Free usage exceeded",
        ),
        Row("limit", 401, "Insufficient balance.", {"type": "CreditsError"}),
        Row(None, 401, "Model plain not supported", {"type": "ModelError"}),
        # OpenRouter, Groq and Z.ai
        Row("limit", 402, "This request requires more credits.", {"code": 402}),
        Row(
            "limit",
            429,
            "Rate limit reached for model `plain` on tokens per day (TPD). "
            "Please try again in 7m12s.",
            {"type": "tokens", "code": "rate_limit_exceeded"},
            scope=MODEL,
            resets_at=after(432),
        ),
        Row(
            "limit",
            429,
            f"Usage limit reached for 5 hour. Your limit will reset at {in_china}",
            {"code": "1308"},
            resets_at=reset,
        ),
    ]


def play(model, task, row):
    """A good reply comes first, which lifts what the row before has left."""
    model.forget_script()
    model.script(calls(Opencode.crew("task", action="claim", id=task)), *row.replies())


def turn(model, session, prompt, its_model=MODEL, ends="idle"):
    session.prompt(prompt, its_model)
    model.wait_for(prompt)
    eventually(lambda: session.status == ends, 60)


def account(world, name="default"):
    (found,) = (each for each in world.operate("usage.list") if each["account"] == name)
    return found


def news(world):
    return [mail["text"] for mail in world.operate("inbox")["messages"]]


def check_consequences(world, watcher, task, row, name="default"):
    """Those that a session and a worker share."""
    is_limit = row.kind == "limit"
    watcher.wait_for_state("bob", "limited" if is_limit else "idle")
    assert watcher.peer("bob").tasks == ([] if is_limit else [task]), row
    usage = account(world, name)
    assert (usage["limited"], usage["login_failed"]) == (is_limit, row.kind == "login"), row
    assert usage["limited_models"] == ([row.scope] if is_limit else []), row
    assert (usage["used_percent"], usage["windows"]) == (None, []), "opencode reports no quota"
    row.check_reset(usage["resets_at"])
    if is_limit:
        eventually(lambda: task in [need["task_id"] for need in world.operate("needs")])


def test_each_refusal_in_a_session_of_a_second_account(world, watcher):
    second = {"XDG_CONFIG_HOME": str(world.home / "work")}
    Opencode.install(world)
    world.cli("setup", "opencode", "--yes", env=second)
    model = world.cleanup.enter_context(MockChat())
    gateway = opencode.provider(model) | {"models": {MODEL: {}}}
    providers = {"mock": opencode.provider(model), "gateway": gateway}
    both = {"enabled_providers": list(providers), "provider": providers}
    bob = opencode.Served(world, opencode.environment(model, both) | second)
    task = watcher.client.task("create", title="Discounts").id
    model.script(calls(Opencode.crew("status", name="bob")))
    bob.prompt("Begin.")
    watcher.wait_for_state("bob", "idle", 120)
    (name,) = {each["account"] for each in world.operate("usage.list")} - {"default"}

    for number, row in enumerate(table()):
        play(model, task, row)

        turn(model, bob, f"Try {number}.", ends="retry" if row.retry_after else "idle")

        check_consequences(world, watcher, task, row, name)
        told = "\n".join(news(world))
        assert ("bob was throttled by its provider" in told) == (row.kind == "throttle"), row
        assert ("Not logged in" in told) == (row.kind == "login"), row
        if row.kind == "login":
            assert f"Not logged in to opencode:{name}." in told
            assert f"It said: mock: {row.message}" in told
        assert not account(world)["limited"]
        if row.retry_after:
            bob.abort()
            eventually(lambda: bob.status == "idle")

    a_refusal_holds_for_its_own_provider_alone(world, watcher, model, bob, name)


def a_refusal_holds_for_its_own_provider_alone(world, watcher, model, bob, name):
    """The table has left `mock` at a limit. The other's model has that one's id within its own."""
    model.forget_script()
    for provider, its_model in (("mock", MODEL), ("gateway", f"gateway/{MODEL}")):
        model.script(Reply(status=401, text="Expired."))
        turn(model, bob, f"Log in to {provider}.", its_model)
        watcher.wait_for_state("bob", "idle")
        assert f"It said: {provider}: Expired." in "".join(news(world))

    for its_model, is_blocked in ((f"gateway/{MODEL}", True), (MODEL, False)):
        turn(model, bob, f"Answer as {its_model}.", its_model)
        watcher.wait_for_state("bob", "idle")
        usage = account(world, name)
        assert (usage["limited"], usage["login_failed"]) == (is_blocked, is_blocked)


def test_each_refusal_of_a_worker(world, watcher):
    Opencode.install(world)
    heard = opencode.tap(world)
    model, foreman = Opencode.for_workers(world), Foreman(world)
    task = watcher.client.task("create", title="Discounts").id
    model.script(calls(Opencode.crew("status", name="bob")))
    bob = foreman.wait_for(foreman.start("opencode", "Try 0."), "idle", 1, 120)
    assert bob.model == MODEL

    for number, row in enumerate(table(), 1):
        play(model, task, row)

        foreman.do("deliver", bob.id, text=f"Try {number}.")

        bob = foreman.wait_for(bob.id, "limited" if row.kind == "limit" else "idle", number + 1)
        check_consequences(world, watcher, task, row)
        assert (bob.setback and bob.setback.kind) == row.kind, row
        assert (row.told or row.message) in (bob.setback.notice if row.kind else bob.cause)
        row.check_reset(bob.resets_at)
        assert (bob.retry_at is not None) == (row.kind == "throttle"), row
        assert ("Not logged in to opencode." in "".join(news(world))) == (row.kind == "login"), row

    assert all(f"Try {each}." in model.turns[-1].text for each in range(number)), "none is dropped"
    an_interrupted_turn_cancels_its_open_request(world, model, foreman, bob, heard)


def an_interrupted_turn_cancels_its_open_request(world, model, foreman, bob, heard):
    model.forget_script()
    model.script(calls(Opencode.write(world.home / "outside.txt", "x\n")))
    foreman.do("deliver", bob.id, text="Reach out.")
    foreman.wait_for(bob.id, "waiting")

    foreman.do("interrupt", bob.id)

    assert foreman.wait_for(bob.id, "idle", bob.turns + 1).cause == "Its turn was interrupted."
    answers = eventually(lambda: [each["result"] for each in heard() if "result" in each])
    assert answers == [{"outcome": {"outcome": "cancelled"}}]
    assert not (world.home / "outside.txt").exists()
