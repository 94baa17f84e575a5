"""A team's ordered log, as the hub writes to it. `replay` applies what comes back.

Each device numbers its own entries and sends one at a time. An entry counts only if its number is
above its author's last, so one that reaches the log twice is still applied once.
"""

import asyncio
import json
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from crewline.core.errors import Refusal
from crewline.core.teams import LEAVE, Json, Posting, Team, next_number
from crewline.hub.base import HubPart, mint
from crewline.store.teams import TeamStore
from crewline.teams.devices import Devices
from crewline.teams.payloads import Record
from crewline.teams.stoppages import Stoppages
from crewline.teams.teams import Teams

if TYPE_CHECKING:
    from crewline.teams.link.network import Network


CONFIRM_SECONDS = 8
MAX_ENTRY_BYTES = 2_000_000
_KEEP_OUTCOMES_SECONDS = 86400


def signal(team_id: str) -> str:
    """Fired when a team's log, or what waits to go into it, has changed."""
    return f"team:{team_id}"


class TeamLog(HubPart):
    """This device's entries, from when they are posted until the log has decided on them."""

    _store: TeamStore
    _teams: Teams
    _devices: Devices
    _stoppages: Stoppages
    _network: "Network"

    def __post_init__(self) -> None:
        self._awaited: Counter[tuple[str, str]] = Counter()

    def post(self, team: Team, kind: str, body: Json, key: str | None = None) -> None:
        """Within a step. It is applied once, in order, whenever the relay is next reached."""
        team = self._teams.get(team.id) or _left()
        number, entry_id = self.next_number(team), mint("e")
        size = len(Record(id=entry_id, number=number, kind=kind, body=body).written())
        if size > MAX_ENTRY_BYTES:
            reason = f"That is {size:,} bytes, and a team's log takes {MAX_ENTRY_BYTES:,} at once."
            raise Refusal("too_large", reason)
        self._store.save_posting(
            Posting(team.id, number, entry_id, kind, body, self._clock.now(), key)
        )
        self._signals.fire(signal(team.id))

    async def confirm(self, team: Team, kind: str, body: Json, key: str) -> None:
        """Returns once the entry has been applied here, after this device's earlier ones.

        The same key means the same entry. After `unconfirmed` it is not sent again, and if it had
        got through all the same it is applied with `is_late`.
        """

        def add() -> None:
            if self._store.posting_with_key(team.id, key) is None:
                self.post(team, kind, body, key)
            self._signals.fire(signal(team.id))

        self._awaited[team.id, key] += 1
        try:
            async with asyncio.timeout(CONFIRM_SECONDS):
                await self._transactions.commit(add)
                posting = await self._outcome(team, key)
        except TimeoutError:
            raise _unconfirmed(f"The relay at {team.relay} did not answer in time.") from None
        finally:
            self._awaited -= Counter([(team.id, key)])
        if posting.refusal:
            raise Refusal(*posting.refusal)

    def is_connected(self, team: Team) -> bool:
        return not self._network.problem(team)

    def next_posting(self, team: Team) -> Posting | None:
        """Within a step. One that nobody awaits any more is passed over."""
        keys = [key for team_id, key in self._awaited if team_id == team.id]
        posting = self._store.first_posting(team.id, keys)
        if posting and posting.key and self._stoppage(team, posting):
            posting = self._store.first_posting(team.id, [])
        if posting and posting.number <= team.applied.get(self._devices.own_id, 0):
            # It was passed over and is awaited again, or else this device was a member before.
            for each in [posting] if posting.key else self._store.open_postings(team.id):
                number = self.next_number(team)
                self._store.delete_posting(each)
                self._store.save_posting(replace(each, number=number))
            return self.next_posting(team)
        return posting

    def is_drained(self, team: Team) -> bool:
        return self._store.first_posting(team.id, []) is None

    def unsent(self, team: Team) -> list[Posting]:
        """Without those whose callers were told that they are unconfirmed."""
        return [each for each in self._store.open_postings(team.id) if each.key is None]

    def change_author(self, team: Team, former: str, device: str) -> None:
        """Within a step. This device has a new key, and the leases stay with the old one."""
        for posting in self.unsent(team):
            self._store.delete_posting(posting)
            if posting.kind != "lease":
                body = json.loads(json.dumps(posting.body).replace(former, device))
                self._store.save_posting(replace(posting, body=body))

    def is_awaited(self, posting: Posting) -> bool:
        return (posting.team_id, posting.key) in self._awaited

    def settle(self, posting: Posting, refusal: Refusal | None) -> None:
        if posting.key is None:
            self._store.delete_posting(posting)
        else:
            outcome = (refusal.code, refusal.reason) if refusal else None
            self._store.save_posting(replace(posting, is_over=True, refusal=outcome, body={}))
        self._signals.fire(signal(posting.team_id))

    def tidy(self, before: float) -> None:
        long_ago = self._clock.now() - _KEEP_OUTCOMES_SECONDS
        for team in self._teams.all():
            self._store.drop_outcomes(team.id, long_ago, team.applied.get(self._devices.own_id, 0))

    def _stoppage(self, team: Team, posting: Posting) -> str:
        stoppages = self._stoppages
        return stoppages.of_log(team) if posting.kind == LEAVE else stoppages.of_team(team)

    def next_number(self, team: Team) -> int:
        latest = max(team.applied.get(self._devices.own_id, 0), self._store.latest_posting(team.id))
        return next_number(latest, self._clock.now())

    async def _outcome(self, team: Team, key: str) -> Posting:
        stored, has_dialled = partial(self._store.posting_with_key, team.id, key), False
        while True:
            with self._signals.listen([signal(team.id)]) as changed:
                posting = await self._transactions.commit(stored) or _left()
                if posting.is_over:
                    return posting
                if stoppage := self._stoppage(self._teams[team.id], posting):
                    raise Refusal("unconfirmed", stoppage)
                if not has_dialled:
                    has_dialled = True
                    if problem := await self._network.reach(team):
                        raise _unconfirmed(problem)
                await changed


def _unconfirmed(problem: str) -> Refusal:
    return Refusal("unconfirmed", f"{problem} The team has not confirmed this. Try again later.")


def _left() -> NoReturn:
    raise Refusal("unknown", "This device has left the team. See `crewline team`.")
