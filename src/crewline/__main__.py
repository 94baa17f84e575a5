"""The `crewline` command. What hosts run must not pay for loading the CLI."""

import gc
import sys


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    if command in ("mcp", "hook", "listen") and "--help" not in arguments:
        from crewline.bridge.main import run

        sys.exit(run(command, arguments))

    gc.disable()  # what is loaded lives to the end, so scanning it only costs time
    from crewline.cli import quick

    if plain := quick.read(sys.argv[1:]):
        _loaded()
        quick.main(plain)
    else:
        from crewline.cli.main import main as run_cli

        _loaded()
        run_cli()


def _loaded() -> None:
    gc.freeze()
    gc.enable()


if __name__ == "__main__":
    main()
