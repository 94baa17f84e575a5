"""The work outlives the session: briefs, snapshots, parked work and the watcher."""
