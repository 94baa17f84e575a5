"""Tasks from a Markdown plan or from issues: reading the items, and knowing them again.

An item's position counts every item before it, ticked or not. A plan that is read has no unknown
reference and no cycle. An issue's text is never searched for labels, since anyone may write it.
"""
