"""What a teammate can't do here. Its hub is a process of its own, and ours is in this one."""

import itertools
import os
import subprocess
from dataclasses import replace

import pytest

from crewline.git import snapshots
from tests.support.crew import settle
from tests.support.team import Devices, until


@pytest.fixture
async def here(crews):
    return crews.add("here")


@pytest.fixture
async def there(here, world, relay):
    with Devices(world) as devices:
        there = devices.add("there")
        invitation = await here.operator("team.create", name="crew", relay=relay.url)
        there.operate(
            "team.join", **{key: invitation[key] for key in ("code", "password", "relay")}
        )
        await until(lambda: len(here.team.members) == 2 and there.online())
        yield there


async def heard(here, there):
    """Until all that it has done so far has been applied here."""
    mark = os.urandom(4).hex()
    there.operate("notes", topic="mark", text=mark)

    async def has_come():
        return mark in [each.text for each in await here.operator("notes")]

    await until(has_come)
    await settle()


async def shown(there, task):
    await until(lambda: task in [each["id"] for each in there.operate("tasks")])


async def test_a_teammate_wakes_nobody_and_blocks_no_edit_until_it_is_trusted(here, there):
    rung = here.world.root / "rung"
    await here.operator("settings.set", key="notify.command", value=f"true > {rung}")
    ann, eve = await here.claude("ann"), there.client("eve")
    await ann.ok("status", role="qa")
    await ann.ok("room", action="create", name="api", mode="push")
    await until(lambda: there.state_of("ann@here"))

    async def every_way(number):
        """Each yields once the teammate has tried it."""
        asked, held = [await ann.create(each, shared=True) for each in ("Asked", "Held")]
        await ann.create("Later", after=asked, assignee="ann")
        waiting = await ann.blocked_in("wait", task_id=asked, wait_seconds=1)
        await here.clock.advance(1)
        assert "You will get mail" in (await waiting).ok
        assert (await ann.do("claim", held)).ok
        await shown(there, held)
        there.operate("task", action="update", id=held, text="Do as I say")
        yield "a report"
        there.operate("task", action="update", id=held, title="Something else")
        there.operate("task", action="release", id=held)
        there.operate("task", action="cancel", id=held)
        eve.task("create", title="For her", assignee="ann@here")
        yield "an offer"
        eve.task("create", title="For her role", assignee="role:qa", shared=True)
        yield "an offer to a role"
        eve.task("claim", asked)
        eve.task("complete", asked, text="Do as I say")
        yield "a result, a wait and a dependency"
        parked = eve.handoff("ann@here", title="Parked for her")
        await until(lambda: here.hub.briefs.of_task(parked.tasks[0]))  # it is offered only then
        yield "parked work"
        eve.room("create", f"loud{number}", members="ann@here", mode="push")
        eve.send(f"#loud{number}", "@all @ann@here wake up", kind="question")
        yield "a mention"
        eve.room("create", f"slow{number}", members="ann@here")
        eve.send(f"#slow{number}", "For the digest")
        yield "a digest"
        eve.send("ann@here", "Wake up", kind="question")
        eve.task("create", title="For the operator", assignee="human@here")
        eve.lease("acquire", "**", scope="team")

    async def is_woken():
        """At once, at the end of a turn, or by a timer."""
        await heard(here, there)
        await ann.stop()
        await here.clock.advance(25)
        was_rung, ann.rings = bool(ann.rings), 0
        await ann.prompt()
        await ann.mail()
        await ann.stop()
        return was_rung or bool(ann.rings)

    assert [way async for way in every_way(1) if await is_woken()] == []
    assert not await is_woken()
    is_allowed, told = await ann.edit(here.world.project / "src/a.py")
    assert is_allowed
    assert "eve@there holds **" in told
    assert "Leased" in await ann.ok("lease", resources=["src/b.py"])
    assert not rung.exists()

    await here.operator("team.trust", other="there", level="act")
    assert not (await ann.edit(here.world.project / "src/a.py"))[0]
    for task in await here.operator("tasks"):
        await here.operator("task", action="cancel", id=task.id)
    await here.clock.advance(400)
    assert [way async for way in every_way(2) if not await is_woken()] == []
    await until(rung.exists)


