"""Backups of a home, restoring one, and salvaging a damaged database.

Nothing here deletes what it replaces: that is moved into `backups/`. The files of a home are only
exchanged by whoever holds the hub's lock, and an exchange that was cut short is finished by the
next to take it. A hub never opens its own database's file a second time.
"""
