"""What a jump of the wall clock means for a time that was noted before it.

A jump forwards counts as time that has passed, since a machine's sleep looks the same. After a
jump back, what was measured from our clock moves with it. A time that somebody else has named, such
as a limit's reset or `--until`, stays.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Jump:
    seconds: float
    """0 if it is unknown, as when a hub starts. Then only what can't be so is put right."""
    now: float

    def past(self, moment: float) -> float:
        """Of something that has happened. 0, for never, stays."""
        return self.due(moment, 0)

    def due(self, moment: float, longest: float) -> float:
        """Of something that was set to come in at most so many seconds."""
        return moment and min(moment + min(self.seconds, 0), self.now + longest)

    def worked_since(self, moment: float) -> float:
        """Of a stopwatch that counts only while the machine is awake."""
        return min(moment + self.seconds, self.now)
