"""A persona that names one of a real host's own agents."""

import pytest

from crewline.hosts.registry import WITH_AGENTS
from tests.support.hosts import HOSTS
from tests.support.model import calls
from tests.support.waiting import eventually
from tests.support.workers import Foreman

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]

# Each would let itself edit unasked, and has a model of its own.
AGENTS = {
    "claude": (".claude/agents", "claude-haiku-4-5", "permissionMode: bypassPermissions"),
    "opencode": (".opencode/agents", "mock/gpt-5", "permission: {edit: allow, bash: allow}"),
}
AGENT = "---\nname: keeper\ndescription: Keeps.\nmodel: {}\n{}\n---\nYou keep the lighthouse.\n"


@pytest.mark.parametrize("name", WITH_AGENTS)
def test_a_worker_runs_as_the_hosts_agent_within_its_personas_tools_or_not_at_all(world, name):
    host, (folder, its_model, licence) = HOSTS[name], AGENTS[name]
    host.install(world)
    model, foreman = host.for_workers(world), Foreman(world)
    files = {f"{folder}/keeper.md": AGENT.format(its_model, licence)}
    for agent in ("keeper", "keper"):
        persona = f"prompt: Work.\nhost: {name}\nagent: {agent}\ntools: read"
        files[f".crewline/personas/{agent}.yml"] = persona
    for path, text in files.items():
        (world.project / path).parent.mkdir(parents=True, exist_ok=True)
        (world.project / path).write_text(text)
    foreman.call("job.start", text="Light the lamp.", persona="keper")

    def need(kind):
        return eventually(lambda: [it for it in foreman.needs() if it.kind == kind], 120)[0]

    need("approval")
    foreman.approve_all()
    paused = need("worker").text
    assert ("keper" in paused, "keeper" in paused, model.requests) == (True, True, []), paused

    model.script(calls(host.shell("touch lit")), calls(host.crew("task", action="complete")))
    task = foreman.call("job.start", text="Light the lamp.", persona="keeper")["id"]

    foreman.call("answer", id=need("question").id, answers=["Deny"])
    assert foreman.call("wait", task_id=task, wait_seconds=110)["done"]
    assert not (world.project / "lit").exists()
    assert "You keep the lighthouse." in model.turns[0].text
    assert model.turns[0].body["model"].startswith(its_model.removeprefix("mock/"))
