"""What a team has in common: tasks, parked work, leases, rooms and notes.

A change goes out as an entry through `log`. `relay_log` takes it to the relay and reads back all
entries in the relay's order, and `replay` gives each to the replica of its kind. A replica plays it
under the rules in `core.shared`, and shows the outcome in the hub's own tables, with this device's
names, clock and trust.

Every device that has read the same entries has the same state. This package must not know of
direct mail or pairings.
"""
