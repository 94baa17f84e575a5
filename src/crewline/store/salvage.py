"""A sound database from what can still be read of a damaged one, which is not changed."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from crewline.core.text import counted
from crewline.store import mending
from crewline.store.opening import BACKUPS, Unusable, foreign, too_new
from crewline.store.pages import Entry, Pages, Values
from crewline.store.schema import APPLICATION_ID, JSON_COLUMNS, MIGRATIONS

_TYPES = {"TEXT": (str,), "INTEGER": (int,), "REAL": (int, float), "BLOB": (bytes,)}
_NAMING_COLUMNS = ("id", "task_id", "key")
_USUAL = {"deliveries": {"wakes": 1, "awaited": 0, "offers": 0, "detail": "", "changed_at": 0}}


@dataclass(frozen=True, slots=True)
class Loss:
    """What one table lacks."""

    table: str
    kept: int
    lost: int | None
    """None if nothing is left that tells."""
    ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Salvaged:
    rows: int
    losses: list[Loss]
    repairs: list[str]
    """What was done about rows that named a lost one."""
    has_header: bool
    """Without it, that the file is Crewline's and of this format is a guess."""


@dataclass(slots=True)
class _Tree:
    """A table or an index, as a sound database of this format has it."""

    name: str
    table: str
    columns: list[str]
    """In the order in which they are stored. A rowid in an index has no name."""
    types: list[tuple[type, ...]]
    has_rowids: bool
    is_partial: bool = False
    is_whole: bool = True
    entries: int = 0
    keys: dict[object, str] = field(default_factory=dict)
    """Of an index on a table's id: the ids by rowid."""
    hints: list[tuple["_Tree", list[Entry]]] = field(default_factory=list)
    """Of a broken table without rowids: the pages of its indexes, which repeat its key."""

    def fits(self, entry: Entry) -> bool:
        return (
            (entry.rowid is not None) == self.has_rowids
            and len(entry.values) == len(self.types)
            and all(map(isinstance, entry.values, self.types))
            and all(
                _is_json(value)
                for column, value in zip(self.columns, entry.values, strict=True)
                if column in JSON_COLUMNS and value is not None
            )
        )


def salvage(damaged: Path, target: Path, donor: Callable[[], Path | None]) -> Salvaged:
    """`donor` gives an older copy, from which lost agents and projects are taken."""
    log = damaged.with_name(f"{damaged.name}-wal")
    with ExitStack() as stack:
        file = stack.enter_context(damaged.open("rb"))
        pages = Pages(file, stack.enter_context(log.open("rb")) if log.exists() else None)
        version = pages.header.version if pages.header else len(MIGRATIONS)
        if pages.header and pages.header.application_id != APPLICATION_ID:
            raise foreign(damaged)
        if version > len(MIGRATIONS):
            raise too_new(damaged, version, len(MIGRATIONS))
        fresh = stack.enter_context(closing(sqlite3.connect(target)))
        fresh.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        roots = _roots(pages, fresh, version)
        trees = list(_trees(fresh))
        tables = {each.name: each for each in trees if each.name == each.table}
        for tree in sorted(trees, key=lambda each: each.name != each.table):
            for page in pages.tree(roots.get(tree.name, 0), has_rowids=tree.has_rowids):
                tree.is_whole &= _take(fresh, tree, page.entries) and page.is_whole
                if not (table := tables[tree.table]).is_whole and not table.has_rowids:
                    table.hints += [(tree, page.entries)] * (tree is not table)
        broken = [each for each in trees if not each.is_whole]
        for page in pages.strays() if broken else ():
            owners = [each for each in broken if page.entries and all(map(each.fits, page.entries))]
            if len(owners) == 1:
                _take(fresh, owners[0], page.entries)
        rebuilt = [said for each in tables.values() for said in _rebuild(fresh, each)]
        found = (_loss(fresh, each, trees) for each in tables.values() if not each.is_whole)
        losses = [each for each in found if each.lost != 0]
        unknown = roots.keys() - {each.name for each in trees}
        losses += [Loss(name, 0, None) for name in sorted(unknown)]
        rows = sum(_count(fresh, each) for each in tables)
        if not rows:
            raise Unusable(f"No row of {damaged} can be read. It was left as it is. {BACKUPS}")
        numbered = (each.keys for each in trees if each.table == "messages")
        latest = max((seq for keys in numbered for seq in keys if isinstance(seq, int)), default=0)
        repairs = mending.mend(fresh, {each.table for each in losses}, donor, latest)
        fresh.commit()
    return Salvaged(rows, losses, [*rebuilt, *repairs], pages.header is not None)


