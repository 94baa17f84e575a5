"""What the tools take, each argument with its limit."""
