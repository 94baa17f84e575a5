"""The rules for what a team has in common: tasks, leases, notes and rooms.

Each state here is a function of the team's log alone: its entries, their authors and the relay's
times. Nothing in it depends on the device that replays it. Every order is untrusted and bounded,
one that is refused changes nothing, and any change to what an order does raises `orders.VERSION`.
Orders and rows are stored, in the log and in snapshots, so their field names stay.

It knows nothing of the relay, of encryption, or of this device's own agents and projects.
"""
