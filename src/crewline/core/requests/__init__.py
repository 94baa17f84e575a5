"""What the tools take, each argument with its limit.

A request that has been read is within its limits. None knows who asks, or what exists.
"""
