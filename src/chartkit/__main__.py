"""The `chartkit` command."""

import sys

from chartkit import __version__


def main() -> None:
    if sys.argv[1:] == ["--version"]:  # Answered before the command line's own imports.
        print(f"chartkit {__version__}")
        return
    from chartkit.cli.app import run

    run()


if __name__ == "__main__":
    main()
