"""The team's rooms on this device. Each device gives a post to its own members."""

from collections.abc import Iterable
from dataclasses import replace

from crewline.core import rooms
from crewline.core.agents import Agent
from crewline.core.errors import Refusal
from crewline.core.mail import MAX_UNREAD, Message
from crewline.core.rooms import Member, Room
from crewline.core.shared import rooms as rules
from crewline.core.shared.orders import device_of, person
from crewline.core.shared.rooms import Hall, Kept, RoomOrder, Said, SharedRooms
from crewline.core.teams import Entry, Team
from crewline.hub.agents import ActivityLog
from crewline.hub.base import mint
from crewline.hub.board import Board
from crewline.hub.mail import Questions, Rooms
from crewline.hub.mail.membership import Membership
from crewline.hub.mail.posting import Posts
from crewline.store.mail import MailStore
from crewline.teams.shared.findings import Findings
from crewline.teams.shared.people import People
from crewline.teams.shared.replica import Replica

_AS_IN_MAIL = ("id", "kind", "text", "topic", "reply_to", "at_idle")


class RoomReplica(Replica[SharedRooms, RoomOrder]):
    """Each team's rooms and latest posts."""

    _mail: MailStore
    _activity: ActivityLog
    _rooms: Rooms
    _questions: Questions
    _posts: Posts
    _membership: Membership
    _board: Board

    kind = "room"
    state_type = SharedRooms
    row_type = Kept
    order_type = RoomOrder

    def changed(self, by: Agent, before: Room | None, after: Room | None) -> None:
        if team := self._teams.of(by.project_id):
            if self._settings.wall_to_devices(by):  # all that it tells the team is who has left
                after = before and after and rooms.without_members(before, _gone(before, after))
            self._pass_on(team, by, before, after)

    def posted(self, sender: Agent, room: Room, post: Message) -> None:
        team = self._teams.of(room.project_id)
        if team is None or not room.is_shared or self._settings.wall_to_devices(sender):
            return
        people = self.people(team)
        remote = {self._roster.get(e).name: e for e in room.members if self._roster.is_remote(e)}
        task = self._board.table.tasks.get(post.task_id or "")
        fields = {name: getattr(post, name) for name in _AS_IN_MAIL}
        command = rules.Post(
            **fields,
            room=room.name,
            task_id=task.id if task and task.is_shared else None,
            calls=tuple(people.person(remote[e]) for e in rooms.mentioned(post.text, list(remote))),
        )
        self.post(people, sender.id, command=command)

    def begin(self, team: Team) -> None:
        for room in self._rooms.all(team.project_id):
            self.changed(self._roster.operator_of(team.project_id), None, room)

    def play(self, team: Team, entry: Entry, order: RoomOrder, people: People) -> None:
        state, name = self.state(team), order.command.room
        before = state.hall(name)
        said = state.play(order, entry.device, entry.at)
        if said is None:
            by = self._roster.get(people.local(order.author(entry.device)))
            self._show(before, state.hall(name), people, by)
        elif entry.device != people.device:
            self._deliver(said, people)

    def refused(self, team: Team, order: RoomOrder, refusal: Refusal) -> Refusal:
        return Refusal(refusal.code, f"{refusal.reason} Other devices did not get it.")

    def is_news(self, order: RoomOrder) -> bool:
        return isinstance(order.command, rules.Open | rules.Post)

    def named_in(self, state: SharedRooms) -> Iterable[str]:
        yield from (each for hall in state.halls() for each in hall.members)
        yield from (each.sender for each in state.posts())

    def catch_up(self, before: SharedRooms, after: SharedRooms, people: People) -> None:
        by = self._roster.get(people.local(person("human", people.source)))
        for name in dict.fromkeys(each.name for each in (*before.halls(), *after.halls())):
            self._show(before.hall(name), after.hall(name), people, by)
        for said in after.posts():
            if said.post.id not in before.rows and device_of(said.sender) != people.device:
                with self._mailboxes.hushed(not self._devices.may_act(device_of(said.sender))):
                    self._deliver(said, people)

    def restore(
        self, before: SharedRooms, after: SharedRooms, people: People, found: Findings
    ) -> int:
        if found.is_intact:
            self.catch_up(before, after, people)
            return 0
        team, own = people.team, self.people(people.team)
        # A room that the log has lost must not be taken for one that was closed.
        self.catch_up(SharedRooms(e for e in before.rows.items() if e[1].said), after, people)
        self.begin(team)
        latest = after.posts()
        since = latest[0].at if latest and latest[0].place else 0  # it has let older ones go
        count = 0
        for said in before.posts():
            is_lost = said.post.id not in after.rows and said.at >= since
            if is_lost and device_of(said.sender) == own.device and (by := own.find(said.sender)):
                self.post(own, by, command=said.post)
                count += 1
        return count

    def never_sent(self, team: Team, order: RoomOrder) -> None:
        if isinstance(post := order.command, rules.Post):
            news = f"This device has left team {team.name}, and {post.id} never reached the others."
            self.tell_author(team, order, news)

    def forget(self, team: Team) -> None:
        for room in self._rooms.all(team.project_id):
            remote = [each for each in room.members if self._roster.is_remote(each)]
            self._rooms.save(rooms.without_members(room, remote))
        super().forget(team)

    def _pass_on(self, team: Team, by: Agent, before: Room | None, after: Room | None) -> None:
        if not any(room and room.is_shared for room in (before, after)):
            return
        people = self.people(team)
        had, has = (room.members if room else {} for room in (before, after))
        commands: list[rules.Command] = []
        if after and (before is None or has.keys() - had):
            new = tuple(people.person(each) for each in has if each not in had)
            commands.append(
                rules.Open(room=after.name, topic=after.topic, mode=after.mode, members=new)
            )
        if after and (gone := tuple(people.person(each) for each in had if each not in has)):
            commands.append(rules.Leave(room=after.name, members=gone))
        if before and after is None:
            commands.append(rules.Close(room=before.name))
        for command in commands:
            self.post(people, by.id, command=command)

    def _named(self, team: Team, name: str) -> Room | None:
        shared = (each for each in self._rooms.all(team.project_id) if each.is_shared)
        return next((each for each in shared if each.name == name), None)

    def _show(self, before: Hall | None, after: Hall | None, people: People, by: Agent) -> None:
        """Only the difference, since the room here may be ahead of the log."""
        team = people.team
        if after is None:
            if before and (closed := self._named(team, before.name)):
                self._membership.remove(closed, by)
            return
        room, topic = self._named(team, after.name), after.topic
        had = before.members if before and room else ()
        if room is None:
            room_id = mint("r")
            room = Room(room_id, team.project_id, after.name, mode=after.mode, is_shared=True)
            self._activity.record(room.project_id, "room", by.id, "created", room.address, topic)
        gone = [people.local(each) for each in had if each not in after.members]
        joined = (people.local(each) for each in after.members if each not in had)
        new = [e for e in joined if e not in room.members and self._may_join(e, by)]
        staying = rooms.without_members(room, gone).members
        members = {**dict.fromkeys(new, Member(room.mode, room.latest)), **staying}
        room = self._rooms.save(replace(room, topic=topic, members=members))
        for agent_id in new if by.is_remote else ():
            self._membership.welcome(agent_id, room, by)

    def _may_join(self, agent_id: str, by: Agent) -> bool:
        agent = self._roster.get(agent_id)
        is_walled = by.is_remote and not agent.is_remote and self._settings.wall_to_devices(agent)
        return not (agent.is_operator or is_walled)

    def _deliver(self, said: Said, people: People) -> None:
        post, room = (said.post, self._named(people.team, said.post.room))
        if room is None or self._mail.with_id(post.id):
            return
        sender = self._roster.get(people.local(people.vouched(said.sender)))
        parent = self._mail.with_id(post.reply_to or "")
        parent = parent if parent and parent.room_id == room.id else None
        task = self._board.table.tasks.get(post.task_id or "")
        calls = [each for each in map(people.find, post.calls) if each]
        listeners = [
            each
            for each in self._posts.audience(room, sender, post.text, parent, calls)
            if not each.is_remote and self._mail.unread_count(each.id) < MAX_UNREAD
        ]
        message = Message(
            **post.model_dump(include=set(_AS_IN_MAIL)),
            sender_id=sender.id,
            address=room.address,
            sent_at=said.at - people.offset,
            key=post.id,
            task_id=task.id if task and task.is_shared else None,
            room_id=room.id,
        )
        wakes = post.kind != "update" and not room.is_paused
        seq, _ = self._mailboxes.post(message, [each.id for each in listeners], wakes=wakes)
        if parent and wakes:
            self._questions.answered(parent, sender)
        self._posts.posted(room.id, sender, replace(message, seq=seq), listeners)


def _gone(before: Room, after: Room) -> list[str]:
    return [each for each in before.members if each not in after.members]
