"""The command line and the Python client."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import crewline
from crewline import Client, Refusal
from tests.support.terminal import Terminal
from tests.support.waiting import eventually
from tests.support.world import CREWLINE


def test_the_operator_sends_from_standard_input_byte_for_byte_and_reads_once(world):
    ann = world.client("ann")
    text = "`id` $(echo x) \"a\" 'b'\n[bold]line two[/bold]\n"

    sent = world.json("send", "ann", "-", stdin=text)

    (mail,) = ann.inbox().messages
    assert (mail.id, mail.text, mail.source) == (sent["id"], text, "operator")
    ann.send(text=text, reply_to=mail.id)
    assert text in world.cli("inbox")
    assert world.json("inbox") == []
    assert world.json("inbox", "--sent")[0]["receipts"][0]["state"] == "answered"


def test_the_operator_can_wait_for_an_answer(world):
    ann = world.client("ann")
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(world.cli, "send", "ann", "Done?", "--wait", "60")
        ann.send(text="Nearly.", reply_to=ann.inbox(wait_seconds=60).messages[0].id)
        assert "Nearly." in asking.result()
    assert "No answer" in world.cli("send", "ann", "Now?", "--wait", "0.1", expect=1)


def test_a_terminal_shows_agents_text_as_text(world):
    ann = world.client("ann")
    nasty = "[red]x[/red] \x1b[2J\x1b]0;title\x07"
    ann.status(summary=nasty)
    ann.lease("acquire", "src/", note=nasty)
    ann.send("human", f"{nasty}\nhuman → ann  forged heading")

    for command in (["peers"], ["leases"], ["agent", "show", "ann"], ["inbox"]):
        terminal = Terminal(world, [CREWLINE, *command], {})
        terminal.wait_for(r"[red]x[/red] \x1b[2J\x1b]0;title\x07")
    terminal.wait_for("│ human → ann  forged heading")


def test_lists_are_json_arrays_and_changes_take_effect(world):
    ann = world.client("ann")
    world.cli("agent", "set", "ann", "--name", "annie", "--role", "qa")
    world.cli("policy", "annie", "talk=inbox")
    world.cli("settings", "set", "lease.ttl_seconds", "77", "--project")
    world.cli("leases", "acquire", "src", "--note", "mine")

    (peer,) = world.json("peers")
    assert {key: peer[key] for key in ("name", "host", "state", "device", "cwd", "role")} == {
        "name": "annie",
        "host": "generic",
        "state": "idle",
        "device": "local",
        "cwd": str(world.project),
        "role": "qa",
    }
    assert world.json("policy") == [
        {"name": "annie", "talk": "inbox", "rooms": "create", "spawn": "off", "tasks": "on"}
        | {"reach": "all"}
    ]
    assert ann.status().settings["lease.ttl_seconds"] == 77
    world.operate("policy.set", agent="annie", changes={"talk": "off"})
    assert "mailed:" in world.cli("peers")
    world.operate("policy.set", agent="annie", changes={"talk": "inbox"})
    assert [(each["holder"], each["resource"]) for each in world.json("leases")] == [
        ("human", "src/**")
    ]
    assert "src/**" in world.cli("leases", "release")
    assert "is 300 here" in world.cli("settings", "reset", "lease.ttl_seconds", "--project")
    assert world.cli("agent", "wait", "annie") == "annie is idle.\n"
    assert world.json("mail", "failed") == world.json("guard") == []


def test_the_operator_resumes_a_paused_pair(world):
    world.write_settings("guard.exchanges = 1")
    ann, bob = world.client("ann"), world.client("bob")
    ann.send("bob", "hi")
    bob.send("ann", "hi")
    with pytest.raises(Refusal) as refused:
        ann.send("bob", "hi")

    assert refused.value.code == "paused"
    assert "1 pair paused" in world.cli("doctor", expect=1)
    assert "Resumed" in world.cli("guard", "resume")
    assert ann.send("bob", "hi").receipts[0].state == "queued"


def test_mistakes_get_one_clear_line(world):
    world.client("reviewer")
    for command, told in [
        (["send", "reveiwer", "x"], "Did you mean reviewer?"),
        (["policy", "reviewer", "talk"], "KEY=VALUE"),
        (["policy", "reviewer", "talk=loud"], "one of off, inbox, open"),
        (["settings", "set", "nope", "1"], "There is no setting"),
        (["mail", "discard"], "--all"),
        (["setup", "cluade"], "Did you mean claude?"),
    ]:
        (line,) = world.cli(*command, expect=1).splitlines()
        assert told in line
    assert world.cli("send", "reviewer", stdin="x" * 300_000, expect=1).startswith("too_large:")
    assert "no option '--nmae'" in world.cli("mcp", "--nmae", "x", expect=2)
    assert "--name" in world.cli("mcp", "--help")


def test_the_client_has_a_typed_method_for_each_tool_and_outlives_the_hub(world):
    ann, bob = world.client("ann"), world.client("bob")
    assert isinstance(ann.status(role="dev"), crewline.Status)
    (lease,) = ann.lease("acquire", world.project / "src", ttl_seconds=600).leases

    world.kill_hub()

    assert bob.lease("list").leases == [lease]
    assert [(peer.name, peer.state) for peer in bob.peers(paths="src/a.py")] == [("ann", "idle")]
    assert not bob.wait(resource="src/a.py", wait_seconds=0).done
    sent = ann.send("bob", "hello")
    assert [mail.id for mail in bob.inbox().messages] == [sent.id]
    with pytest.raises(Refusal, match="ann is online"):
        Client("ann", cwd=world.project)
    assert all(getattr(crewline, name) for name in crewline.__all__)


def test_mail_that_a_failing_program_fetched_comes_again(world):
    ann = world.client("ann")

    def visit(fails):
        eventually(lambda: all(peer.state == "offline" for peer in ann.peers()))
        with Client("bob", cwd=world.project) as bob:
            seen.append([(mail.text, mail.repeat) for mail in bob.inbox().messages])
            if fails:
                raise RuntimeError

    seen = []
    visit(fails=False)
    ann.send("bob", "hello")
    with pytest.raises(RuntimeError):
        visit(fails=True)
    visit(fails=False)
    visit(fails=False)

    assert seen == [[], [("hello", False)], [("hello", True)], []]


def test_setup_asks_first_can_be_repeated_and_uninstall_leaves_only_what_was_there(world):
    theirs = world.home / ".claude/skills/mine/SKILL.md"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    plugin = world.home / ".claude/skills/crewline"

    assert "Run `crewline setup claude`" in world.cli("doctor", expect=1)
    assert f"create {plugin}/.mcp.json" in world.cli("setup", "claude", stdin="n\n", expect=1)
    assert not plugin.exists()
    assert "any other MCP client" in world.cli("setup", stdin="y\n")
    assert "up to date" in world.cli("setup", "claude")
    assert "plugin is installed" in world.cli("doctor")
    server = json.loads((plugin / ".mcp.json").read_text())["mcpServers"]["crew"]
    assert server["command"].startswith(sys.prefix)
    assert str(world.state) in server["args"]

    world.cli("uninstall", "--yes")

    assert [path for path in (world.home / ".claude").rglob("*") if path.is_file()] == [theirs]
    assert not plugin.exists()
    eventually(lambda: not world.hubs())
    assert (world.state / "crewline.db").exists()


def test_setup_does_not_overwrite_a_folder_that_is_not_ours(world):
    theirs = world.home / ".claude/skills/crewline/SKILL.md"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    assert "is not Crewline's plugin" in world.cli("setup", "claude", "--yes", expect=1)
    world.cli("uninstall", "--yes")
    assert list(theirs.parent.iterdir()) == [theirs]


def test_the_demo_tells_its_story_and_leaves_nothing_behind(world):
    output = world.cli("demo", env={"COLUMNS": "200"})

    assert "scripted agents" in output
    assert "conflict: builder holds src/**" in output
    assert 'from="human" source="the operator"' in output
    assert "Also cover an empty cart." in output
    assert "Leased again: src/**" in output
    assert "sign-off: signed off by the operator" in output
    assert "2 of 3 tasks landed" in output
    assert "1 held. 1 thing needs you." in output
    eventually(lambda: not world.processes(), seconds=5)
    assert list(world.home.iterdir()) == list((world.root / "tmp").iterdir()) == []


def test_json_may_be_asked_for_before_a_subcommand(world):
    assert json.loads(world.cli("leases", "--json", "acquire", "x.py"))[0]["resource"] == "x.py"
    assert json.loads(world.cli("guard", "--json", "resume")) == []


def test_a_terminal_without_utf_8_gets_escapes(world):
    world.client("ann").send("human", "Café")
    assert "Caf\\xe9" in world.cli("inbox", env={"PYTHONIOENCODING": "ascii"})


def test_closed_standard_input_reads_as_empty(world):
    command = ["sh", "-c", "crewline send ann <&-"]
    done = subprocess.run(command, cwd=world.project, env=world.env, capture_output=True, text=True)
    assert done.stderr == "invalid: text is required.\n"


def test_a_damaged_settings_file_is_named_by_lists_status_doctor_and_the_log(world):
    world.write_settings("[gaurd]\nenabled = false")

    reports = [
        world.cli("settings", "list"),
        world.cli("policy"),
        world.cli("hub", "status", expect=1),
        world.cli("doctor", expect=1),
        (world.state / "hub.log").read_text(),
    ]

    for report in reports:
        assert f"{world.state}/settings.toml is not valid" in report
        assert "Did you mean guard.enabled" in report


def test_a_client_needs_a_folder_that_exists(world):
    with pytest.raises(Refusal, match="There is no folder"):
        Client(cwd=world.root / "missing")


def test_a_client_that_closes_while_the_hub_is_down_goes_offline_for_good(world):
    ann, bob = world.client("ann"), world.client("bob")
    world.kill_hub()

    ann.close()

    with pytest.raises(Refusal, match="This client is closed"):
        ann.status()
    assert world.hubs() == []
    assert [(peer.name, peer.state) for peer in bob.peers()] == [("ann", "offline")]
    assert list((world.state / "closed").iterdir()) == []
