"""The hub's process: it puts the hub, the hosts and the faces together, and listens."""
