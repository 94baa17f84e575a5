"""Addresses that name a machine for ssh, which may come from somebody else's invitation."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewline.protocol.addresses import SshHost, relay_address, remote_folder, ssh_host


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" SSH://Desk/ ", "ssh://Desk"),
        ("ssh://ann@desk.lan:22", "ssh://ann@desk.lan:22"),
        ("ssh://ann@corp.example@my_box:02222", "ssh://ann@corp.example@my_box:2222"),
        ("ssh://[::1]:2222", "ssh://[::1]:2222"),
        ("Local", "local"),
    ],
)
def test_an_address_keeps_all_that_ssh_minds(typed, address):
    assert relay_address(typed) == address


@pytest.mark.parametrize(
    "rest",
    [
        *("", "-oProxyCommand=x", "-x@desk", "ann@-x", "desk;x", "$(x)", "`x`@desk", "a b"),
        *("desk\n-x", "%h", "desk/code", "desk:code", "desk:0", "desk:65536", "ann:secret@desk"),
        *("dèsk", "[-x]", "d" * 201),
    ],
)
def test_an_address_that_is_more_than_a_machine_is_refused(rest):
    with pytest.raises(ValueError, match=r"ssh://\[USER@\]HOST|port"):
        relay_address(f"ssh://{rest}")


@given(st.text("ab1-_.@:[]/ $;'%\n", max_size=8))
def test_what_is_accepted_has_one_spelling_and_is_no_option_or_shell_syntax(rest):
    try:
        host = ssh_host(f"ssh://{rest}")
    except ValueError:
        return
    assert ssh_host(host.url) == host
    assert re.fullmatch(r"[\w:][\w.:-]* (\w[\w.@-]*)?", f"{host.name} {host.user}")


@pytest.mark.parametrize(
    ("typed", "host", "path"),
    [
        ("desk:code/shop", SshHost("desk"), "code/shop"),
        ("ann@desk:~/my shop:2", SshHost("desk", "ann"), "~/my shop:2"),
        ("desk:/srv/a@b", SshHost("desk"), "/srv/a@b"),
        ("[::1]:shop", SshHost("::1"), "shop"),
        ("ssh://ann@desk:2222/srv/shop", SshHost("desk", "ann", 2222), "/srv/shop"),
        ("ssh://desk/~/shop", SshHost("desk"), "~/shop"),
    ],
)
def test_a_clone_is_named_as_git_names_it(typed, host, path):
    assert remote_folder(typed) == (host, path)


@pytest.mark.parametrize(
    "typed", ["desk", "desk:", ":shop", "-oProxyCommand=x:shop", "ssh://desk", "wss://desk/shop"]
)
def test_a_clone_needs_a_machine_and_a_path(typed):
    with pytest.raises(ValueError, match="such as desk:code/shop"):
        remote_folder(typed)
