"""Messages and their deliveries."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from crewline.core.mail import UNREAD, Delivery, DeliveryState, Message
from crewline.store.database import Database, Row

_MESSAGE = (
    "m.id, m.sender_id, m.address, m.kind, m.text, m.sent_at, m.topic, m.reply_to, m.level, "
    "m.at_idle, m.key, m.task_id, m.room_id, m.seq"
)
_MESSAGE_START = _MESSAGE.replace("m.text", "substr(m.text, 1, ?)")
_MESSAGE_WIDTH = _MESSAGE.count(",") + 1
_DELIVERY = (
    "d.seq, d.recipient_id, d.state, d.wakes, d.awaited, d.offers, d.link_id, d.call_number, "
    "d.detail"
)
_RECEIVED_BY = "EXISTS (SELECT 1 FROM deliveries WHERE seq = m.seq AND recipient_id = ?)"
_NOT_FROM = "m.sender_id NOT IN (SELECT value FROM json_each(?))"
_INVOLVES = f"(m.sender_id = ? OR {_RECEIVED_BY})"
# Numbers are never given out again, since rooms remember their place by them. AUTOINCREMENT would
# cost every send one more page.
_DROPPED = "(SELECT CAST(value AS INTEGER) FROM facts WHERE key = 'dropped_seq')"
_LATEST = f"max(coalesce((SELECT max(seq) FROM messages), 0), coalesce({_DROPPED}, 0))"
_message_row = attrgetter(
    *("id", "sender_id", "address", "kind", "sent_at", "topic", "reply_to", "level", "at_idle"),
    *("key", "task_id", "room_id", "text"),
)
"""A message's fields in the order of the table's columns, after `seq`."""


@dataclass(frozen=True, slots=True)
class Search:
    """Which of an agent's messages its history should show."""

    agent_id: str
    peer_id: str | None = None
    only_sent: bool = False
    topic: str | None = None
    after_seq: int | None = None
    after_time: float | None = None
    room_id: str | None = None
    """In place of the agent's own messages, all the posts in this room."""
    unheard: Sequence[str] = ()
    """The senders whose posts are left out of that."""

    @property
    def has_start(self) -> bool:
        return self.after_seq is not None or self.after_time is not None


class MailStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._open: Counter[tuple[str, DeliveryState]] = Counter()

    def reload(self) -> None:
        """Count what is unread or unconfirmed, so that the common empty case needs no query."""
        rows = self._database.read(
            "SELECT recipient_id, state, count(*) FROM deliveries "
            "WHERE state IN ('queued', 'failed', 'offered') GROUP BY recipient_id, state"
        )
        self._open = Counter({(who, DeliveryState(state)): number for who, state, number in rows})

    def count(self, recipient_id: str, state: DeliveryState) -> int:
        return self._open.get((recipient_id, state), 0)

    def unread_count(self, recipient_id: str) -> int:
        total = 0
        for state in UNREAD:
            total += self._open.get((recipient_id, state), 0)
        return total

    def recipients_with(self, state: DeliveryState) -> list[str]:
        return [who for (who, each), number in self._open.items() if each is state and number]

    def add_message(self, message: Message) -> int:
        sql = f"INSERT INTO messages VALUES ({_LATEST} + 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        return self._database.write(sql, _message_row(message)).lastrowid or 0

    def add_delivery(self, delivery: Delivery, now: float) -> None:
        self._database.write(
            "INSERT INTO deliveries VALUES (?, ?, 'queued', ?, ?, 0, NULL, NULL, '', ?)",
            (delivery.seq, delivery.recipient_id, delivery.wakes, delivery.awaited, now),
        )
        self._open[delivery.recipient_id, DeliveryState.QUEUED] += 1

    def save(self, delivery: Delivery, state: DeliveryState, now: float) -> None:
        """Store `delivery`, moving it to `state`."""
        offer = delivery.offers, delivery.link_id, delivery.call_number
        key = delivery.seq, delivery.recipient_id
        self._database.write(
            "UPDATE deliveries SET state = ?, awaited = ?, offers = ?, link_id = ?, "
            "call_number = ?, detail = ?, changed_at = ? WHERE seq = ? AND recipient_id = ?",
            (state.value, delivery.awaited, *offer, delivery.detail, now, *key),
        )
        self._open[delivery.recipient_id, delivery.state] -= 1
        self._open[delivery.recipient_id, state] += 1
        delivery.state = state

    def message(self, seq: int) -> Message:
        return self._messages("m.seq = ?", (seq,))[0]

    def at(self, seq: int) -> Message | None:
        return next(iter(self._messages("m.seq = ?", (seq,))), None)

    def with_id(self, message_id: str) -> Message | None:
        return next(iter(self._messages("m.id = ?", (message_id,))), None)

    def origin(self, seq: int) -> tuple[str, str]:
        """A message's id and its sender's."""
        return self._database.read("SELECT id, sender_id FROM messages WHERE seq = ?", (seq,))[0]

    def with_key(self, sender_id: str, key: str) -> Message | None:
        sql = "SELECT seq FROM messages WHERE sender_id = ? AND key = ?"
        found = self._database.read(sql, (sender_id, key))  # every send asks, and few find one
        return self.message(found[0][0]) if found else None

    def starting_with(self, prefix: str, agent_id: str | None) -> list[Message]:
        """Up to five messages by the start of their id; with an agent, its own and all posts."""
        where, values = "m.id >= ? AND m.id < ?", [prefix, prefix + "~"]
        if agent_id is not None:
            where += f" AND (m.room_id IS NOT NULL OR {_INVOLVES})"
            values += [agent_id, agent_id]
        return self._messages(f"{where} LIMIT 5", values)

    def first_reply(self, question: Message) -> Message | None:
        where = f"m.reply_to = ? AND m.kind != 'update' AND {_RECEIVED_BY} ORDER BY m.seq LIMIT 1"
        return next(iter(self._messages(where, (question.id, question.sender_id))), None)

    def deliveries(self, seq: int) -> list[Delivery]:
        return self._deliveries("d.seq = ?", (seq,))

    def in_state(self, recipient_id: str, state: DeliveryState) -> list[Delivery]:
        if not self.count(recipient_id, state):
            return []
        return self._deliveries("d.recipient_id = ? AND d.state = ?", (recipient_id, state.value))

    def awaited_from(self, recipient_id: str) -> list[Delivery]:
        sql = (
            f"SELECT {_DELIVERY} FROM deliveries d INDEXED BY deliveries_awaited "
            "WHERE d.recipient_id = ? AND d.awaited"
        )
        return [_delivery(row) for row in self._database.read(sql, (recipient_id,))]

    def unanswered_by_others(self, sender_id: str, limit: int) -> list[Message]:
        awaited = "SELECT seq FROM deliveries INDEXED BY deliveries_awaited WHERE awaited"
        where = f"m.seq IN ({awaited}) AND +m.sender_id = ? ORDER BY m.seq LIMIT ?"
        return self._messages(where, (sender_id, limit))

    def last_read(self, recipient_id: str, limit: int, *, but_from: str) -> list[Message]:
        rows = self._database.read(
            f"SELECT {_MESSAGE} FROM deliveries d CROSS JOIN messages m WHERE m.seq = d.seq "
            "AND d.recipient_id = ? AND d.state = 'read' AND m.sender_id != ? "
            "ORDER BY d.seq DESC LIMIT ?",
            (recipient_id, but_from, limit),
        )
        return [Message(*row) for row in reversed(rows)]

    def has_waking(self, recipient_id: str) -> bool:
        where = "d.recipient_id = ? AND d.state = 'queued' AND d.wakes LIMIT 1"
        return bool(self._deliveries(where, (recipient_id,)))

    def unread(
        self,
        recipient_id: str,
        limit: int,
        *,
        sender_id: str | None = None,
        topic: str | None = None,
        task_id: str | None = None,
    ) -> list[tuple[Message, Delivery]]:
        """The oldest unread mail. One query a state lets the index give the order."""
        rows: list[Row] = []
        for state in UNREAD:
            if self.count(recipient_id, state):
                rows += self._database.read(
                    f"SELECT {_MESSAGE}, {_DELIVERY} FROM deliveries d CROSS JOIN messages m "
                    "WHERE m.seq = d.seq AND d.recipient_id = ?1 AND d.state = ?2 "
                    "AND (?3 IS NULL OR m.sender_id = ?3) AND (?6 IS NULL OR m.task_id = ?6) "
                    "AND (?4 IS NULL OR m.topic = ?4 COLLATE NOCASE) ORDER BY d.seq LIMIT ?5",
                    (recipient_id, state.value, sender_id, topic, limit, task_id),
                )
        rows.sort(key=lambda row: row[_MESSAGE_WIDTH])
        return [
            (Message(*row[:_MESSAGE_WIDTH]), _delivery(row[_MESSAGE_WIDTH:]))
            for row in rows[:limit]
        ]

    def history(self, search: Search, limit: int) -> tuple[list[Message], int]:
        """The first matches after the search's start, else the latest; and how many there are."""
        me, peer = search.agent_id, search.peer_id
        outgoing = f"(m.sender_id = ? AND {_RECEIVED_BY})"
        among: tuple[str, tuple[object, ...]] = (_INVOLVES, (me, me))
        if search.room_id:
            among = (f"m.room_id = ? AND {_NOT_FROM}", (search.room_id, json.dumps(search.unheard)))
        elif peer:
            among = (f"({outgoing} OR {outgoing})", (me, peer, peer, me))
        clauses: list[tuple[str, tuple[object, ...]]] = [
            among,
            ("m.sender_id = ?", (me if search.only_sent else None,)),
            ("m.topic = ? COLLATE NOCASE", (search.topic,)),
            ("m.seq > ?", (search.after_seq,)),
            ("m.sent_at >= ?", (search.after_time,)),
        ]
        clauses = [clause for clause in clauses if None not in clause[1]]
        where = " AND ".join(sql for sql, _ in clauses)
        values = [value for _, some in clauses for value in some]
        order = "ASC" if search.has_start else "DESC"
        total = self._database.read(f"SELECT count(*) FROM messages m WHERE {where}", values)
        found = self._messages(f"{where} ORDER BY m.seq {order} LIMIT ?", [*values, limit])
        return found, total[0][0]

    def missed_posts(
        self, room_id: str, agent_id: str, seen: int, limit: int, unheard: Sequence[str] = ()
    ) -> tuple[list[Message], int]:
        """The latest of others' posts after `seen` that were not delivered; and their number."""
        where = f"m.room_id = ? AND m.seq > ? AND NOT {_INVOLVES} AND {_NOT_FROM}"
        values = [room_id, seen, agent_id, agent_id, json.dumps(unheard)]
        total = self._database.read(f"SELECT count(*) FROM messages m WHERE {where}", values)
        found = self._messages(f"{where} ORDER BY m.seq DESC LIMIT ?", [*values, limit])
        return found[::-1], total[0][0]

    def latest_seq(self) -> int:
        return int(self._database.read(f"SELECT {_LATEST}")[0][0])

    def starts_after(self, seq: int, limit: int, characters: int) -> list[Message]:
        """The next messages in the hub's order, with only the start of each text."""
        sql = f"SELECT {_MESSAGE_START} FROM messages m WHERE m.seq > ? ORDER BY m.seq LIMIT ?"
        return [Message(*row) for row in self._database.read(sql, (characters, seq, limit))]

    def latest_starts(self, agent_ids: list[str], limit: int, characters: int) -> list[Message]:
        """Likewise, the latest messages from or to any of these agents."""
        among = "IN (SELECT value FROM json_each(?2))"
        rows = self._database.read(
            f"SELECT {_MESSAGE_START} FROM messages m WHERE m.sender_id {among} OR EXISTS "
            f"(SELECT 1 FROM deliveries WHERE seq = m.seq AND +recipient_id {among}) "
            "ORDER BY m.seq DESC LIMIT ?3",
            (characters, json.dumps(agent_ids), limit),
        )
        return [Message(*row) for row in reversed(rows)]

    def partners(self, agent_id: str, since: float) -> set[str]:
        """Those who exchanged mail with an agent, among the hub's latest messages."""
        rows = self._database.read(
            "SELECT DISTINCT m.sender_id, d.recipient_id FROM messages m CROSS JOIN deliveries d "
            "WHERE m.seq > (SELECT max(seq) FROM messages) - 2000 AND d.seq = m.seq "
            "AND m.sent_at > ?2 AND m.address != 'all' AND ?1 IN (m.sender_id, d.recipient_id)",
            (agent_id, since),
        )
        return {each for row in rows for each in row} - {agent_id}

    def latest_pairs(self) -> dict[frozenset[str], int]:
        """Each two who wrote to one another among the hub's latest messages, with their last."""
        rows = self._database.read(
            "SELECT m.sender_id, d.recipient_id, max(m.seq) FROM messages m CROSS JOIN "
            "deliveries d WHERE m.seq > (SELECT max(seq) FROM messages) - 5000 AND d.seq = m.seq "
            "AND m.room_id IS NULL AND m.sender_id != d.recipient_id GROUP BY 1, 2 ORDER BY 3"
        )
        return {frozenset({sender, recipient}): seq for sender, recipient, seq in rows}

    def unread_by_origin(self, recipient_id: str) -> dict[str, tuple[int, int]]:
        """By room, or else by sender: how many messages are unread, and the last of them."""
        rows = self._database.read(
            "SELECT coalesce(m.room_id, m.sender_id), count(*), max(m.seq) FROM deliveries d "
            "CROSS JOIN messages m WHERE m.seq = d.seq AND d.recipient_id = ? "
            "AND d.state IN ('queued', 'failed') GROUP BY 1",
            (recipient_id,),
        )
        return {origin: (count, seq) for origin, count, seq in rows}

    def seen_from(self, sender_id: str, recipient_id: str, since: float) -> list[Message]:
        """What one has had from the other since then, the oldest first."""
        seen = (
            "SELECT seq FROM deliveries WHERE recipient_id = ? "
            "AND state IN ('offered', 'read', 'answered') AND changed_at >= ?"
        )
        where = f"m.seq IN ({seen}) AND m.sender_id = ? ORDER BY m.seq"
        return self._messages(where, (recipient_id, since, sender_id))

    def has_history(self, agent_id: str) -> bool:
        sent = "SELECT 1 FROM messages WHERE sender_id = ?1"
        received = "SELECT 1 FROM deliveries WHERE recipient_id = ?1"
        return bool(self._database.read(f"{sent} UNION ALL {received} LIMIT 1", (agent_id,)))

    def pass_on(self, recipient_id: str, heir_id: str) -> None:
        """Give one agent's mail, both ways, to another."""
        for table, column in (("deliveries", "recipient_id"), ("messages", "sender_id")):
            sql = f"UPDATE OR IGNORE {table} SET {column} = ? WHERE {column} = ?"
            self._database.write(sql, (heir_id, recipient_id))
        self.reload()

    def drop_settled(self, before: float) -> None:
        """Delete messages that every recipient was done with before a time."""
        old = (
            "SELECT seq FROM deliveries GROUP BY seq HAVING max(changed_at) < ? "
            "AND NOT max(state IN ('queued', 'relayed', 'failed', 'offered')) "
            "AND seq NOT IN (SELECT seq FROM asks)"
        )
        self.keep_numbering()
        self._database.write(f"DELETE FROM messages WHERE seq IN ({old})", (before,))
        self._database.write(f"DELETE FROM deliveries WHERE seq IN ({old})", (before,))

    def drop_posts(self, before: float, unseen: Mapping[str, int]) -> None:
        """Delete old posts. `unseen` gives, by room, the first that somebody still awaits."""
        old = self._database.read(
            "SELECT seq, room_id FROM messages m WHERE room_id IS NOT NULL AND sent_at < ? "
            "AND NOT EXISTS (SELECT 1 FROM deliveries WHERE seq = m.seq)",
            (before,),
        )
        self.keep_numbering()
        for seq, room_id in old:
            if seq < unseen.get(room_id, seq + 1):
                self._database.write("DELETE FROM messages WHERE seq = ?", (seq,))

    def keep_numbering(self) -> None:
        self._database.write(f"REPLACE INTO facts VALUES ('dropped_seq', {_LATEST})", ())

    def _messages(self, where: str, values: Iterable[object]) -> list[Message]:
        rows = self._database.read(f"SELECT {_MESSAGE} FROM messages m WHERE {where}", [*values])
        return [Message(*row) for row in rows]

    def _deliveries(self, where: str, values: tuple[object, ...]) -> list[Delivery]:
        rows = self._database.read(f"SELECT {_DELIVERY} FROM deliveries d WHERE {where}", values)
        return [_delivery(row) for row in rows]


def _delivery(row: Row) -> Delivery:
    seq, recipient_id, state, *rest = row
    return Delivery(seq, recipient_id, DeliveryState(state), *rest)
