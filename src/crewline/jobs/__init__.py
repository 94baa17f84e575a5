"""Getting tasks done by workers: who is started where, what it may spend, and when it stops."""
