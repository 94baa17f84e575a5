"""The tools that models call, served over MCP on a bridge's connection or on HTTP.

The transport names the caller, and no argument can. A tool is an operation with its result put into
words, and none of the operator's controls is one. This package holds no rule and touches no store.
"""
