"""The `crewline` command. What hosts run must not pay for loading the CLI."""

import sys


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    if command in ("mcp", "hook", "listen") and "--help" not in arguments:
        from crewline.bridge.main import run

        sys.exit(run(command, arguments))

    from crewline.cli.main import main as run_cli

    run_cli()


if __name__ == "__main__":
    main()
