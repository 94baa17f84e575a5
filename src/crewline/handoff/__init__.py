"""The work outlives the session: briefs, and the ways in which work goes on from one.

`conversation_logs` keeps what hooks show of each conversation. A handoff begins in the very step
that shows its cause, by storing a brief with what the hub knows. `briefs` then has `recall` gather
the conversation of the whole chain, which `archive` keeps, adds what git shows, takes a snapshot if
the work is to move, and publishes the text that `writing` fits into the room that there is.

With a full context, `renewal` has the same agent go on in a fresh conversation. At a usage limit,
after a crash or by choice, `parking` puts the tasks back on the board, where they wait with the
brief. Whoever claims one is its only successor, and `takeover` gives it the files, leases and mail.
The operator moves work with `moving` and `continuing`, whose new session arrives at `welcome`.

Each stage is stored before the next begins and can be repeated, so a new hub goes on from the last.
Code alone writes a whole brief; a model may only add to one. The operator's words are cut last, and
no one else's pass for theirs. No checkout is ever rewritten. This package starts no worker, and
knows a host only by its adapter.
"""
