"""Notifications: what needs the operator, and what became of their work, pushed to `notify.urls`.

What is to be told is stored with its cause, and each service has its own place in that order, so
none waits for another and a restart loses nothing. Apprise runs only in a process of its own, which
gets its URL on standard input. Nothing that Apprise or a service says is passed on.
"""
