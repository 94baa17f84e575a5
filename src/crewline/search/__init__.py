"""Recall: finding words in kept conversations, briefs, tasks, notes and mail.

`sources` reads each of those as passages, in steps. `index` keeps the passages in a database file
of its own, in a thread. `words` says what a word is, for a passage and a query alike. `operations`
brings the index up to date, a bounded batch at a time, and then asks it.

The index is derived: it can be thrown away at any time, and only a search adds to it, so sending
and hooks pay nothing. What has left the store leaves the index before the next answer, or at the
next tidying. A query is text and never FTS5 syntax. A passage has one speaker, and is the
operator's only if they wrote all its text on this device. An agent never finds mail or notes.
"""
