"""What a provider's refusals and reports of quota mean for an account.

There are three kinds of refusal. A throttle passes by itself, and concerns one session. A usage
limit or a failed login blocks the account, or one model of it, until its time is over or a reply
shows otherwise. None of them is a failure of the work.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from crewline.core.agents import Activity
from crewline.core.jumps import Jump
from crewline.core.troubles import Trouble as Trouble

AFTER_RESET = 3
"""So that a provider's clock has passed it too."""
MAX_NOTICE = 500
MAX_WINDOWS = 20
LONGEST_THROTTLE = 15 * 60
"""A provider that asks for a longer wait has imposed a usage limit, whatever it calls that."""
MAX_THROTTLES = 8
"""So many in a row take about an hour. The next counts as a usage limit with no known end."""

_FIRST_BACK_OFF = 30
_FIRST_GUESS, _LONGEST_GUESS = 5 * 60, 3600
_MAX_LAPSES = 10


_ENDINGS = {
    Trouble.THROTTLE: Activity.WAS_THROTTLED,
    Trouble.LIMIT: Activity.HIT_LIMIT,
    Trouble.LOGIN: Activity.LOST_LOGIN,
}


@dataclass(frozen=True, slots=True)
class Setback:
    """A refusal by the provider that has ended a turn. It is stored with a worker."""

    kind: Trouble
    notice: str = ""
    """The host's words, which may hold the time of the reset."""
    resets_at: float | None = None
    """When to try again, if the host gives that as a figure."""
    model: str = ""
    """If it holds for some models only: what all their ids contain, or with a `/` begin with."""

    @property
    def ending(self) -> Activity:
        return _ENDINGS[self.kind]

    def judged(self, throttles: int, now: float) -> "Setback":
        """`throttles` came just before it, with no reply between."""
        if self.kind is not Trouble.THROTTLE:
            return self
        if (self.resets_at or 0) > now + LONGEST_THROTTLE:
            return replace(self, kind=Trouble.LIMIT)
        is_endless = throttles >= MAX_THROTTLES
        # Without its notice, in which a wait of seconds would pass for the reset.
        return (
            Setback(Trouble.LIMIT, "It stayed throttled.", None, self.model) if is_endless else self
        )


def retry_time(throttles: int, asked_for: float | None, now: float) -> float:
    """After a throttle that followed so many others. Never sooner than the provider asked."""
    return max(now + min(_FIRST_BACK_OFF << min(throttles, 9), LONGEST_THROTTLE), asked_for or 0)


def _is_credible(resets_at: float, lapses: int, now: float) -> bool:
    """A limit costs no attempt, so one that always "ends" in seconds would be tried for ever."""
    return resets_at > now + (_FIRST_GUESS if lapses >= _MAX_LAPSES else 0)


def _is_among(model: str, scope: str) -> bool:
    """`openai/` is a provider, whose limit does not hold for `openrouter/openai/gpt-5`.

    `PROVIDER::MODEL` is not with the account's own provider, so only that provider's scope has it.
    """
    model, scope = model.lower(), scope.lower()
    if "::" in model and "::" not in scope:
        return False
    return model.startswith(scope) if "/" in scope else scope in model


@dataclass(frozen=True, slots=True)
class Window:
    """One of an account's quotas, as its host has reported it. It is stored."""

    name: str
    """For people, such as `5 hours`."""
    used_percent: float
    resets_at: float | None = None
    model: str = ""
    """As for a `Setback`."""


@dataclass(frozen=True, slots=True)
class Block:
    """A usage limit or a failed login. It is stored."""

    kind: Trouble
    since: float
    """When it was last run into."""
    until: float
    is_known: bool
    """The host has named `until`. If not, that is only the time of the next try."""
    notice: str = ""
    model: str = ""
    """As for a `Setback`."""
    asked_as: tuple[str, ...] = ()
    """The models that ran into it, as they were named: by an alias, or by nothing at all."""
    guesses: int = 0
    lapses: int = 0
    """How often it was run into again after its end, with no reply between."""
    is_reserve: bool = False
    """No provider has refused anything: the operator has kept the rest of a quota back."""

    def covers(self, model: str) -> bool:
        return _is_among(model, self.model) or model in self.asked_as

    def holds(self, now: float) -> bool:
        return now < self.until + AFTER_RESET


