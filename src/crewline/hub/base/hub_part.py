"""What most parts take before all else."""

from crewline.hub.base.clock import Clock
from crewline.hub.base.events import Events
from crewline.hub.base.parts import Part
from crewline.hub.base.settings import Settings
from crewline.hub.base.signals import Signals
from crewline.hub.base.transactions import Transactions


class HubPart(Part):
    """A part that stands on the base. None of these five leads to another part."""

    _clock: Clock
    _signals: Signals
    _transactions: Transactions
    _events: Events
    _settings: Settings
