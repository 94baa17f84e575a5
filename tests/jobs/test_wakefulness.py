"""The machine is kept awake while workers run, by a stand-in for `systemd-inhibit`."""

import pytest

from crewline.workers.wakefulness import GRACE_SECONDS
from tests.support.puppets import until
from tests.support.waiting import eventually

_INHIBIT = """#!/bin/sh
echo "$1" >> "$HOME/asked"
case " $(cat "$HOME/refused") " in *" $1 "*) exit 1; esac
shift 3
"$@"
"""
BOTH, IDLE = "--what=idle:sleep", "--what=idle"


@pytest.fixture
def world(world):
    (world.bin / "systemd-inhibit").write_text(_INHIBIT)
    (world.bin / "systemd-inhibit").chmod(0o755)
    for name in ("asked", "refused"):
        (world.home / name).touch()
    return world


def asked(world):
    return (world.home / "asked").read_text().split()


def holders(world):
    return world.running("--who=Crewline")


async def test_one_hold_serves_all_workers_and_bridges_the_gap_between_two(world, crew, theatre):
    await crew.clock.advance(0)
    assert not holders(world)
    first, second = [await theatre.next(await theatre.staff()) for _ in range(2)]
    await until(crew, lambda: asked(world))
    await theatre.do("stop", crew.hub.ledger.served_by(first.worker).task_id)
    await first.ends()
    await crew.clock.advance(GRACE_SECONDS)
    await theatre.do("stop", crew.hub.ledger.served_by(second.worker).task_id)
    await second.ends()

    await crew.clock.advance(GRACE_SECONDS - 1)
    third = await theatre.next(task := await theatre.staff())
    await crew.clock.advance(GRACE_SECONDS)
    assert holders(world)
    assert asked(world) == [BOTH]

    await theatre.do("stop", task)
    await third.ends()
    await crew.clock.advance(GRACE_SECONDS)
    await until(crew, lambda: not world.processes())


async def test_a_system_that_refuses_is_asked_for_less_and_then_left_alone(world, crew, theatre):
    (world.home / "refused").write_text(f"{BOTH} {IDLE}")
    worker = await theatre.next(await theatre.staff())
    await until(crew, lambda: len(asked(world)) == 2 and not holders(world))

    await worker.spend(10)
    await theatre.next(await theatre.staff())

    assert asked(world) == [BOTH, IDLE]
    assert crew.hub.events.problems() == await crew.needs() == []


async def test_the_setting_ends_the_hold_at_once(world, crew, theatre):
    await theatre.next(await theatre.staff())
    await until(crew, lambda: asked(world))

    world.write_settings("[workers]\nkeep_awake = false\n")
    await crew.operator("needs")

    await until(crew, lambda: not holders(world))


@pytest.mark.slow
def test_the_hold_ends_with_a_killed_hub_and_the_next_hub_takes_it_up(world):
    world.operate("worker.start", host="command", command="sleep 600")
    eventually(lambda: asked(world))

    world.kill_hub()

    eventually(lambda: not holders(world))
    world.operate("hub.status")
    eventually(lambda: asked(world) == [BOTH, BOTH] and holders(world))