@dataclass(frozen=True, slots=True)
class Standing:
    """All that is known of one account's use. It is stored."""

    id: str
    """`HOST:ACCOUNT`."""
    blocks: tuple[Block, ...] = ()
    """One that is over stays until a reply, so that each wrong guess makes the next wait longer."""
    windows: tuple[Window, ...] = ()
    reported_at: float | None = None
    warned_of: tuple[str, ...] = ()
    """The nearly full windows of which the operator has been told."""

    def block_for(self, model: str, now: float) -> Block | None:
        holding = (each for each in self.blocks if each.covers(model) and each.holds(now))
        return max(holding, key=lambda each: each.until, default=None)

    def open_windows(self, now: float) -> list[Window]:
        """The fullest first. Of one that has been reset since its report, nothing is known."""
        current = (each for each in self.windows if (each.resets_at or now + 1) > now)
        return sorted(current, key=lambda each: -each.used_percent)

    def has_room(self, model: str, percent: float, now: float) -> bool:
        its = (each for each in self.open_windows(now) if _is_among(model, each.model))
        return all(each.used_percent < percent for each in its)

    def reserved(self, model: str, percent: float, now: float) -> Block | None:
        """If no more than that share of a quota is left. Only a worker could bring a new report."""
        guess = (self.reported_at or 0) + _LONGEST_GUESS
        its = (each for each in self.open_windows(now) if each.model.lower() in model.lower())
        full = [each for each in its if percent and each.used_percent >= 100 - percent]
        until = max((each.resets_at or guess for each in full), default=0)
        is_known = all(each.resets_at for each in full)
        return Block(Trouble.LIMIT, now, until, is_known, is_reserve=True) if until > now else None

    def after_setback(self, setback: Setback, model: str, now: float) -> "Standing":
        """One refusal may be reported twice, and by sessions that run into it together."""
        scope = setback.kind, setback.model
        last = next((each for each in self.blocks if (each.kind, each.model) == scope), None)
        lapses = last.lapses + (now >= last.until) if last else 0
        if setback.resets_at and _is_credible(setback.resets_at, lapses, now):
            until, is_known, guesses = setback.resets_at, True, 0
        elif last and now < last.until:
            until, is_known, guesses = last.until, last.is_known, last.guesses
        else:
            guesses = last.guesses + 1 if last else 1
            until, is_known = now + min(_FIRST_GUESS << min(guesses - 1, 9), _LONGEST_GUESS), False
        asked_as = tuple(dict.fromkeys([*(last.asked_as[-9:] if last else ()), model]))
        notice = setback.notice[:MAX_NOTICE] or (last.notice if last else "")
        block = Block(
            setback.kind, now, until, is_known, notice, setback.model, asked_as, guesses, lapses
        )
        return replace(self, blocks=(*(each for each in self.blocks if each is not last), block))

    def with_reset(self, model: str, resets_at: float, now: float) -> "Standing":
        """The end of the latest limit on a model has been found, unless a reply has lifted that."""
        limits = [each for each in self.blocks if each.kind is Trouble.LIMIT and each.covers(model)]
        if not limits or not _is_credible(resets_at, limits[-1].lapses, now):
            return self
        found = replace(limits[-1], until=resets_at, is_known=True, guesses=0)
        return replace(self, blocks=tuple(found if b is limits[-1] else b for b in self.blocks))

    def after_reply(self, model: str, asked_at: float) -> "Standing":
        """A reply to a request from before a block says nothing of that block."""
        return self._without(b for b in self.blocks if b.covers(model) and b.since <= asked_at)

    def after_jump(self, jump: Jump) -> "Standing":
        """A reset that the host has named stays, and a guess moves."""
        blocks = tuple(
            replace(
                each,
                since=jump.past(each.since),
                until=each.until if each.is_known else jump.due(each.until, _LONGEST_GUESS),
            )
            for each in self.blocks
        )
        reported_at = self.reported_at and jump.past(self.reported_at)
        return replace(self, blocks=blocks, reported_at=reported_at)

    def cleared(self) -> "Standing":
        return self._without(self.blocks)

    def after_report(self, windows: Iterable[Window], percent: float, now: float) -> "Standing":
        """A report need not name every window. `warned_of` gains each that is newly so full."""
        by_name = {each.name: each for each in (*self.open_windows(now), *windows)}
        reported = replace(self, windows=tuple(by_name.values())[-MAX_WINDOWS:], reported_at=now)
        # Sessions report out of order, so a small drop shows no reset.
        marks = {w.name: percent / 2 for w in self.open_windows(now) if w.name in self.warned_of}
        current = reported.open_windows(now)
        full = (each.name for each in current if each.used_percent >= marks.get(each.name, percent))
        return replace(reported, warned_of=tuple(sorted(full)))

    def news_since(self, before: "Standing", now: float) -> list[Window]:
        """The windows that have become nearly full, also again after a reset."""
        told = {each.name for each in before.open_windows(now)} & set(before.warned_of)
        return [each for each in self.open_windows(now) if each.name in {*self.warned_of} - told]

    def _without(self, blocks: Iterable[Block]) -> "Standing":
        if not (lifted := list(blocks)):
            return self
        return replace(
            self,
            blocks=tuple(each for each in self.blocks if each not in lifted),
            windows=tuple(each for each in self.windows if each.used_percent < 100),
        )
