"""Forgetting what is old. Unread mail is never dropped, nor an agent that has any mail."""

from typing import TYPE_CHECKING

from crewline.core.rooms import Mode

if TYPE_CHECKING:
    from crewline.hub.hub import Hub

_EVERY_SECONDS = 3600
_FIRST_AFTER_SECONDS = 60
_KEEP_RESULTS_SECONDS = 3600


def start(hub: "Hub", delay: float = _FIRST_AFTER_SECONDS) -> None:
    def run() -> None:
        start(hub, _EVERY_SECONDS)
        hub.transactions.soon(lambda: tidy(hub))

    hub.clock.after(delay, run)


def tidy(hub: "Hub") -> None:
    now = hub.clock.now()
    long_ago = now - hub.settings.number("mail.keep_days") * 86400
    hub.mail.drop_settled(long_ago)
    hub.facts.drop_results(now - _KEEP_RESULTS_SECONDS)
    hub.guard.drop_idle()
    hub.events.drop_old(long_ago)
    hub.meter_store.drop_old(long_ago)
    hub.board.drop_ended(long_ago)
    for extension in hub.extensions:
        extension.tidy(long_ago)
    awaited_from = {
        room.id: min(
            (
                member.seen + 1
                for agent_id, member in room.members.items()
                if member.mode is not Mode.MUTE and not hub.roster.is_remote(agent_id)
            ),
            default=room.latest + 1,
        )
        for room in hub.rooms.all()
    }
    hub.mail.drop_posts(long_ago, awaited_from)
    needed = {
        *hub.board.people(),
        *(agent_id for room in hub.rooms.all() for agent_id in room.members),
        *hub.identity.token_holders(),
        *(session.agent_id for session in hub.presence.sessions()),
        *(lease.holder_id for lease in hub.leasing.known()),
        *(agent_id for ids in hub.guard.paused() for agent_id in ids),
    }
    for agent in hub.roster.known():
        is_wanted = agent.id in needed or agent.policy or agent.seen_at > long_ago
        if not is_wanted and not hub.mail.has_history(agent.id):
            hub.waits.forget(agent.id)
            hub.roster.delete(agent)
