"""Operations, delivery and timers: the one way in for every interface.

All of it runs on one event loop. Plain methods never yield and run inside a step of
`Transactions`, so each is atomic; coroutines start steps and wait between them.
"""
