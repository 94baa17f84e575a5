"""Hosts and commands that Crewline runs headless, each under a supervisor that outlives the hub.

Nothing leaves for a supervisor before it is on disk, and a place in its journal is stored with all
that followed from it, so each prompt runs once wherever the hub is killed. A worker's environment
is built from nothing. This package keeps processes only: it does not know what a worker is for, or
whether to start another, and it knows a host only by its `Runner`.
"""
