"""The web page, and the API behind it.

Every request is behind the login, and can reach only a listed operation, as the operator. What
agents wrote reaches the page as text. This package holds no rule and touches no store.
"""
