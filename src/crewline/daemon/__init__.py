"""The hub's process: it joins the parts in `wiring`, takes the home's lock and listens.

One hub serves a home at a time. This package holds no rule, and no other package imports it.
"""
