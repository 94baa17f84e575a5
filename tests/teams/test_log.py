"""The team's log, with a replica that only remembers what it was given."""

import asyncio

import pytest

from crewline.core.errors import Refusal
from crewline.teams.shared import log as log_module
from tests.support.relay import Link
from tests.support.team import until


class Words:
    """Each word may be said once. It is kept in the hub's database, so a step can undo it."""

    kind = "word"

    def __init__(self, crew):
        self.crew, self.late = crew, []
        crew.hub.replay._by_kind[self.kind] = self

    @property
    def said(self):
        return (self.crew.hub.facts.get("words") or "").split()

    def begin(self, team):
        pass

    def apply(self, team, entry):
        before = self.said
        self.load(team, [*before, entry.body["word"]], entry.device)
        if entry.body["word"] in before:
            raise Refusal("conflict", "It has been said.")
        self.late += [entry.body["word"]] * entry.is_late

    def dump(self, team):
        return self.said

    def load(self, team, state, device):
        self.crew.hub.facts.put("words", " ".join(state))

    def forget(self, team):
        self.load(team, [], "")

    async def post(self, *words):
        log, team = self.crew.hub.team_log, self.crew.team
        await self.crew.hub.transactions.commit(
            lambda: [log.post(team, "word", {"word": each}) for each in words]
        )

    async def confirm(self, word, key=None):
        try:
            await self.crew.hub.team_log.confirm(
                self.crew.team, "word", {"word": word}, key or word
            )
        except Refusal as refusal:
            return refusal.code
        return "ok"


async def test_every_device_applies_the_same_order_and_one_wins(crews, relay):
    everyone = [Words(each) for each in await crews.team(relay.url, "desk", "laptop", "server")]
    for number, words in enumerate(everyone):
        await words.post(*(f"{number}.{each}" for each in range(5)))
    outcomes = await asyncio.gather(*(each.confirm("prize") for each in everyone))
    assert sorted(outcomes) == ["conflict", "conflict", "ok"]
    await until(lambda: all(len(each.said) == 16 for each in everyone))
    assert everyone[0].said == everyone[1].said == everyone[2].said
    assert [each for each in everyone[0].said if each[0] == "1"] == [f"1.{n}" for n in range(5)]


async def test_an_entry_that_breaks_its_replica_stops_nobody(crews, relay):
    desk, laptop = map(Words, await crews.team(relay.url, "desk", "laptop"))
    for kind in ("word", "of-a-later-version"):
        with pytest.raises(Refusal):
            await desk.crew.hub.team_log.confirm(desk.crew.team, kind, {}, kind)
    assert await desk.confirm("after") == "ok"
    await until(lambda: laptop.said == ["after"])
    assert laptop.crew.hub.devices.dropped() == {"version": 1}


async def test_without_the_relay_posts_wait_and_confirming_is_refused(crews, relay):
    with Link(relay) as link:
        (crew,) = await crews.team(link.url, "desk")
        link.cut()
        await until(lambda: not crew.hub.team_log.is_connected(crew.team))
        await Words(crew).post("one", "two")
        assert await Words(crew).confirm("claim") == "unconfirmed"
        await crew.restart()
        words = Words(crew)
        link.mend()
        assert await words.confirm("three") == "ok"
        assert words.said == ["one", "two", "three"]
        assert await words.confirm("claim") == "ok"
        await crew.restart()
        assert await Words(crew).confirm("claim") == "ok"
        assert await Words(crew).confirm("claim", key="another") == "conflict"


async def test_an_entry_whose_answer_was_lost_is_applied_once_and_as_late(
    crews, relay, monkeypatch
):
    with Link(relay) as link:
        desk = Words((await crews.team(link.url, "desk"))[0])
        laptop = crews.add("laptop")
        await laptop.join_team({**await desk.crew.operator("team.invite"), "relay": relay.url})
        laptop = Words(laptop)
        link.lose_answers()
        monkeypatch.setattr(log_module, "CONFIRM_SECONDS", 0.5)
        assert await desk.confirm("claim") == "unconfirmed"
        await until(lambda: laptop.said == ["claim"])
        link.cut()
        link.mend()
        await until(lambda: desk.late == ["claim"])
        assert await desk.confirm("claim") == "ok"
        assert desk.said == ["claim"]


async def test_a_blob_reaches_a_teammate(crews, relay):
    desk, laptop = await crews.team(relay.url, "desk", "laptop")
    data = bytes(range(256)) * 3000
    blob = await desk.relay_log.put_blob(data)
    assert await laptop.relay_log.get_blob(blob) == data
    await laptop.relay_log.drop_blob(blob)
    for missing, code in ((blob, "unknown"), ("../x", "invalid")):
        with pytest.raises(Refusal, match=code):
            await desk.relay_log.get_blob(missing)
