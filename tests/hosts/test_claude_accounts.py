"""Two accounts of Claude Code, and Codex: each has its own limit and its own workers."""

import pytest

from tests.support.claude import Claude
from tests.support.codex import Codex
from tests.support.model import Reply, calls
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(420)]


def test_a_limit_on_one_account_holds_up_neither_the_other_nor_codex(world, watcher):
    Claude.configure(world)
    work, own = ({"CLAUDE_CONFIG_DIR": str(world.home / f".claude-{it}")} for it in ("work", "own"))
    for terminal in (own, work):
        Claude.skip_dialogs(world, world.home / terminal["CLAUDE_CONFIG_DIR"])
        world.cli("setup", "claude", "--yes", env=terminal)
    Codex.install(world)
    claude, codex = Claude.for_workers(world), Codex.for_workers(world)

    def limited():
        rows = world.operate("usage.list")
        return [f"{each['host']}:{each['account']}" for each in rows if each["limited"]]

    def finish(host, model, job, terminal, *options):
        """Returns the folder that its worker was given."""
        model.script(
            calls(host.shell(f"echo {job}-in=$CLAUDE_CONFIG_DIR."), within=job),
            calls(host.crew("task", action="complete", text="Done."), within=job),
        )
        task = world.json("worker", "start", job, *options, env=terminal)["id"]
        eventually(
            lambda: watcher.client.tasks(task)[0].state in ("review", "done"),
            90,
            lambda: world.cli("worker"),
        )
        return model.wait_for(f"{job}-in=").newest_text

    # The first that was set up is the usual one, so `work` is never chosen by default.
    assert work["CLAUDE_CONFIG_DIR"] in finish(Claude, claude, "job-1", work)

    bob = Claude(world, "bob", env=work).ready()
    watcher.wait_for_state("bob", "idle")
    bob.hit_limit()
    assert eventually(limited) == ["claude:work"]

    assert own["CLAUDE_CONFIG_DIR"] in finish(Claude, claude, "job-2", work, "--host", "claude:own")
    finish(Codex, codex, "job-3", work, "--host", "codex")
    assert limited() == ["claude:work"]

    # The operator's own start tries, and its limit is that account's too.
    world.operate("usage.clear")
    claude.script(Reply(limited_until=int(claude.turns[-1].time) + 7200, within="job-4"))
    world.cli("worker", "start", "job-4", env=own)
    assert eventually(limited, 90) == ["claude:own"]
    assert work["CLAUDE_CONFIG_DIR"] in finish(
        Claude, claude, "job-5", own, "--host", "claude:work"
    )
    assert limited() == ["claude:own"]
    assert sum("job-4" in each.text for each in claude.turns) == 1
