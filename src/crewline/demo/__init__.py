"""`crewline demo`: scripted agents on a real hub, over real MCP.

It runs in a throwaway repository and home, with an environment built from nothing. It needs no key,
starts no real host, and leaves no file or process behind. A step whose result is not the expected
one stops it, so it can't show what is not so.

It knows only what a user can reach, the command line and the tools, and imports nothing of the hub.
"""
