"""The terminal face. It acts as the operator, on the current project, and holds no rules."""