def _roots(pages: Pages, fresh: sqlite3.Connection, version: int) -> dict[str, int]:
    """Gives `fresh` its tables, and finds the page at which each began in the damaged file."""
    fresh.executescript(MIGRATIONS[0])
    # The first format's tables are always made in an empty file, and so on the same pages.
    roots = dict(fresh.execute("SELECT name, rootpage FROM sqlite_master"))
    for script in MIGRATIONS[1:version]:
        fresh.executescript(script)
    fresh.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    fresh.execute(f"PRAGMA user_version = {max(version, 1)}")
    for page in pages.tree(1, has_rowids=True):
        for entry in page.entries:
            match entry.values:
                case (_, str(name), _, int(root), _):
                    roots[name] = root
    return roots


def _trees(fresh: sqlite3.Connection) -> Iterator[_Tree]:
    names = fresh.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
    for table, sql in names:
        types: dict[str, tuple[type, ...]] = {"": (int,)}
        for _, name, kind, is_required, *_ in fresh.execute(f"PRAGMA table_info({table})"):
            types[name] = (*_TYPES.get(kind, (object,)), *([] if is_required else [type(None)]))
        has_rowids, columns = not sql.endswith("WITHOUT ROWID"), list(types)[1:]
        for _, index, _, origin, partial in fresh.execute(f"PRAGMA index_list({table})").fetchall():
            stored = [each[2] or "" for each in fresh.execute(f"PRAGMA index_xinfo({index})")]
            if origin == "pk" and not has_rowids:
                columns = stored
            else:
                yield _Tree(index, table, stored, [types[each] for each in stored], False, partial)
        yield _Tree(table, table, columns, [types[each] for each in columns], has_rowids)


def _take(fresh: sqlite3.Connection, tree: _Tree, entries: list[Entry]) -> bool:
    """Returns whether all were sound."""
    sound = list(filter(tree.fits, entries))
    tree.entries += len(sound)
    if tree.name != tree.table:
        if tree.columns[-1] == "" and tree.columns[-2] in _NAMING_COLUMNS:
            named = (each.values for each in sound if each.values[-2] is not None)
            tree.keys |= {values[-1]: str(values[-2]) for values in named}
    elif tree.name != "sqlite_sequence":
        # Where a column is another name for the rowid, SQLite takes the later of the two.
        columns = [*tree.columns, *["rowid"] * tree.has_rowids]
        rows: list[Values] = [(*each.values, *[each.rowid] * tree.has_rowids) for each in sound]
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        fresh.executemany(f"INSERT OR IGNORE INTO {tree.name} ({names}) VALUES ({marks})", rows)
    else:
        fresh.executemany(
            "DELETE FROM sqlite_sequence WHERE name = ?", (e.values[:1] for e in sound)
        )
        fresh.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", (e.values for e in sound))
    return len(sound) == len(entries)


def _rebuild(fresh: sqlite3.Connection, table: _Tree) -> Iterator[str]:
    """An entry that lacks a column which a row must have is passed over."""
    usual, before = _USUAL.get(table.name, {}), fresh.total_changes
    for index, entries in table.hints:
        columns = [*index.columns, *usual]
        fresh.executemany(
            f"INSERT OR IGNORE INTO {table.name} ({', '.join(columns)}) "
            f"VALUES ({', '.join('?' * len(columns))})",
            ((*each.values, *usual.values()) for each in entries if index.fits(each)),
        )
    if count := fresh.total_changes - before:
        lacking = ", without their times and details" if usual else ""
        yield f"Rebuilt {counted(count, 'row')} of {table.name} from an index{lacking}."


def _loss(fresh: sqlite3.Connection, table: _Tree, trees: list[_Tree]) -> Loss:
    """An index that is whole has an entry for each row that there was."""
    kept = _count(fresh, table.name)
    if table.name == "sqlite_sequence":
        return Loss(table.name, kept, 0)  # it follows from the other tables
    indexes = [each for each in trees if each.table == table.name and not each.is_partial]
    totals = [each.entries for each in indexes if each.is_whole]
    ids = max((each.keys for each in indexes), key=len)
    there = {each for (each,) in fresh.execute(f"SELECT rowid FROM {table.name}")} if ids else ()
    lost = tuple(name for rowid, name in ids.items() if rowid not in there)
    return Loss(table.name, kept, max(max(totals) - kept, 0) if totals else None, lost)


def _count(fresh: sqlite3.Connection, table: str) -> int:
    return int(fresh.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def _is_json(value: object) -> bool:
    try:
        json.loads(str(value))
    except (ValueError, RecursionError):
        return False
    return True
