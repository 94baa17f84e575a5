"""A relay that is restored from an old copy, or wiped."""

import pytest

from crewline.core.errors import Refusal
from crewline.handoff import briefs
from crewline.protocol import frames
from tests.support.accidents import FragileRelay, noticed, recover, told, well
from tests.support.crew import task_id
from tests.support.postgres import Postgres
from tests.support.sharing import agreed, connected
from tests.support.team import until
from tests.teams.shared.test_shared_parking import read

ON_BOTH_STORES = pytest.mark.parametrize("relay", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
async def relay(request, crews, tmp_path):
    is_postgres = getattr(request, "param", "") == "postgres"
    store = request.getfixturevalue("postgres").new_store() if is_postgres else tmp_path / "db"
    await (relay := FragileRelay(str(store))).start()
    yield relay
    await relay.stop()


@pytest.fixture
async def both(crews, relay):
    return await crews.team(relay.url, "desk", "laptop")


async def members(desk, laptop):
    return await desk.join("ann"), await laptop.join("bob")


async def history(member, task):
    return await member.ok("tasks", id=task)


async def notes(crew):
    return {each.topic: each.text for each in await crew.operator("notes", action="list")}


async def lease(member):
    return await member.call("lease", resources=["db:prod"], scope="team", ttl_seconds=3600)


async def backed_up(relay, crew):
    await relay.back_up()
    await crew.relay_log.relay.insist(frames.GetTime())


async def prize_won_after_the_backup(relay, desk, laptop, ann):
    task = await ann.create("Prize", shared=True)
    await agreed(desk, laptop)
    await laptop.switch_off()
    await backed_up(relay, desk)
    assert (await ann.do("claim", task)).ok
    assert (await lease(ann)).ok
    await agreed(desk)
    return task


async def test_a_restored_relay_grants_nothing_twice_once_a_device_has_noticed(relay, both):
    desk, laptop = both
    ann, bob = await members(*both)
    task = await prize_won_after_the_backup(relay, desk, laptop, ann)

    backed_up_at = laptop.team.cursor
    await relay.restore()
    assert "restored from a backup" in (await noticed(desk, "fork")).text
    halt = frames.Read(desk.team.id, backed_up_at, wait=True)
    await desk.relay_log.relay.insist(halt)
    await laptop.switch_on()

    for attempt in (await bob.do("claim", task), await lease(bob)):
        assert attempt.refusal.startswith("unconfirmed:")
        assert "crewline team recover" in attempt.refusal
    assert "that desk had read" in (await noticed(laptop, "fork")).text
    for number in range(6):  # the log grows past the place that the desk had reached
        await bob.ok("notes", action="write", topic=f"n{number}", text="x")
    await agreed(laptop)
    await relay.stop()
    await desk.restart()
    await noticed(desk, "fork")
    await relay.start()

    (team,) = (await recover(desk))["teams"]
    assert team["again"] == {"task": 1, "lease": 1}
    await well(desk, laptop)
    await agreed(desk, laptop)
    assert (await laptop.task(task)).holder == "ann@desk"
    assert "ann@desk holds db:prod" in (await lease(bob)).refusal
    assert len(await notes(desk)) == 6
    assert (await history(ann, task)).count("claimed") == 1


@ON_BOTH_STORES
async def test_a_log_that_has_grown_past_a_device_that_knew_more_is_noticed(relay, both):
    desk, laptop = both
    ann, bob = await members(*both)
    task = await prize_won_after_the_backup(relay, desk, laptop, ann)
    assert (await ann.do("complete", task, "ANN'S RESULT")).ok
    lost = await ann.create("Made after the backup", shared=True)
    await ann.ok("notes", action="write", topic="design", text="keep")
    await ann.ok("notes", action="write", topic="n0", text="earlier")
    await agreed(desk)
    reached = desk.team.cursor
    await desk.switch_off()

    await relay.restore()
    await laptop.switch_on()
    await connected(laptop)
    assert (await bob.do("claim", task)).ok
    assert (await lease(bob)).ok
    for number in range(8):
        await bob.ok("notes", action="write", topic=f"n{number}", text="later")
    await agreed(laptop)
    assert laptop.team.cursor > reached
    await desk.switch_on()

    await noticed(desk, "fork")
    await noticed(laptop, "fork")
    assert desk.team.cursor == reached
    await recover(desk)
    await well(desk, laptop)
    await agreed(desk, laptop)
    mail = "\n".join(await ann.mail())
    assert "bob@laptop holds db:prod" in mail
    assert "You wrote:\nANN'S RESULT" in mail
    assert '"n0" was written anew' in mail
    assert (await desk.task(task)).holder == "bob@laptop"
    assert "ANN'S RESULT" in await history(ann, task)
    assert (await laptop.task(lost)).requester == "ann@desk"
    assert await notes(desk) == await notes(laptop)
    assert (await notes(laptop))["design"] == "keep"


@pytest.mark.parametrize("relay", ["postgres"], indirect=True)
async def test_a_store_put_back_under_a_running_relay_is_noticed(relay, both):
    desk, laptop = both
    ann = await desk.join("ann")
    await prize_won_after_the_backup(relay, desk, laptop, ann)
    relay.put_back()

    assert (await lease(ann)).refusal.startswith("unconfirmed:")
    await noticed(desk, "fork")


@pytest.mark.parametrize(("relay", "first"), [("postgres", 0), ("sqlite", 1)], indirect=["relay"])
async def test_a_wiped_relay_gets_everything_back_in_either_order(relay, both, first):
    desk, laptop = both
    ann, bob = await members(*both)
    held, done = [await ann.create(title, shared=True) for title in ("Held", "Done")]
    later = await ann.create("Later", shared=True, after=[held])
    await ann.ok("notes", action="write", topic="design", text="keep")
    await agreed(*both)
    await bob.ok("room", action="create", name="api")
    for task in (held, done):
        assert (await bob.do("claim", task)).ok
    assert (await lease(bob)).ok
    await agreed(*both)

    await relay.wipe()
    for crew in both:
        await noticed(crew, "fork")
    assert (await bob.do("complete", done, "THE RESULT")).ok
    await bob.send("ann@desk", "sent meanwhile")
    (team,) = (await recover(both[first]))["teams"]
    assert team["absent"] == [both[1 - first].world.name]
    assert (await ann.do("claim", held)).refusal
    assert (await lease(ann)).refusal
    await recover(both[1 - first])

    await well(*both)
    await agreed(*both)
    mail = await told(ann, "sent meanwhile")
    assert "THE RESULT" in "\n".join(mail)
    for crew, holder, requester in ((desk, "bob@laptop", "ann"), (laptop, "bob", "ann@desk")):
        shown = [await crew.task(each) for each in (held, done, later)]
        assert [each.state for each in shown] == ["active", "done", "blocked"]
        assert (shown[0].holder, shown[0].requester) == (holder, requester)
        assert await notes(crew) == {"design": "keep"}
    assert (await history(ann, done)).count("THE RESULT") == 1
    assert "bob@laptop holds db:prod" in (await lease(ann)).refusal
    assert desk.hub.devices.trust(laptop.id) == laptop.hub.devices.trust(desk.id) == "act"
    assert [each.name for each in desk.hub.room_replica.state(desk.team).halls()] == ["api"]
    assert not any("refused" in each for each in await bob.mail())


async def test_parked_work_is_sent_again_to_a_wiped_relay(crews, relay, both, monkeypatch):
    monkeypatch.setattr(briefs, "_LOOKS_FOR_RESET", (0,))
    desk, laptop = both
    ann, bob = await members(*both)
    await laptop.switch_off()
    (desk.world.project / "src/a.py").write_text("half done\n")
    task = task_id(await ann.ok("handoff", to="team", title="Parked"))

    await relay.wipe()
    await noticed(desk, "fork")
    await recover(desk)
    await laptop.switch_on()
    await noticed(laptop, "fork")
    await recover(laptop)

    await until(lambda: laptop.hub.task_replica.parcel_of(laptop.team, task))
    assert (await bob.do("claim", task)).ok
    assert read((await laptop.task(task)).worktree, "src/a.py") == "half done\n"


async def test_a_restore_brings_no_removed_device_back_and_shuts_no_new_one_out(crews, relay):
    desk, guest = await crews.team(relay.url, "desk", "guest")
    await agreed(desk, guest)
    await guest.switch_off()
    await backed_up(relay, desk)
    await desk.operator("team.remove", other="guest")
    laptop = crews.add("laptop")
    await laptop.join_team(await desk.operator("team.invite"))
    task = await (await laptop.join("bob")).create("Secret", shared=True)
    await agreed(desk, laptop)

    await relay.restore()
    await noticed(desk, "fork")
    await noticed(laptop, "fork")
    (early,) = (await laptop.operator("team.recover"))["teams"]
    assert "on another device first" in early["problem"]
    with pytest.raises(Refusal, match="team recover"):
        await desk.operator("team.invite")
    assert (await recover(desk))["teams"][0]["removed"] == ["guest"]
    await recover(laptop)

    await well(desk, laptop)
    await agreed(desk, laptop)
    assert desk.team.members.keys() == laptop.team.members.keys() == {desk.id, laptop.id}
    await guest.switch_on()
    await noticed(guest, "fork")
    assert (await guest.operator("team.recover"))["teams"][0]["problem"]
    assert task not in guest.hub.board.table.tasks


async def test_a_fork_is_noticed_and_mended_after_the_relay_has_dropped_old_entries(relay, both):
    desk, laptop = both
    ann, bob = await members(*both)
    task = await prize_won_after_the_backup(relay, desk, laptop, ann)
    await desk.switch_off()
    await relay.restore()
    await laptop.switch_on()
    for number in range(6):
        await bob.ok("notes", action="write", topic=f"n{number}", text="x")
    await agreed(laptop)
    await laptop.relay_log.snapshot()
    await relay.while_stopped("UPDATE logs SET dropped = snapshot_seq")

    await desk.switch_on()
    await noticed(desk, "fork")
    await recover(desk)

    await agreed(desk, laptop)
    assert (await laptop.task(task)).holder == "ann@desk"
    assert len(await notes(desk)) == 6


async def test_a_team_can_go_on_without_the_device_that_halted_it(relay, both):
    desk, laptop = both
    ann, bob = await members(*both)
    task = await prize_won_after_the_backup(relay, desk, laptop, ann)
    await relay.restore()
    await laptop.switch_on()
    await noticed(laptop, "fork")

    await recover(laptop)

    await well(laptop)
    assert (await bob.do("claim", task)).ok
    await noticed(desk, "fork")


async def test_a_relay_that_only_had_the_wrong_store_for_a_while_needs_no_recovery(relay, both):
    await agreed(*both)
    await relay.back_up()
    await relay.wipe()
    await noticed(both[0], "fork")

    await relay.restore()

    await well(*both)


async def test_leaving_keeps_a_result_that_the_team_never_got(relay, both):
    laptop = both[1]
    ann, bob = await members(*both)
    task = await ann.create("Port it", shared=True)
    await agreed(*both)
    assert (await bob.do("claim", task)).ok
    await relay.wipe()
    await noticed(laptop, "fork")
    assert (await bob.do("complete", task, "THE RESULT")).ok

    await laptop.operator("team.leave")

    assert (await laptop.task(task)).state == "done"
    assert "THE RESULT" in await history(bob, task)
    assert f"never got your change to {task}" in "".join(await bob.mail())
    await well(laptop)


async def test_a_third_device_keeps_its_lost_claim_and_posts_while_another_recovers(crews, relay):
    desk, laptop, server = await crews.team(relay.url, "desk", "laptop", "server")
    ann, bob, cat = await desk.join("ann"), await laptop.join("bob"), await server.join("cat")
    task = await ann.create("Prize", shared=True)
    await server.sees("bob@laptop")
    await cat.ok("room", action="create", name="api", members=["bob@laptop"])
    await agreed(desk, laptop, server)
    await laptop.switch_off()
    await backed_up(relay, server)
    assert (await cat.do("claim", task)).ok
    assert (await lease(cat)).ok
    await cat.send("#api", "@bob@laptop the API has changed")
    await agreed(desk, server)
    await server.switch_off()

    await relay.restore()
    await noticed(desk, "fork")
    await recover(desk)
    await laptop.switch_on()
    await agreed(desk, laptop)
    assert "not for you" in (await bob.do("claim", task)).refusal
    assert "Kept for cat@server" in (await lease(bob)).refusal

    await server.switch_on()
    await noticed(server, "fork")
    await recover(server)
    await told(bob, "the API has changed")
    await agreed(desk, laptop, server)
    assert (await laptop.task(task)).holder == "cat@server"
    assert "cat@server holds db:prod" in (await lease(bob)).refusal
    await well(desk, laptop, server)
