"""The `chartkit` command."""

import gc
import sys

from chartkit import __version__


def main() -> None:
    if sys.argv[1:] == ["--version"]:  # Answered before the command line's own imports.
        print(f"chartkit {__version__}")
        return
    # Loading modules makes many objects and no garbage, and collecting at exit gains nothing.
    gc.set_threshold(100_000)
    from chartkit.cli.app import run

    try:
        run()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
