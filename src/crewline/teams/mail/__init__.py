"""Direct mail between devices: `outbox` and `arrivals` at the ends, and `transport` between.

An item stays on disk until its device confirms it, and is taken in once and in order. This package
must not know of a team's log, which carries the posts of shared rooms.
"""
