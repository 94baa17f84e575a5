"""The crew on one device: agents, mail, the board and leases, and the operations on them.

All of it runs on one event loop. Plain methods never yield and run inside a step of
`Transactions`, so each is atomic; coroutines start steps and wait between them.

A part calls the parts below it, which it is given when it is built. It reaches those above only by
an event, or by a protocol that it declares itself. From the bottom: `base`, `agents`, `mail`, then
`board` and `leases`, then the modules here, which span several of those. The hub knows no
transport, host, worker, brief or relay.
"""
