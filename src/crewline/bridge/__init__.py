"""The processes that hosts start: the stdio pipe, the command hook and the listener.

`tunnel` is a pipe too, which ssh starts: to the home's relay. The others carry calls to the hub,
and start one when none runs. A call that is sent again keeps its number, so that the hub applies it
once, and a hook that can't reach the hub lets the host go on.
They outlive hubs and upgrades, so `wire` and `launch` stay compatible with older releases.

Every host starts these, so they use the standard library alone and load little: `typing`, `pathlib`
and `socket` are avoided, and what only starting a hub needs is imported there. They know no tool's
meaning, no rule and no database.
"""
