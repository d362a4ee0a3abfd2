"""The entry point. A coding agent waits for its hook, so that starts without the other commands."""

import sys


def start() -> None:
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from honed.integrations.coding_agents.hook import main

        main(sys.argv[2:])
    else:
        from honed.cli import main as cli

        cli.start()


if __name__ == "__main__":
    start()
