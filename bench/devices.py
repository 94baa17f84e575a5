"""From one device to another, on loopback. Times are in milliseconds.

Crewline goes through `crewline relay`, and syncs to disk on the sender, the relay and the receiver.
hcom goes through Mosquitto, which keeps nothing on disk.
"""

import contextlib
import json
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from bench import crewline, hcom
from tests.support.relay import Relay
from tests.support.team import Devices
from tests.support.waiting import eventually


def ours(world, n):
    with Relay(world.root / "relay") as relay, Devices(world) as devices:
        desk, laptop = devices.team(relay.url, "desk", "laptop")
        for each in (desk, laptop):
            each.write_settings(f'device.name = "{each.name}"\n{crewline.SETTINGS}')
        ann, bob = desk.bridge("ann", modern=True), laptop.bridge("bob", modern=True)
        desk.sees("bob@laptop")
        return crewline.timed_sends(ann, bob, "bob@laptop", n)


def theirs(program, n):
    with _broker() as url, _device(program) as desk, _device(program) as laptop:
        _run(desk, "relay", "new", "--broker", url)
        token = max(re.findall(r"[\w=-]+", _run(desk, "relay", "token")), key=len)
        _run(laptop, "relay", "connect", token)
        desk.join("ann")
        laptop.join("bob")

        def address():
            names = (each["name"] for each in json.loads(_run(desk, "list", "--json")))
            return next((name for name in names if name.startswith("bob:")), None)

        return hcom.timed_sends(desk, laptop, eventually(address), n)


def _run(device, *arguments):
    result = device.run(*arguments)
    assert result.code == 0, result.out + result.err
    return result.out


@contextlib.contextmanager
def _device(program):
    with hcom.Hcom(program) as device:
        del device.env["HCOM_RELAY_ENABLED"]
        try:
            yield device
        finally:
            device.run("relay", "off")
            device.run("relay", "daemon", "stop")


@contextlib.contextmanager
def _broker():
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
    assert program, "This section needs Mosquitto: apt-get install mosquitto"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "mosquitto.conf")
        # As root it would change to a user of its own, which a user namespace does not have.
        settings.write_text(
            f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\nuser root\n"
        )
        with subprocess.Popen([program, "-c", settings], stderr=subprocess.DEVNULL) as broker:
            try:
                eventually(is_listening)
                yield f"mqtt://127.0.0.1:{port}"
            finally:
                broker.kill()
