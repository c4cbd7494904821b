"""The docs' examples run, their links lead somewhere, and their tables match the code."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from support import FIXTURES, ROOT, run

import chartkit
from chartkit.formats.registry import HEADINGS, format_rows

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES, tmp_path / "fixtures")
    monkeypatch.chdir(tmp_path)


@pages_with("python")
@pytest.mark.usefixtures("checkout")
def test_python_examples_run(page):
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    assert len(names) > 1


@pages_with("console")
@pytest.mark.usefixtures("checkout")
def test_commands_run_and_print_what_is_shown(page):
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"(?m)^\$ chartkit (.*)\n((?:(?!\$ ).*\n)*)", block):
            done = run(*shlex.split(command))
            if shown:
                assert done.stdout.replace("\\", "/").strip() == shown.strip()
            assert done.exit_code in ((0, 1) if shown else (0,)), command + done.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_table_of_formats_is_the_registrys():
    rows = [HEADINGS, ["---"] * len(HEADINGS), *format_rows()]
    table = "\n".join("| " + " | ".join(row) + " |" for row in rows)
    assert table in (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")


def sketches():
    """Commands shown on stand-in names, less their comments. A bare `play` would open a window."""
    lines = (line for page in PAGES for block in blocks(page, "text") for line in block.split("\n"))
    commands = (line.split("  ")[0] for line in lines if line.startswith("chartkit "))
    opens_window = re.compile(r"chartkit (calibrate|play(?!.*--headless))")
    return sorted({command for command in commands if not opens_window.match(command)})


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    song = chartkit.load(FIXTURES / "demo")
    song = replace(song, charts=(replace(song.charts[0], name="Easy"),))
    hero = replace(song, charts=(replace(song.charts[0], name="Expert"),))
    for name in ("osu", "sm", "osz", "qp", "mcz", "lrc", "kar"):
        chartkit.save(song, folder / f"song.{name}", force=True)
    shutil.copy(FIXTURES / "demo" / "comet.ogg", folder / "song.ogg")
    chartkit.save(song, folder / "song-hard.json")
    chartkit.save(song, folder / "song-chart.json", "vslice")
    chartkit.save(
        replace(song, charts=(replace(song.charts[0], name="Melody"),)), folder / "tune.mid"
    )
    for place, each, to in (
        ("BMS/My Song", song, "bms"),
        ("Songs/My Song", hero, "chart"),
        ("My Pack", song, "sm"),
        ("mods/my-mod", song, "psych"),
    ):
        chartkit.save(each, folder / place, to)
    return folder


@pytest.mark.parametrize("command", sketches())
def test_commands_on_stand_in_names_work(command, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "here"))
    name, *args = shlex.split(command)[1:]
    done = run(name, *args, *["--force"] * (name == "convert"))
    assert done.exit_code == 0, done.output
