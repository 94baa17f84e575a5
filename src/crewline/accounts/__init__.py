"""Accounts: which there are, which one a session or a terminal uses, and what each has left.

An account is a host with one configuration folder. All that is known of its quota comes from its
host's own reports, so what no host has said stays unknown. A limit is never more than the last
thing heard: any later reply lifts it. Names mean nothing on another device, and never leave this.
"""
