"""Two accounts of Claude Code, and Codex: each has its own limit and its own workers."""

import json
import time

import pytest

from tests.support.claude import Claude
from tests.support.codex import Codex
from tests.support.model import Reply, calls
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(420)]


def set_up(world, name):
    """Returns the environment of a terminal on that account, whose requests all bear its name."""
    folder = world.home / f".claude-{name}"
    Claude.skip_dialogs(world, folder)
    mark = {"env": {"ANTHROPIC_CUSTOM_HEADERS": f"x-account: {name}"}}
    (folder / "settings.json").write_text(json.dumps(mark))
    terminal = {"CLAUDE_CONFIG_DIR": str(folder)}
    world.cli("setup", "claude", "--yes", env=terminal)
    return terminal


def test_a_limit_on_one_account_holds_up_neither_the_other_nor_codex(world, watcher):
    Claude.configure(world)
    own, work = set_up(world, "own"), set_up(world, "work")  # the first is the usual one
    Codex.install(world)
    models = {Claude: Claude.for_workers(world), Codex: Codex.for_workers(world)}

    def limited():
        rows = world.operate("usage.list")
        return [f"{each['host']}:{each['account']}" for each in rows if each["limited"]]

    def start(host, job, terminal, *options, reply=None):
        done = calls(host.crew("task", action="complete", text="Done."), within=job)
        models[host].script(reply or done)
        return world.json("worker", "start", job, *options, env=terminal)["id"]

    def accounts_of(job):
        return [each.headers["x-account"] for each in models[Claude].turns if job in each.text]

    def wait_until_done(task):
        eventually(
            lambda: watcher.client.tasks(task)[0].state == "done", 90, lambda: world.cli("worker")
        )

    bob = Claude(world, "bob", env=work).ready()
    watcher.wait_for_state("bob", "idle")
    bob.hit_limit()
    assert eventually(limited) == ["claude:work"]

    named = start(Claude, "job-named", work, "--host", "claude:own")
    wait_until_done(start(Codex, "job-codex", work, "--host", "codex"))
    wait_until_done(named)
    assert set(accounts_of("job-named")) == {"own"}
    assert limited() == ["claude:work"]

    # The operator's own start tries in spite of the limit, which its reply lifts.
    wait_until_done(start(Claude, "job-terminal", work))
    assert set(accounts_of("job-terminal")) == {"work"}
    eventually(lambda: limited() == [])

    # Work at a limit waits, though the other account has room.
    limit = Reply(limited_until=int(time.time()) + 7200, within="job-limited")
    task = start(Claude, "job-limited", own, reply=limit)
    assert eventually(limited, 90) == ["claude:own"]
    (need,) = eventually(lambda: [each for each in world.operate("needs") if task in str(each)])
    assert "It waits for claude:own's usage limit" in need["text"]
    assert accounts_of("job-limited") == ["own"]
