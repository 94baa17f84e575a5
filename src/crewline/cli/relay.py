"""`crewline relay`. The relay itself is loaded only when it is run."""

import gc
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from crewline.bridge.home import Home
from crewline.cli import light_typer as typer
from crewline.cli.arguments import Group
from crewline.core.errors import Refusal
from crewline.system import processes

if TYPE_CHECKING:
    from ssl import SSLContext

    from crewline.relay.server import Relay

commands = Group()
SPARE_FILES = 256


@commands.command()
def relay(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 7447,
    listen: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    store: Annotated[
        str | None,
        typer.Option(
            envvar="CREWLINE_RELAY_STORE",
            help="A SQLite file, or postgresql://… for replicas. Else relay.db in CREWLINE_HOME.",
        ),
    ] = None,
    url: Annotated[
        list[str] | None, typer.Option(help="Admit only devices that dial this URL. Repeatable.")
    ] = None,
    cert: Annotated[Path | None, typer.Option(help="Serve TLS with this PEM chain.")] = None,
    key: Annotated[Path | None, typer.Option(help="Its private key, if in another file.")] = None,
    limit: Annotated[
        list[str] | None, typer.Option(help="Change a quota: NAME=VALUE. Repeatable.")
    ] = None,
) -> None:
    """Run a relay, which carries teams' encrypted mail and logs between devices."""
    from crewline.protocol.addresses import relay_address
    from crewline.relay.limits import Limits
    from crewline.relay.replica import Replica
    from crewline.relay.server import Relay, store_at
    from crewline.relay.store import Unavailable
    from crewline.system import loop

    try:
        limits, addresses = Limits.typed(limit or ()), [relay_address(each) for each in url or ()]
    except ValueError as error:
        raise Refusal("invalid", str(error)) from None
    tls = _tls(cert, key)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("websockets").setLevel(logging.CRITICAL)  # or any stranger could fill the log
    processes.allow_open_files(limits.connections + SPARE_FILES)
    try:
        location = store or str(Path(Home().path, "relay.db"))
        # At the usual threshold, the collector scans every connection's objects again and again.
        gc.set_threshold(100_000)
        loop.run_fast(
            _serve(Relay(Replica(store_at(location), limits, addresses)), listen, port, tls)
        )
    except Unavailable as problem:
        raise Refusal("invalid", str(problem)) from None
    except OSError as error:
        reason = f"Can't listen on {listen}, port {port}: {error.strerror}."
        raise Refusal("invalid", f"{reason} Give another --listen or --port.") from None


async def _serve(relay: "Relay", host: str, port: int, tls: "SSLContext | None") -> None:
    import asyncio

    from crewline.system import loop

    stopped = asyncio.Event()
    loop.on_stop_request(stopped.set)
    async with relay.serving(host, port, tls) as bound:
        shown = f"[{host}]" if ":" in host else host
        print(f"Listening on {'wss' if tls else 'ws'}://{shown}:{bound}", flush=True)
        if not relay.replica.addresses and host not in ("127.0.0.1", "::1", "localhost"):
            print("Without --url, a login made for another relay works here too.", file=sys.stderr)
        await stopped.wait()


def _tls(cert: Path | None, key: Path | None) -> "SSLContext | None":
    import ssl

    if not cert:
        if key:
            raise Refusal("invalid", "--key needs --cert.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, password="")
    except OSError as error:
        raise Refusal(
            "invalid",
            f"Can't use {cert} for TLS: {error.strerror}. Give --cert a PEM certificate chain, "
            "and --key its key, without a passphrase.",
        ) from None
    return context
