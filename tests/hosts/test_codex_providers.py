"""A Codex worker runs on the account, provider and model that the operator chose, or not at all."""

import pytest
import tomlkit

from crewline.hosts.codex.providers import Provider
from tests.support.codex import Codex
from tests.support.mock_responses import MockResponses
from tests.support.model import calls
from tests.support.waiting import eventually
from tests.support.workers import Foreman

CHOSEN = "gpt-6.2-sol"
CONFIG = """
model_provider = "usual"
[model_providers.usual]
name = "OpenAI"
[model_providers.other]
name = "Other"
"""


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("usual", ["-c", "model=x", "-p", "same", "-p", "missing"], Provider("", True)),
        ("other", ["-c", "model_provider=other"], Provider("other::", False)),
        ("other", ["-p", "moved", "-c", "model_providers.usual.a=1"], Provider("other::", False)),
        ("ollama", ["--oss"], Provider("ollama::", False)),
        ("openai", [], Provider("openai::", True)),
        ("openai", ["--config=openai_base_url=x"], Provider("openai+overridden::", False)),
        ("usual", ["--profile", "moved"], Provider("usual+overridden::", False)),
        ("usual", ['-cmodel_providers."usual".base_url=x'], Provider("usual+overridden::", False)),
        ("usual", ["-c", "model_providers={}"], Provider("usual+overridden::", False)),
    ],
)
def test_a_provider_is_named_unless_a_worker_would_get_it_anyway(
    tmp_path, name, arguments, expected
):
    (tmp_path / "config.toml").write_text(CONFIG)
    (tmp_path / "same.config.toml").write_text(CONFIG)
    (tmp_path / "moved.config.toml").write_text('model_providers.usual.base_url = "x"')

    assert Provider.of(name, str(tmp_path), arguments) == expected


def test_a_gateway_in_place_of_openai_is_not_taken_for_it(tmp_path):
    assert Provider.of("openai", str(tmp_path), []) == Provider("", True)
    (tmp_path / "config.toml").write_text('openai_base_url = "http://127.0.0.1:9"')
    assert Provider.of("openai", str(tmp_path), []) == Provider("", False)


@pytest.mark.host
@pytest.mark.timeout(300)
def test_what_a_terminal_has_chosen_holds_for_its_workers(world, watcher):
    Codex.install(world)
    usual, other = Codex.for_workers(world), world.cleanup.enter_context(MockResponses())
    with Codex.editing_config(world) as config:
        providers = config["model_providers"]
        providers["other"] = {**providers["mock"], "base_url": f"{other.url}/v1"}
        providers["keyless"] = {"name": "x", "base_url": f"{other.url}/v1", "env_key": "NO_KEY"}
    foreman = Foreman(world)
    foreman.call("settings.set", key="watch.auto_resume", value="true")
    foreman.call("settings.set", key="policy.spawn", value="on")
    world.env["CLAUDE_CONFIG_DIR"] = str(world.home / ".claude-work")
    ann = started(world, watcher, other, "ann", "-c", "model_provider=other", "-m", CHOSEN)

    a_spawn_on_another_host_has_the_terminals_account(foreman, ann)
    the_watcher_goes_on_with_a_sessions_provider_and_model(watcher, foreman, ann)
    a_provider_that_a_profile_has_moved_gets_no_worker(world, watcher, foreman, other)
    a_missing_key_is_a_failed_login_of_that_provider(world, watcher)
    a_configuration_that_codex_cannot_use_starts_no_worker(world, foreman)
    assert usual.requests == []


def started(world, watcher, model, name, *flags):
    session = Codex(world, *flags).ready()
    session.model = model
    session.turn(calls(Codex.crew("status", name=name)))
    watcher.wait_for_state(name, "idle")
    return session


def parked(watcher, session):
    """Returns the task that it has left."""
    task = watcher.client.task("create", title="Discounts").id
    claim = Codex.crew("task", action="claim", id=task)
    handoff = Codex.crew("handoff", to="queue", text="Halfway.", resume_at="in 1s")
    session.model.script(calls(claim, handoff, when="take a task"))
    session.submit("take a task")
    return task


def a_spawn_on_another_host_has_the_terminals_account(foreman, ann):
    ann.turn(calls(Codex.crew("spawn", text="Help.", host="claude")))

    worker, *_ = eventually(foreman.all, 60)
    assert (worker.order.host, worker.order.account) == ("claude", "work")


def the_watcher_goes_on_with_a_sessions_provider_and_model(watcher, foreman, ann):
    finishing = Codex.crew("task", action="complete", text="Done.")
    ann.model.script(calls(finishing, when="Finish the parked"))
    watcher.wait_for_state("ann", "idle")

    task = parked(watcher, ann)

    assert ann.model.wait_for("Finish the parked").body["model"] == CHOSEN
    eventually(lambda: watcher.client.tasks(task)[0].state == "done", 60)
    (worker,) = (each for each in foreman.all() if task in each.order.purpose)
    assert worker.model == f"other::{CHOSEN}"


def a_provider_that_a_profile_has_moved_gets_no_worker(world, watcher, foreman, other):
    profile = {"model_providers": {"mock": {"base_url": f"{other.url}/v1"}}}
    (Codex.folder(world) / "local.config.toml").write_text(tomlkit.dumps(profile))

    task = parked(watcher, started(world, watcher, other, "bob", "-p", "local"))

    worker, *_ = eventually(lambda: [w for w in foreman.all() if task in w.order.purpose], 60)
    cause = foreman.wait_for(worker.id, "ended").cause
    assert cause.startswith("The provider mock was set up by a profile or by -c")
    eventually(lambda: cause in str(foreman.call("watch.status")))


def a_missing_key_is_a_failed_login_of_that_provider(world, watcher):
    session = Codex(world, "-c", "model_provider=keyless").ready()

    session.submit("hello")

    def logins():
        return [each for each in world.operate("needs") if each["kind"] == "login"]

    (need,) = eventually(logins, 60)
    assert "Missing environment variable: `NO_KEY`" in need["text"]
    watcher.wait_for_state(need["agent"], "idle")


def a_configuration_that_codex_cannot_use_starts_no_worker(world, foreman):
    """Its app server itself warns, and goes on with the defaults."""
    with Codex.editing_config(world) as config:
        config["model_provider"] = "mistyped"

    worker = foreman.wait_for(foreman.start("codex", "Work."), "ended")

    assert "Model provider `mistyped` not found" in worker.cause
