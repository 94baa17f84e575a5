"""The rules for what a team has in common.

Each state here is a function of the team's log alone: its entries, their authors and the relay's
times. Nothing in it depends on the device that replays it.
"""
