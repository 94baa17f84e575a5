"""The terminal face: each command calls the hub's operations as the operator, and prints.

A command acts on the project around the current folder. Others' text is printed only through
`terminal` or `harmless`, so it can't drive the terminal. With `--json`, standard output holds
nothing but JSON. A failure is a `Refusal`, which `running` alone turns into a message and exit
code 1.

It holds no rules and opens no database. A plain command line loads only its command's module (see
`quick`), so a module imports at its top only what its everyday commands need.
"""
