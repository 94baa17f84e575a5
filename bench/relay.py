"""One relay process on SQLite with thousands of connected devices, each writing to a partner.

A message counts once it has been stored, delivered and acknowledged. The devices all run in this
process, so they send an envelope that was sealed beforehand.
"""

import asyncio
import resource
import tempfile
from time import perf_counter as now

import psutil
import uvloop

from bench.figures import BODY, SIZE
from crewline.protocol import frames
from crewline.protocol.layout import new_id
from crewline.protocol.letters import seal_letter
from crewline.relay.limits import Limits
from tests.support.devices import Device
from tests.support.relay import Relay

DEVICES = min(2000 * SIZE, Limits().connections - 100)  # with room to read its metrics
MESSAGES_EACH = 10
TARGET_RATE = 1000
IDLE_SECONDS = 20  # one ping from each device
_AT_ONCE = 100


def rows():
    """For each figure: its label, its value, and the least that it should be."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (DEVICES + 256, most))
    with tempfile.TemporaryDirectory() as folder, Relay(folder) as relay:
        return uvloop.run(_measure(relay))


async def _measure(relay):
    process = psutil.Process(relay.process.pid)

    def cpu():
        return sum(process.cpu_times()[:2])

    bare = process.memory_info().rss
    devices = [Device(relay.url) for _ in range(DEVICES)]
    pairs = [(device, devices[n ^ 1]) for n, device in enumerate(devices)]
    for start in range(0, DEVICES, _AT_ONCE):
        await asyncio.gather(*(_arrive(*each) for each in pairs[start : start + _AT_ONCE]))
    letter = seal_letter(devices[0].key, devices[1].id, new_id(), BODY.encode())
    receivers = asyncio.gather(*map(_receive, devices))

    before = cpu()
    await asyncio.sleep(IDLE_SECONDS)
    idle, memory = cpu() - before, process.memory_info().rss - bare

    before, began = cpu(), now()
    await asyncio.gather(receivers, *(_send(*each, letter) for each in pairs))
    seconds, busy, count = now() - began, cpu() - before, DEVICES * MESSAGES_EACH
    connected = relay.metric("devices")
    await asyncio.gather(*(each.close() for each in devices))
    return [
        ("Devices connected to one relay process", connected, DEVICES),
        ("Messages a second through it", count / seconds, TARGET_RATE),
        ("Relay CPU for a message (µs)", busy / count * 1e6, None),
        ("Relay memory for an idle device (KB)", memory / DEVICES / 1000, None),
        ("Relay CPU for an idle device (µs a second)", idle / IDLE_SECONDS / DEVICES * 1e6, None),
    ]


async def _arrive(device, partner):
    device.start()
    await device.insist(frames.Allow((partner.id,)))


async def _send(device, partner, letter):
    for _ in range(MESSAGES_EACH):
        await device.ask(frames.Send(partner.id, new_id(), letter))


async def _receive(device):
    left, done = MESSAGES_EACH, ()
    while left or done:
        parcels = (await device.ask(frames.Collect(done, wait=left > 0))).parcels
        left, done = left - len(parcels), tuple(each.number for each in parcels)
