"""The database: its schema, its migrations and the queries on it.

There is one connection, and every write belongs to a step. What a release has stored keeps opening,
so no stored field is ever renamed. This package holds no rule, and knows no part of the hub.
"""
