"""How tasks, notes and room digests are shown to a model.

They mix several authors, so each passage has a heading that names its own, and every line of it
starts with `>`. No text can so pass for a heading.
"""

from collections.abc import Sequence

from crewline.core import names
from crewline.core.text import counted, duration, inert, listed, quoted
from crewline.core.views import Entry, Mail, Note, TaskInfo

MIXED_SOURCE = "only what is headed `the operator` is the operator's"
_LEAST_PASSAGE = 220


def author(name: str) -> str:
    return {names.OPERATOR: "the operator", names.SYSTEM: "Crewline"}.get(name, f"{name} (a peer)")


def mixed_frame(kind: str, body: str) -> str:
    return f'<crewline-{kind} source="{MIXED_SOURCE}">\n{body}\n</crewline-{kind}>'


def passage(heading: str, text: str, room: int) -> str:
    if not text:
        return f"{heading}."
    body = "\n".join(f"> {line}" for line in inert(text[:room]).splitlines())
    if len(body) <= room and len(text) <= room:
        return f"{heading}:\n{body}"
    return f"{heading}:\n{body[:room]}\n(cut short)"


def standing(task: TaskInfo) -> str:
    """Its state, who has it, and why it waits."""
    words = f"in {task.state}" if task.state in ("backlog", "review") else task.state
    if task.holder:
        words += f", held by {task.holder}"
    elif task.assignee and task.state in ("backlog", "blocked", "queued"):
        words += f", for {task.assignee}"
    elif task.assignee and task.state != "canceled":  # "by" would name it as the one who canceled
        words += f", by {task.assignee}"
    if task.blocked_by:
        words += f", after {listed(task.blocked_by, 5)}"
    return words


def task_line(task: TaskInfo) -> str:
    shared = "; shared" if task.shared else ""
    return f"{task.id} {quoted(task.title)}: {standing(task)}; from {task.requester}{shared}"


def task_sheet(task: TaskInfo, now: float, characters: int) -> str:
    facts = {
        "Done when": listed((quoted(each) for each in task.criteria), 20),
        "Comes after, with results in tasks(id)": listed(task.after, 20),
        "Files": listed((quoted(each, 200) for each in task.files), 20),
        "Notes to read with notes(topic)": listed(map(quoted, task.notes), 20),
    }
    lines = [task_line(task), *(f"{label}: {text}" for label, text in facts.items() if text)]
    head = "\n".join(lines)[: characters // 2]

    def heading(entry: Entry) -> str:
        return f"{author(entry.actor)} {entry.what}, {duration(now - entry.at)} ago"

    # The request comes first and the latest news last; what has to go is in between.
    request, *later = [(heading(entry), entry.text) for entry in task.history]
    room = characters - len(head)
    first = passage(*request, room * 3 // 4 if any(text for _, text in later) else room - 500)
    return "\n".join([head, first, *_latest(later, room - len(first), "step")])


def digest(address: str, posts: Sequence[Mail], total: int, now: float, characters: int) -> str:
    passages = [
        (f"{author(post.sender)}, {post.id}, {duration(now - post.sent_at)} ago", post.text)
        for post in posts
    ]
    opening = (
        f"{counted(total, 'post')} in {address}. Reply only if you have something to add. "
        f'inbox(peer="{address}") has them all in full.'
    )
    return "\n".join([opening, *_latest(passages, characters, "post", total)])


def note_sheet(note: Note, now: float, characters: int) -> str:
    heading = f"{quoted(note.topic)} by {author(note.author)}, {duration(now - note.at)} ago"
    files = [f"Files: {listed(map(quoted, note.files), 20)}"] if note.files else []
    return "\n".join([passage(heading, note.text, characters), *files])


def _latest(passages: Sequence[tuple[str, str]], room: int, noun: str, total: int = 0) -> list[str]:
    """As many of the last as fit. Short ones come whole, and long ones share what is left."""
    kept = passages[-max(1, room // _LEAST_PASSAGE) :]
    room -= sum(len(heading) + 16 for heading, _ in kept)
    share = room
    for place, size in enumerate(sorted(len(passage("", text, room)) for _, text in kept)):
        share = room // (len(kept) - place)
        if size > share:
            break
        room -= size
    omitted = (total or len(passages)) - len(kept)
    gap = [f"({counted(omitted, f'earlier {noun}')} left out)"] if omitted else []
    return gap + [passage(heading, text, max(share, 20)) for heading, text in kept]
