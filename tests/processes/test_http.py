"""MCP over streamable HTTP."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.bridge import USUAL_TOOLS, Result
from tests.support.waiting import eventually


def headers(issued):
    return {
        "Authorization": f"Bearer {issued['token']}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
    }


def body(tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


def post(issued, content, **more):
    return httpx2.post(issued["url"], content=content, headers=headers(issued) | more, timeout=60)


def call(issued, tool, **arguments):
    return Result.of(post(issued, body(tool, **arguments)).json())


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_sdks_client_is_the_agent_of_its_token_across_a_restart(world, mode):
    issued, other = world.json("agent", "token", "ann"), world.json("agent", "token", "bob")
    assert urlsplit(issued["url"]).hostname == "127.0.0.1"

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {issued['token']}"}) as http,
        Client(streamable_http_client(issued["url"], http_client=http), mode=mode) as client,
    ):
        assert len((await client.list_tools()).tools) == len(USUAL_TOOLS)
        world.kill_hub()
        world.cli("hub", "start")
        await client.call_tool("send", {"to": "bob", "text": "over HTTP"})

    assert 'from="ann"' in call(other, "inbox").ok


def test_only_a_current_token_from_loopback_is_let_in(world):
    old, issued = world.json("agent", "token", "ann"), world.json("agent", "token", "ann")
    with world.client("bob"):
        pass

    assert post(issued, body("status")).status_code == 200
    assert call(issued, "status", name="bob").refusal.startswith("conflict:")
    assert post(old, body("status")).status_code == 401
    assert post(issued, body("status"), Authorization="").status_code == 401
    assert post(issued, body("status"), Origin="http://example.invalid").status_code == 403
    assert post(issued, body("status"), Host="example.invalid").status_code == 421
    assert post(issued, "{not json").status_code == 400
    assert post(issued, "x" * 3_000_000).status_code == 413
    assert all(
        issued["token"].encode() not in file.read_bytes() for file in world.state.glob("*.db*")
    )
    world.cli("agent", "revoke", "ann")
    assert post(issued, body("status")).status_code == 401
    assert world.json("agent", "show", "ann")["agent"]["state"] == "offline"


@pytest.mark.parametrize("how", ["hangs up", "cancels"])
def test_a_client_that_gives_up_a_wait_loses_no_mail(world, how):
    issued, ann = world.json("agent", "token", "bob"), world.client("ann")
    waiting = body("inbox", wait_seconds=50)
    url = urlsplit(issued["url"])

    def is_waiting():
        return ann.peers()[0].state != "offline"

    if how == "cancels":
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        with ThreadPoolExecutor() as pool:
            blocked = pool.submit(post, issued, waiting)
            eventually(is_waiting)
            post(issued, json.dumps(cancel))
            assert blocked.result(10).status_code == 202
    else:
        lines = {**headers(issued), "Host": url.netloc, "Content-Length": len(waiting)}
        head = "".join(f"{name}: {value}\r\n" for name, value in lines.items())
        with socket.create_connection((url.hostname, url.port), timeout=10) as connection:
            connection.sendall(f"POST /mcp HTTP/1.1\r\n{head}\r\n{waiting}".encode())
            eventually(is_waiting)
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(100) == b""

    ann.send("bob", "hello")

    assert "hello" in call(issued, "inbox").ok


def test_stopping_the_hub_ends_a_blocked_request(world):
    issued, bob = world.json("agent", "token", "ann"), world.client("bob")
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(post, issued, body("send", to="bob", text="Well?", wait_seconds=50))
        assert bob.inbox(wait_seconds=30).messages

        world.cli("hub", "stop")

        assert blocked.exception(timeout=20) or blocked.result().is_server_error


def test_a_huge_body_gets_its_refusal_even_if_the_client_reads_only_after_sending(world):
    issued = world.json("agent", "token", "ann")
    with closing(HTTPConnection(urlsplit(issued["url"]).netloc, timeout=60)) as connection:
        connection.request(
            "POST", "/mcp", b"x" * 50_000_000, headers(issued) | {"Connection": "close"}
        )
        assert connection.getresponse().status == 413


def test_a_long_lease_comes_with_word_that_silence_ends_it(world):
    issued = world.json("agent", "token", "ann")
    assert "ends early" not in call(issued, "lease", resources="a.py").ok
    told = call(issued, "lease", resources="a.py", ttl_seconds=3600).ok
    assert "It ends early if you call no Crewline tool for 6m." in told
