"""The single program that PyInstaller builds. CHARTKIT_PROGRAM gives its path."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import av
import psutil
import pytest
import soundfile
from support import FIXTURES, osu_text, run, write_tree

import chartkit

PROGRAM = os.environ.get("CHARTKIT_PROGRAM") and os.path.abspath(os.environ["CHARTKIT_PROGRAM"])
pytestmark = pytest.mark.skipif(not PROGRAM, reason="CHARTKIT_PROGRAM is not set")


@pytest.fixture
def start(tmp_path):
    """Starts the program away from the checkout, with no way to find this Python's packages."""
    started = []

    def start(*args, **more):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")} | more
        command = [PROGRAM, *map(str, args)]
        started.append(
            subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)
        )
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.communicate(timeout=60)


def report_of(process):
    return json.loads(process.communicate(timeout=120)[0])


def aac(seconds):
    """The start of the demo's music in a format that only FFmpeg decodes."""
    samples, rate = soundfile.read(FIXTURES / "demo/comet.ogg", dtype="float32", always_2d=True)
    frame = av.AudioFrame.from_ndarray(samples[None, : seconds * rate, 0].copy(), "fltp", "mono")
    frame.sample_rate = rate
    file = BytesIO()
    with av.open(file, "w", "ipod") as container:
        stream = container.add_stream("aac", rate, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def workers_of(process):
    """The ids of the workers that it starts before it ends. Its report must fit in a pipe."""
    seen, deadline = set(), time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
            seen |= {each.pid for each in children if "--multiprocessing-fork" in each.cmdline()}
        time.sleep(0.05)
    return seen


def test_a_pack_is_converted_on_several_workers(start, tmp_path):
    music = aac(4)
    songs = {f"s{n}": [500 + 250 * n, 2000, 2500] for n in range(3)}
    for name, times in songs.items():
        chart = osu_text(times, title=name, audio="a.m4a")
        write_tree(tmp_path / "pack" / name, {"a.osu": chart, "a.m4a": music})
    process = start("convert", "pack", "out", "--to", "sm", "--sync", "off", "-j", 3, "--json")
    assert len(workers_of(process)) > 1
    results = report_of(process)["results"]
    assert process.returncode == 0

    import simfile  # It is slow to import, and these tests are mostly skipped.
    from simfile.notes import NoteData
    from simfile.notes.timed import time_notes
    from simfile.timing import TimingData

    for result, times in zip(results, songs.values(), strict=True):
        (path,) = (tmp_path / each for each in result["outputs"] if each.endswith(".sm"))
        song = simfile.open(str(path))
        notes = time_notes(NoteData(song.charts[0]), TimingData(song))
        assert [note.time * 1000 for note in notes] == pytest.approx(times, abs=2)
        samples, rate = soundfile.read(path.parent / song.music)
        assert len(samples) / rate == pytest.approx(4, abs=0.1)
        assert abs(samples).max() > 0.05


def test_every_format_is_read_as_it_is_outside_the_program(start):
    arguments = ("convert", FIXTURES / "formats", "out", "--to", "json", "--dry-run", "--json")
    assert report_of(start(*arguments)) == json.loads(run(*arguments, "-j", 1).stdout)


def test_a_png_has_its_font_and_legacy_text_is_decoded(start, tmp_path):
    write_tree(tmp_path, {"a.lrc": "[00:01.00]Привет, как твои дела сегодня".encode("cp1251")})
    assert report_of(start("preview", "a.lrc", "a.png", "--json"))["notes"] == 1
    run("preview", tmp_path / "a.lrc", "--encoding", "cp1251", "-o", tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_every_command_loads_for_the_help(start):
    assert b"convert" in start("--help").communicate(timeout=120)[0]


def test_with_no_arguments_it_opens_a_page_that_converts(start_server, tmp_path, monkeypatch):
    opened = tmp_path / "opened"
    write_tree(tmp_path, {"browser.py": "import sys; open(sys.argv[1], 'w').write(sys.argv[2])"})
    monkeypatch.chdir(tmp_path)  # BROWSER cannot hold every path.
    monkeypatch.setenv("BROWSER", f"'{Path(sys.executable).as_posix()}' browser.py opened %s")
    server = start_server([PROGRAM])
    page = server.request("GET", "/").body.decode()
    linked = re.findall(r'(?:src|href)="/?([^"#:]+)"', page)
    assert {server.request("GET", "/" + path).status for path in linked} == {200}

    server.add({"a/a.osu": osu_text(audio="a.m4a").encode(), "a/a.m4a": aac(2)})
    download = server.request("GET", server.convert("sm")["download"]["url"]).body
    song = chartkit.load(download)
    assert [note.lane for note in song.charts[0].notes] == [0, 1]
    assert song.folder.read(song.audio).startswith(b"OggS")
    assert opened.read_text() == server.address
    server.call("POST", "/quit")
    assert server.process.wait(60) == 0
    assert not list(server.temp.iterdir())
