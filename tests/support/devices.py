"""Bare devices for trying a relay: a key and a line, with no hub."""

import asyncio
import contextlib
import functools

import pytest

from crewline.protocol import frames
from crewline.protocol.invitations import Invitation
from crewline.protocol.keys import DeviceKey
from crewline.protocol.layout import new_id
from crewline.protocol.logs import Keyring, seal_entry, seal_rotation
from crewline.teams.link.connection import RelayConnection


def never(author, id_):
    return False


@functools.cache
def known_invitation():
    return Invitation.generate()


def new_code():
    """Deriving keys is slow on purpose, so most tests file one invitation under many codes."""
    return bytes.fromhex(new_id()[:12]).hex("-", 2).upper()


@contextlib.contextmanager
def refused(code):
    with pytest.raises(frames.Refused) as caught:
        yield
    assert caught.value.code == code, caught.value.reason


async def problem_of(url, key=None):
    changed = asyncio.Event()
    line = RelayConnection(url, key or DeviceKey.generate(), on_change=changed.set)
    line.start()
    try:
        await asyncio.wait_for(changed.wait(), 30)
        return line.problem
    finally:
        await line.close()


class Device(RelayConnection):
    def __init__(self, url, key=None):
        self.key = key or DeviceKey.generate()
        self.id = self.key.device
        self.pushes = asyncio.Queue()
        super().__init__(url, self.key, on_push=self.pushes.put_nowait)

    async def create(self, *others):
        ring = Keyring.generate()
        await self.ask(frames.Create(ring.log))
        code = others and await self.invite(ring)
        for other in others:
            await other.join(code)
        return ring

    async def invite(self, ring, **terms):
        invitation, code = known_invitation(), new_code()
        welcome = invitation.seal_welcome(ring)
        await self.ask(
            frames.Invite(ring.log, ring.epoch, code, invitation.verifier, welcome, **terms)
        )
        return code

    async def join(self, code):
        welcome = await self.ask(frames.Join(code, known_invitation().proof(self.id)))
        return known_invitation().open_welcome(welcome.data)[0]

    def entry(self, ring, payload=b"", **terms):
        id_ = new_id()
        return frames.Append(ring.log, id_, seal_entry(self.key, ring, id_, payload), **terms)

    def rotation(self, ring, *kept):
        id_, members = new_id(), tuple(each.id for each in kept)
        return frames.Rotate(ring.log, id_, seal_rotation(self.key, ring, id_, members), members)

    async def whole_log(self, ring):
        entries = []
        while (page := await self.insist(frames.Read(ring.log, len(entries)))).entries:
            entries += page.entries
        return entries
