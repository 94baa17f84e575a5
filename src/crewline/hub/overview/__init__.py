"""Views across the whole hub, and the operator's controls.

It keeps no state of its own, and no other part of the hub depends on it.
"""
