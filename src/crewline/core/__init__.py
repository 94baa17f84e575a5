"""The rules, and the records that they work on.

Nothing here does I/O or reads a clock: time and randomness are passed in, so the same input always
gives the same answer. A rule returns new records or events, or raises a `Refusal` that names the
way out. A record that says it is stored keeps its field names and its enums' values, and a field
that is added to it needs a default, so that old rows load.

It knows nothing of the hub, the database, a transport or any host's protocol.
"""
