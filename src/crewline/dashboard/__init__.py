"""The web face of the hub. It calls the operator's operations, and holds no rules."""
