"""What a team has in common: tasks, parked work, leases, rooms and notes.

A replica replays the team's log under the rules in `core.shared`, and shows the outcome in the
hub's own tables, with this device's names, clock and trust.
"""
