"""The real command in a real process, and what happens when its surroundings fail it."""

import errno
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time

import pytest
from support import FIXTURES, listing, osu_text, run, write_tree

import chartkit
from chartkit.cli.app import COMMANDS
from chartkit.songs import saving
from chartkit.songs.workers import run_all

COMMAND = [sys.executable, "-m", "chartkit"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and devices")


def start(*args, stdout=subprocess.PIPE, env=(), **more):
    environment = {**os.environ, **dict(env)}
    command = [*COMMAND, *map(str, args)]
    return subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, env=environment, **more)


def finish(process):
    out, err = process.communicate(timeout=60)
    assert b"Traceback" not in err
    return process.returncode, out, err


def pack(folder, songs, notes=2):
    chart = osu_text(range(0, 125 * notes, 125))
    files = {"a.osu": chart, "audio.ogg": b"OggS vorbis"}
    return write_tree(
        folder, {f"s{n:03}/{name}": data for n in range(songs) for name, data in files.items()}
    )


def test_the_version_and_the_help_load_no_heavy_library():
    assert finish(start("--version"))[1].decode().strip() == f"chartkit {chartkit.__version__}"
    imports = finish(start("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}))[2].decode()
    assert "typer" in imports
    assert not {"numpy", "pydantic", "mido", "chardet", "av", "yaml"} & set(imports.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_commands_help_has_an_example(command):
    assert f"  chartkit {command}" in run(command, "--help").stdout.partition("Example")[2]


def test_the_shell_can_complete_a_command():
    asking = {
        "_CHARTKIT_COMPLETE": "complete_bash",
        "COMP_WORDS": "chartkit conv",
        "COMP_CWORD": "1",
    }
    assert finish(start(env=asking))[1].split() == [b"convert"]


@pytest.mark.parametrize("encoding", ["cp437", "cp1252", "ascii"])
def test_a_console_that_is_not_utf8_still_gets_its_report(tmp_path, encoding):
    write_tree(tmp_path, {"彗星 é/a.osu": osu_text(title="彗星")})
    code, out, _ = finish(start("info", tmp_path, env={"PYTHONIOENCODING": encoding}))
    assert (code, b"Hard" in out, b"\x1b" in out) == (0, True, False)
    out = finish(start("info", tmp_path, "--json", env={"PYTHONIOENCODING": encoding}))[1]
    assert json.loads(out)["title"] == "彗星"


def test_workers_started_by_spawn_convert_a_pack(tmp_path):
    script = "import multiprocessing as m; m.set_start_method('spawn')\n"
    script += "from chartkit.__main__ import main; main()"
    args = ["convert", pack(tmp_path / "in", 3), tmp_path / "out", "--to", "sm", "--jobs", "2"]
    subprocess.run([sys.executable, "-c", script, *args], check=True, capture_output=True)
    assert len(listing(tmp_path / "out")) == 7


def die_on_two(job):
    if job == 2:
        os._exit(1)
    if job == 4:
        raise KeyError(job)
    return job


def blame(job, cause):
    return cause


@pytest.mark.skipif(
    multiprocessing.get_start_method() != "fork", reason="workers must see this module"
)
def test_a_worker_that_dies_or_crashes_fails_only_its_own_song():
    done = list(run_all(die_on_two, iter(range(80)), blame, 2))
    assert "stopped unexpectedly" in done.pop(2)
    assert "KeyError" in done.pop(3)
    assert done == [0, 1, 3, *range(5, 80)]


@posix_only
def test_after_ctrl_c_every_song_is_whole_and_skip_existing_finishes(tmp_path):
    source, out = pack(tmp_path / "in", 120, notes=2000), tmp_path / "out"
    process = start(
        *("convert", source, out, "--to", "sm", "--jobs", 2),
        start_new_session=True,
        # A shell makes its background jobs ignore Ctrl+C, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (out / "s003").exists() and process.poll() is None:
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGINT)
    code, _, err = finish(process)
    assert (code, b"--skip-existing" in err) == (130, True)
    songs = sorted(set(os.listdir(out)) - {"Pack.ini"})
    files = [f"{song}/{name}" for song in songs for name in ("Comet.sm", "audio.ogg")]
    assert listing(out) == ["Pack.ini", *files]
    assert len(os.listdir(out)) < 120
    assert finish(start("convert", source, out, "--to", "sm", "--skip-existing"))[0] == 0
    assert len(listing(out)) == 241


@posix_only
def test_a_closed_pipe_ends_the_run_with_a_message(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(
        "convert", pack(tmp_path / "in", 200), tmp_path / "out", "--to", "sm", stdout=writer
    )
    os.close(writer)
    code, _, err = finish(process)
    assert (code, b"could not be printed" in err) == (2, True)
    assert len(listing(tmp_path / "out")) == 2 * len(os.listdir(tmp_path / "out")) - 1


@posix_only
def test_a_disk_that_fills_up_leaves_no_half_song_and_spoils_no_old_file(tmp_path):
    import resource

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    write_tree(tmp_path, {"demo/Comet.sm": "old"})
    args = ("convert", FIXTURES / "demo", tmp_path, "--to", "sm", "--force")
    code, _, err = finish(
        start(*args, preexec_fn=limit_file_size, env={"PYTHONDONTWRITEBYTECODE": "1"})
    )
    assert (code, b"comet.ogg: cannot be written" in err) == (2, True)
    assert (listing(tmp_path), (tmp_path / "demo/Comet.sm").read_text()) == (
        ["demo/Comet.sm"],
        "old",
    )


def test_a_read_only_folder_is_named(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(saving.os, "makedirs", refuse)  # Tests may run as root, whom no mode stops.
    done = run("convert", FIXTURES / "demo", tmp_path, "--to", "sm")
    assert (done.exit_code, done.stderr) == (
        2,
        f"error: {tmp_path}: cannot be written: Permission denied\n",
    )


@posix_only
def test_workers_do_not_outlive_a_killed_run(tmp_path):
    source, out = pack(tmp_path / "in", 120, notes=2000), tmp_path / "out"
    process = start("convert", source, out, "--to", "sm", "--jobs", 2)
    while not (out / "s003").exists() and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    assert finish(process)[0] == -signal.SIGKILL  # This waits for all that hold its pipes.


def test_a_command_that_cannot_start_still_prints_its_json(tmp_path):
    code, out, _ = finish(start("play", tmp_path / "no.osu", "--autoplay", "--headless", "--json"))
    assert (code, "no such file" in json.loads(out)["error"]) == (2, True)
