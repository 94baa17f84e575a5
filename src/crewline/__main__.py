"""The `crewline` command. What hosts run must not pay for loading the CLI."""

import gc
import sys


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    if command in ("mcp", "hook", "listen") and "--help" not in arguments:
        from crewline.bridge.main import run

        sys.exit(run(command, arguments))

    if command == "tunnel" and not arguments:  # what another machine runs here, through ssh
        from crewline.bridge import tunnel

        sys.exit(tunnel.run())

    gc.disable()  # what is loaded lives to the end, so scanning it only costs time
    from crewline.cli.main import main as run_cli

    gc.freeze()
    gc.enable()
    run_cli()


if __name__ == "__main__":
    main()
