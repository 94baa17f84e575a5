"""Looking into a database's file, and harming it."""

import sqlite3
from contextlib import closing

PAGE = 4096


def query(path, sql, *values):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql, values).fetchall()


def every_row(read):
    """By table. `read` runs a query."""
    tables = read("SELECT name FROM sqlite_master WHERE type = 'table'")
    return {name: set(read(f"SELECT * FROM {name}")) for (name,) in tables}


def root_page(path, name):
    return query(path, "SELECT rootpage FROM sqlite_master WHERE name = ?", name)[0][0]


def page_with(path, text):
    return path.read_bytes().index(text.encode()) // PAGE + 1


def overwrite(path, page, content=bytes(PAGE)):
    with path.open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(content)
