"""Hands each item on delegated work to the part that it is for."""

from crewline.core.errors import Refusal
from crewline.core.teams import Json
from crewline.hub.base import Part
from crewline.hub.mail import Mailboxes
from crewline.teams.delegation.incoming import Incoming
from crewline.teams.delegation.outgoing import Outgoing
from crewline.teams.delegation.questions import SharedQuestions
from crewline.teams.devices import Devices
from crewline.teams.payloads import Amendment, Assignment, Closed, Progress, Remark


class DelegationItems(Part):
    """What follows from an item wakes somebody only if its device is trusted to act."""

    _mailboxes: Mailboxes
    _devices: Devices
    _outgoing: Outgoing
    _incoming: Incoming
    _questions: SharedQuestions

    def receive(self, device_id: str, item: Json) -> None:
        # An assignment is answered even so, or its requester would wait for ever.
        if item["type"] not in ("closed", "assignment") and not self._devices.is_paired(device_id):
            raise Refusal("not_allowed", "A teammate's tasks come through the team's log.")
        with self._mailboxes.hushed(not self._devices.may_act(device_id)):
            match item["type"]:
                case "assignment":
                    self._incoming.assigned(device_id, Assignment.read(item))
                case "amendment":
                    self._incoming.amended(device_id, Amendment.read(item))
                case "progress":
                    self._outgoing.progressed(device_id, Progress.read(item))
                case "remark":
                    self._outgoing.remarked(device_id, Remark.read(item))
                case "closed":
                    self._questions.closed_there(device_id, Closed.read(item))

    def send_again(self, device_id: str) -> None:
        self._outgoing.send_again(device_id)
        self._incoming.send_again(device_id)
