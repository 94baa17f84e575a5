"""The stdio pipe and the command-hook client, on the standard library alone.

Every host starts these, so they load little: `typing`, `pathlib` and `socket` are avoided, and
what only starting a hub needs is imported there.
"""
