"""The terminal face: each command calls the hub's operations as the operator, and prints.

A command acts on the project around the current folder. Others' text is printed only through
`terminal` or `harmless`, so it can't drive the terminal. With `--json`, standard output holds
nothing but JSON. A failure is a `Refusal`, which `main` alone turns into a message and exit code 1.

It holds no rules and opens no database. What few commands need, such as the relay and the demo, is
imported only when they run.
"""
