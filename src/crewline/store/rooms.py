"""Rooms and their members. Posts are messages."""

from pydantic import TypeAdapter

from crewline.core.rooms import Room
from crewline.store.database import Database

_ROOM = TypeAdapter(Room)


class RoomStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Room]:
        rows = self._database.read("SELECT fields FROM rooms")
        return [_ROOM.validate_json(fields) for (fields,) in rows]

    def save(self, room: Room) -> None:
        fields = _ROOM.dump_json(room).decode()
        self._database.write("REPLACE INTO rooms VALUES (?, ?)", (room.id, fields))

    def delete(self, room_id: str) -> None:
        self._database.write("DELETE FROM rooms WHERE id = ?", (room_id,))
