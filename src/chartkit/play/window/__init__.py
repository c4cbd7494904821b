"""The windows of `play` and `calibrate`. They need the `play` extra."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # It would land in front of --json.
