"""Work that one device does for another, over the numbered items of direct mail.

`outgoing` is the requester's end of a task that is delegated to a paired device, `incoming` the
other end, and `ledger` what both remember. `questions` puts a holder's question to the requester's
operator too, in pairs and in teams. The rules are in `core.delegation`.

- Only a paired device may assign a task, and that starts no program.
- The device that asked a question decides which answer was first.
- Another device's answer is only ever mail. It never reaches a permission request or a sign-off.
"""
