"""A worker on real Claude Code takes over what another device has parked."""

from pathlib import Path

import pytest

from tests.support.claude import Claude
from tests.support.model import Reply, calls
from tests.support.relay import Relay
from tests.support.team import Devices
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(300)]


def test_with_trust_peers_a_worker_finishes_a_teammates_work_under_its_own_name(world):
    with Relay(world.root / "relay") as relay, Devices(world) as devices:
        desk, server = devices.team(relay.url, "desk", "server", trust="inform")
        server.switch_off()  # its hub has the HOME of the process that started it
        Claude.install(server)
        server.cli("hub", "start")
        model = Claude.for_workers(server)
        (desk.project / "src/a.py").write_text("half done\n")
        task = desk.client("ann").handoff("team", title="Discounts", text="Halfway.").tasks[0]
        model.script(
            calls(Claude.crew("task", action="claim", id=task)),
            calls(Claude.crew("task", action="complete", id=task, text="Finished.")),
            Reply(text="Done."),
        )

        for key, value in (
            ("fallback", "claude"),
            ("trust_peers", "true"),
            ("auto_resume", "true"),
        ):
            server.operate("settings.set", key=f"watch.{key}", value=value)

        eventually(lambda: desk.operate("tasks", state="done"), 90, lambda: server.cli("log"))
        assert "Halfway." in model.turns[0].text
        assert "in a new worktree" in model.turns[1].text
        [done] = server.operate("tasks", id=task)
        assert done["assignee"] != "ann"
        assert Path(done["worktree"], "src/a.py").read_text() == "half done\n"
