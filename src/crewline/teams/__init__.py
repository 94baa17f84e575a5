"""Teams and pairs: what a hub shares with other devices, through relays.

`link` is the way to the relays, `mail` carries direct messages, `delegation` the work that one
device does for another, and `shared` keeps what a team has in common. Below them are the tables of
teams, devices and remote agents. Above them `traffic` keeps their loops running, `uplink` answers
the hub, and `operations` and `recovery` the operator.

- A relay is trusted with order and time, and never with content or membership.
- A device speaks only for its own agents. Until it is trusted to act, it wakes nobody here and
  blocks no edit.
- Nothing is confirmed to another device before it is on disk.
- A device that finds a copy of itself, or a log that has lost entries, stops until it is recovered.
- A hub with no link makes no key, and loads no cryptography and no WebSocket. So whatever imports
  `crewline.protocol` is built on first use, and the other files import it only for its types.

This package knows of no host, worker or pipeline.
"""
