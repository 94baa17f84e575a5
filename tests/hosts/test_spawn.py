"""`spawn` on each real host: its persona's model, tools and policy, and its own worktree."""

import pytest

from tests.support.claude import Claude
from tests.support.hosts import HOSTS
from tests.support.model import calls
from tests.support.waiting import eventually
from tests.support.workers import Foreman

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

MODELS = {
    "claude": "claude-haiku-4-5",
    "codex": "gpt-6.2-sol",
    "opencode": "mock/gpt-5",
    "gemini": "gemini-2.5-flash-lite",
}
PERSONA = """
prompt: You keep the lighthouse.
role: keeper
host: {host}
model: {model}
tools: [edit, run git tag]
policy: {{spawn: on, rooms: off}}
"""
TOOL = """
def shout(word: str) -> str:
    return word.upper()
"""


@pytest.mark.parametrize("name", HOSTS)
def test_a_spawned_worker_plays_its_persona_in_its_own_worktree(world, watcher, name):
    host = HOSTS[name]
    host.install(world)
    model, foreman = host.for_workers(world), Foreman(world)
    for path, text in (("personas/keeper.yml", PERSONA), ("tools/words.py", TOOL)):
        (file := world.project / ".crewline" / path).parent.mkdir(parents=True)
        file.write_text(text.format(host=name, model=MODELS[name]))
    foreman.approve_all()
    foreman.call("policy.set", agent="watcher", changes={"spawn": "on"})
    lamp = world.project / ".crewline/worktrees/lamp/lamp.py"
    # With that model, opencode has only apply_patch for edits.
    edit = (
        host.patch(f"*** Add File: {lamp}", "+lit")
        if name == "opencode"
        else host.write(lamp, "lit\n")
    )
    escalation = {"sandbox_permissions": "require_escalated", "justification": "It must."}
    model.script(
        calls(edit, text="Lighting it.", input_tokens=10_000),
        calls(host.shell("git tag lit", **(escalation if name == "codex" else {}))),
        calls(host.crew("project_shout", word="ahoy")),
        *(calls(host.crew("send", to="human", text=text)) for text in "abc"),
        calls(host.crew("task", action="complete", text="It shines.")),
        *[calls(host.shell("ls missing"))] * 3,
    )

    task = watcher.client.spawn("Light the lamp.", persona="keeper", branch="lamp")

    assert watcher.client.wait(task_id=task.id, wait_seconds=110).done, foreman.needs()
    assert world.git("show", "lamp:lamp.py") == "lit\n"
    assert (world.git("tag"), (world.project / "lamp.py").exists()) == ("lit\n", False)
    mail = watcher.client.inbox().messages[-1]
    assert (mail.sender, mail.text) == (task.assignee, "It shines.")
    first = model.turns[0]
    assert MODELS[name].removeprefix("mock/") in (first.body.get("model") or first.path)
    assert "You keep the lighthouse." in first.text
    assert f"Crewline: you are {task.assignee}." in first.text
    assert host.crew("spawn").name in first.tool_names
    assert host.crew("room").name not in first.tool_names
    assert "AHOY" in model.turns[3].newest_text

    worker = foreman.wait_for(foreman.all()[0].id, "ended")
    assert "the same call 3 times in 6" in worker.stuck
    assert "ls missing" in worker.stuck
    assert 0 < worker.cached_tokens < worker.input_tokens
    assert foreman.call("job.follow", id=task.id)["lines"][0] == "Lighting it."
    eventually(lambda: world.processes() == [world.hub()], 10, world.processes)


def test_claude_is_paused_in_the_middle_of_a_turn_at_its_limit_in_dollars(world):
    Claude.install(world)
    model = Claude.for_workers(world)
    model.script(*(calls(Claude.shell(f"ls {each}"), input_tokens=50_000) for each in ("src", ".")))

    shown = world.cli("worker", "start", "Look around.", "--dollars", 0.01, "-f", expect=1)

    assert "paused. It reached its limit of $0.01" in shown
    assert len(model.turns) == 1
    (need,) = world.json("needs")
    assert world.processes() == [world.hub()]
    assert need["command"] == f"crewline worker resume {need['task_id']}"
