"""The progress bar, on a real terminal."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest
from support import osu_text, write_tree

pty = pytest.importorskip("pty")


def shown_on_a_terminal(*arguments):
    """What the command writes to stderr, with each module that it imports."""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-X", "importtime", "-m", "chartkit", *map(str, arguments)]
    shown = b""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        with suppress(OSError):  # Linux ends a closed terminal with an error.
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    return shown.decode()


def test_a_pack_has_a_bar_and_one_song_does_not_pay_for_it(tmp_path):
    pack = write_tree(tmp_path / "pack", {"a/a.osu": osu_text(), "b/b.osu": osu_text()})
    assert "2/2" in shown_on_a_terminal("convert", pack, "--to", "sm", "--dry-run")
    alone = shown_on_a_terminal("convert", pack / "a", "--to", "sm", "--dry-run")
    assert "chartkit.cli" in alone
    assert "rich.progress" not in alone
