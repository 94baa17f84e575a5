"""`crewline room` and `notes`."""

from typing import Annotated, Any

from crewline.cli import light_typer as typer
from crewline.cli.arguments import AsJson, Body, Group, text_or_input
from crewline.cli.calling import call
from crewline.cli.terminal import age, exit_if_json, print_passage, print_table, say
from crewline.core.views import Note, RoomInfo

commands = Group()
room_commands = commands.subgroup(
    "room",
    "Make and change rooms. Post with `crewline send '#NAME'`, and read with `inbox --peer`.",
)
note_commands = commands.subgroup("notes", "Read and write the project's shared notes.")

Name = Annotated[str, typer.Argument(help="The room's name.")]
Members = Annotated[list[str] | None, typer.Argument(help="Agents' names.")]
SomeMembers = Annotated[list[str], typer.Argument(help="Agents' names.")]
Topic = Annotated[str, typer.Argument(help="The note's topic.")]
_MODES = "For posts that don't mention a member: digest, push or mute."


@room_commands.default("list")
def list_rooms(as_json: AsJson = False) -> None:
    """List the rooms, their members and your unread posts."""
    _room(as_json, action="list")


@room_commands.command()
def create(
    name: Name,
    members: Members = None,
    topic: Annotated[str, typer.Option(help="What it is for.")] = "",
    mode: Annotated[str, typer.Option(help=_MODES)] = "digest",
    as_json: AsJson = False,
) -> None:
    """Make a room. You are in every room."""
    _room(as_json, action="create", name=name, members=members, topic=topic, mode=mode)


@room_commands.command()
def invite(name: Name, members: SomeMembers, as_json: AsJson = False) -> None:
    """Put agents in a room."""
    _room(as_json, action="invite", name=name, members=members)


@room_commands.command()
def remove(name: Name, members: SomeMembers, as_json: AsJson = False) -> None:
    """Take agents out of a room."""
    _room(as_json, action="leave", name=name, members=members)


@room_commands.command()
def mode(
    name: Name,
    mode: Annotated[str, typer.Argument(help=_MODES)],
    members: Members = None,
    as_json: AsJson = False,
) -> None:
    """Set how these members, or all, hear a room."""
    _room(as_json, action="mode", name=name, mode=mode, members=members)


@room_commands.command()
def close(name: Name) -> None:
    """End a room. Its members still get what they had not seen."""
    call("room.close", object, name=name)
    say("The room is closed.")


@note_commands.default("list")
def list_notes(as_json: AsJson = False) -> None:
    """List the notes."""
    notes = call("notes", list[Note], action="list")
    exit_if_json(as_json, notes)
    rows = [[note.topic, note.author, age(note.at), note.text] for note in notes]
    print_table(["Topic", "By", "Age", "Starts"], rows, "No notes.")


@note_commands.command()
def read(topic: Topic, as_json: AsJson = False) -> None:
    """Show a note."""
    (note,) = call("notes", list[Note], action="read", topic=topic)
    exit_if_json(as_json, note)
    print_passage(note.topic, " · ".join([f"by {note.author}", *note.files]), note.text)


@note_commands.command()
def write(
    topic: Topic,
    text: Body = "-",
    file: Annotated[list[str] | None, typer.Option(help="A file that it concerns.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a note, in place of any on that topic."""
    (note,) = call(
        "notes", list[Note], action="write", topic=topic, text=text_or_input(text), files=file
    )
    exit_if_json(as_json, note)
    say("Saved.")


@note_commands.command()
def delete(topic: Topic) -> None:
    """Delete a note. `crewline log --full` still has its text for a time."""
    call("notes", list[Note], action="delete", topic=topic)
    say("Deleted.")


def _room(as_json: bool, **arguments: Any) -> None:
    rooms = call("room", list[RoomInfo], **arguments)
    exit_if_json(as_json, rooms if arguments["action"] == "list" else rooms[0])
    empty = "No rooms. Make one with `crewline room create NAME`."
    print_table(["Room", "Unread", "Members", "Topic"], map(_room_row, rooms), empty)


def _room_row(room: RoomInfo) -> list[str]:
    members = ", ".join(f"{name} ({mode})" for name, mode in room.members.items())
    name = f"#{room.name}" + (" (paused)" if room.paused else "")
    return [name, str(room.unread or ""), members, room.topic]
