"""One package for each host: it translates the host's events, wakes it, runs it and installs in it.

A host's package opens with its `Host`, and `registry` lists those. The other modules here hold what
hosts share, and name none of them.

Invariants:
- An adapter only translates. It reaches the hub through `session.Sessions` and nothing else.
- Importing the registry loads no adapter, runner or installer, so the CLI starts quickly.
- A host's package imports no other host's.

A host's package must not know how mail, leases, briefs or workers are kept.
"""
