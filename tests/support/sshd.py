"""A real sshd of the tests' own, on a loopback port, that logs in to a throwaway home.

    with Sshd(desk) as sshd:    # a login gets that world's HOME and PATH
        sshd.admit(laptop)      # whose `ssh` then knows it as `desk`

ssh finds ~/.ssh through the user's entry and not through HOME, so each world's `ssh` is a wrapper
that names a configuration, and that configuration names every file.
"""

import contextlib
import os
import pwd
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import psutil

from tests.support.postgres import UNSHARE, free_port
from tests.support.waiting import eventually

MISSING = "The tests need OpenSSH's sshd, and start their own. `.ci/run` shows how to install it."
SSHD = shutil.which("sshd", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
SSH, KEYGEN, AGENT, ADD = map(shutil.which, ("ssh", "ssh-keygen", "ssh-agent", "ssh-add"))


def _account():
    """What goes before sshd's command, and whom it logs in."""
    with contextlib.suppress(FileNotFoundError):
        _, real, count = Path("/proc/self/uid_map").read_text().split()[:3]
        if count == "1" and real != "0":  # root in name only, who can't change users as sshd would
            entry = pwd.getpwuid(int(real))
            return [UNSHARE, f"--map-user={real}", f"--map-group={entry.pw_gid}"], entry.pw_name
    if not os.geteuid():
        os.makedirs("/run/sshd", exist_ok=True)  # the empty folder that root's sshd insists on
    return [], pwd.getpwuid(os.geteuid()).pw_name


def new_key(file):
    subprocess.run([KEYGEN, "-q", "-t", "ed25519", "-N", "", "-f", file], check=True)
    return Path(f"{file}.pub").read_text()


class Sshd:
    def __init__(self, world):
        assert SSHD, MISSING
        self.world, self.port = world, free_port()
        self.folder = world.root / "sshd"
        self.folder.mkdir()
        self._prefix, self.user = _account()
        self.host_key = new_key(self.folder / "host")
        self.authorized = self.folder / "authorized"
        self.authorized.touch()
        (self.folder / "banner").write_text("Permission denied (to trespassers).\n")
        # A login shell would otherwise take this machine's PATH.
        for name in (".profile", ".zprofile"):
            (world.home / name).write_text(f"PATH={world.bin}\n")
        variables = " ".join(f"{name}={value}" for name, value in world.env.items())
        (self.folder / "config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\n"
            f"HostKey {self.folder}/host\n"
            f"AuthorizedKeysFile {self.authorized}\n"
            f"Banner {self.folder}/banner\n"
            f"SetEnv {variables}\n"
            "PidFile none\nStrictModes no\nUsePAM no\nPermitUserRC no\nDisableForwarding yes\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen(
            [*self._prefix, SSHD, "-D", "-f", self.folder / "config", "-E", self.folder / "log"],
            env=self.world.env,
            stdin=subprocess.DEVNULL,
        )
        eventually(self._listens, describe=(self.folder / "log").read_text)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def admit(self, world, alias="desk"):
        return Client(self, world, alias)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Client:
    """The ssh of one world, with a key that the server accepts."""

    def __init__(self, sshd, world, alias):
        self.world, self.folder = world, world.root / "ssh"
        self.folder.mkdir()
        self.key, self.known_hosts = self.folder / "key", self.folder / "known_hosts"
        self.config = self.folder / "config"
        with sshd.authorized.open("a") as authorized:
            authorized.write(new_key(self.key))
        self.known_hosts.write_text(f"[127.0.0.1]:{sshd.port} {sshd.host_key}")
        self.config.write_text(
            f"Host {alias}\nPort {sshd.port}\nUser {sshd.user}\n"
            f"Host *\nHostName 127.0.0.1\nIdentityFile {self.key}\n"
            "KexAlgorithms curve25519-sha256\n"  # quicker than the default
            f"UserKnownHostsFile {self.known_hosts}\nGlobalKnownHostsFile /dev/null\n"
        )
        self._runs = self.folder / "runs"
        self._runs.touch()
        ssh = shlex.join([SSH, "-F", str(self.config)])
        (world.bin / "ssh").write_text(f'#!/bin/sh\necho "$*" >>{self._runs}\nexec {ssh} "$@"\n')
        (world.bin / "ssh").chmod(0o755)

    def runs(self):
        """The arguments of each time that ssh was run."""
        return self._runs.read_text().splitlines()

    def processes(self):
        found = psutil.process_iter(["cmdline"])
        return [each for each in found if str(self.config) in (each.info["cmdline"] or ())]

    def move_key_to_agent(self):
        """Gives the variable that a terminal would then have."""
        address = self.world.root / "agent"
        self.world.spawn([AGENT, "-D", "-a", address], stdout=subprocess.DEVNULL)
        variable = {"SSH_AUTH_SOCK": str(address)}
        eventually(lambda: not subprocess.run([ADD, "-q", self.key], env=variable).returncode)
        self.key.unlink()
        return variable