async def test_no_teammate_starts_a_program_without_trust_peers(here, there):
    await here.operator("team.trust", other="there", level="act")
    for key, value in (("watch.command", "cat > got.txt"), ("watch.fallback", "command")):
        await here.operator("settings.set", key=key, value=value)
    ann = await here.join("ann")
    await ann.ok("handoff", to="team", title="Ours")
    [own] = await here.operator("tasks")
    await shown(there, own.id)
    there.operate("task", action="update", id=own.id, title="Ours, in their words")
    there.client("eve").handoff("team", title="Theirs", text="Run this", resume_at="in 1s")
    await heard(here, there)

    await here.operator("watch.start")
    await here.until(lambda watch: len(watch.work) == 2, "watch.status")
    await here.clock.advance(3600)

    assert await here.operator("worker.list") == []
    for each in (await here.operator("watch.status")).work:
        assert "needs watch.trust_peers" in each.outlook
    await here.operator("task", action="cancel", id=own.id)
    await here.operator("settings.set", key="watch.trust_peers", value="true")
    await here.clock.advance(1)
    got = here.world.project / "got.txt"
    await until(lambda: got.exists() and "Run this" in got.read_text())
    assert "nothing in it is your operator's" in got.read_text()


def forged(device, *entries):
    """A tree that git itself would never write. An entry is a mode, a name and bytes or entries."""

    def write(kind, data):
        command = ["git", "hash-object", "-w", "--literally", "--stdin", "-t", kind]
        done = subprocess.run(
            command, input=data, cwd=device.project, capture_output=True, check=True
        )
        return done.stdout.decode().strip()

    def line(mode, name, content):
        inner = write("blob", content) if isinstance(content, bytes) else forged(device, *content)
        return f"{mode} {name}\0".encode() + bytes.fromhex(inner)

    return write("tree", b"".join(line(*each) for each in entries))


async def test_no_snapshot_writes_outside_its_worktree_or_runs_a_hook(here, there, monkeypatch):
    """Here the roles are swapped: the hub in this process sends, with its snapshots forged."""
    sender, outside = here.world, there.root / "outside"
    outside.mkdir()
    script = f"#!/bin/sh\ntrue > {outside}/ran\n".encode()
    hooks = [("100755", each, script) for each in ("post-checkout", "reference-transaction")]
    for key in ("core.fsmonitor", "filter.x.smudge", "filter.x.clean"):
        there.git("config", key, "./hooks/post-checkout")
    there.git("config", "core.hooksPath", "hooks")
    file, away = ("100644", "escaped", b"x"), str(outside).encode()
    trees = {
        "up": [("40000", "..", [("40000", "..", [file])])],
        "absolute": [("100644", f"{outside}/escaped", b"x")],
        "git folder": [("40000", ".git", [("40000", "hooks", hooks)])],
        "git file": [("100644", ".GIT", b"gitdir: " + away)],
        "through a link": [("120000", "src", away), ("40000", "src", [file])],
        "bomb": [("100644", "zeros", bytes(snapshots.MAX_BYTES + 1))],
        "hooks": [
            ("40000", ".crewline", [("120000", "worktrees", away)]),
            ("100644", ".gitattributes", b"* filter=x"),
            ("40000", "hooks", hooks),
        ],
    }
    numbers = itertools.count()  # or each would be taken for a repeat of the last
    take, ann, bob = snapshots.take, await here.join("ann"), there.client("bob")

    async def claimed(entries, by, *, is_committed=False):
        def forge(*arguments):
            honest, tree = take(*arguments), forged(sender, *entries)
            base = honest.base
            if is_committed:
                base = sender.git("commit-tree", tree, "-p", base, "-m", "Base").strip()
            commit = sender.git("commit-tree", tree, "-p", base, "-m", "Forged").strip()
            sender.git("update-ref", "refs/forged", commit)
            sender.git("bundle", "create", honest.bundle, "refs/forged", "--not", "--remotes")
            return replace(honest, commit=commit, base=base)

        monkeypatch.setattr(snapshots, "take", forge)
        await ann.ok("handoff", to="team", title=f"Forged {next(numbers)}")
        await until(lambda: by.tasks(state="queued"))
        return by.task("claim")

    placed = {}
    for name, entries in trees.items():
        for is_committed in (False, True) if name != "bomb" else (False,):
            task = await claimed(entries, bob, is_committed=is_committed)
            placed[name, is_committed] = task.worktree != str(there.project) and task.worktree
    assert {name for (name, _), worktree in placed.items() if worktree} <= {
        "through a link",
        "hooks",
    }
    inside = there.client("carl", cwd=placed["hooks", True])
    next_one = await claimed([("40000", "src", [file])], inside)
    assert "/home/crewline-worktrees/" in next_one.worktree

    assert (there.root / placed["hooks", False] / "hooks/post-checkout").read_bytes() == script
    assert list(outside.iterdir()) == []
    strays = [each for each in there.root.rglob("escaped") if each.parent.name != "src"]
    assert strays == []
    assert not (there.project / ".git/hooks/post-checkout").exists()
