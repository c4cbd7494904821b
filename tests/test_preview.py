import json
import re
import shutil
import struct
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pytest
import resvg_py
from support import FIXTURES, make_chart, make_song, run

from chartkit import (
    ChartkitError,
    Kind,
    LyricLine,
    Lyrics,
    Meter,
    Pause,
    Side,
    TempoChange,
    TempoMap,
)
from chartkit.play.palette import SNAPS
from chartkit.preview import draw_preview
from chartkit.preview.png import png_size, to_png

SVG = "{http://www.w3.org/2000/svg}"


def drawn(chart, **fields):
    return ElementTree.fromstring(draw_preview(make_song(chart, **fields), chart).svg.encode())


def texts(root):
    return [element.text for element in root.iter(SVG + "text")]


def marks(root, **style):
    """Where each shape of one style starts, among the columns."""
    paths = root.find(f"{SVG}g/{SVG}g")
    chosen = (p for p in paths if all(p.get(k.replace("_", "-")) == v for k, v in style.items()))
    points = (point for path in chosen for point in re.findall(r"M(\S+) (-?[\d.]+)", path.get("d")))
    return [(float(x), float(y)) for x, y in points]


def heads(root, snap):
    return marks(root, stroke=SNAPS[snap], stroke_linecap="round")


def test_notes_take_their_snap_colour_and_their_place():
    root = drawn(make_chart([(0, 0), (250, 1), (500 + 500 / 3, 2), (1000, 3), (1125, 0)]))
    (first, last), (eighth,), (twelfth,), (sixteenth,) = (heads(root, s) for s in (4, 8, 12, 16))
    assert first[0] == sixteenth[0] < eighth[0] < twelfth[0] < last[0]
    assert (eighth[1] - first[1]) / (last[1] - first[1]) == pytest.approx(0.25, abs=0.01)


def test_a_hold_runs_on_into_the_next_column():
    root = drawn(make_chart([(0, 0, 9000), (9500, 1)]))
    pieces = marks(root, stroke=SNAPS[4], opacity=".5")
    assert len({x for x, _ in pieces}) == len(pieces) > 1


def test_timing_lyrics_and_kinds_are_named():
    changes = (TempoChange(0, 120), TempoChange(192, 172.25, Meter(3, 4)))
    tempo = TempoMap(changes, stops=(Pause(96, 400),))
    chart = make_chart([(0, 0, Kind.MINE), (500, 1, 900, Kind.ROLL), (6000, 0)], tempo)
    root = drawn(chart, lyrics=Lyrics((LyricLine(4000, "Sing it"),)))
    assert {"120 BPM", "172.25 BPM", "3/4", "stop 400", "Sing it", "mine", "roll"} <= {*texts(root)}


def test_a_finding_rings_its_note():
    root = drawn(make_chart([(0, 0), (1250, 2), (1250, 2)]))
    (ring,) = (rect for rect in root.iter(SVG + "rect") if len(rect))
    x, y, width, height = (float(ring.get(name)) for name in ("x", "y", "width", "height"))
    note_x, note_y = heads(root, 8)[0]
    assert x < note_x < x + width < x + 25
    assert y < note_y < y + height
    assert ring[0].text.startswith("N001")


def test_text_stays_text():
    nasty = '</text><script>&"\0\ufffe\ud800]]>'
    root = drawn(
        make_chart([(0, 0)], name=nasty), title=nasty, lyrics=Lyrics((LyricLine(0, nasty),))
    )
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags == {"svg", "title", "rect", "text", "path", "g"}
    assert any(text.startswith('</text><script>&"') for text in texts(root))


@pytest.mark.parametrize(
    "chart",
    [
        make_chart([]),
        make_chart([(-5000, 0), (80_000_000, 0)]),
        make_chart([(0, 0), (60_000, 0)], TempoMap.constant(1e9)),
        make_chart([(0, 0), (60_000, 0)], TempoMap.constant(1e-6)),
    ],
    ids=["empty", "far apart", "fast", "slow"],
)
def test_odd_charts_give_a_small_picture_with_every_note(chart):
    root = drawn(chart)
    assert sum(len(heads(root, snap)) for snap in SNAPS) == len(chart.notes)
    assert int(root.get("height")) < 1500


def test_a_marathon_fits_what_viewers_open():
    chart = make_chart([(index * 4000 + lane, 0) for index in range(5000) for lane in (0, 30)])
    picture = draw_preview(make_song(chart), chart)
    assert max(picture.width, picture.height) < 32_767
    assert len(picture.svg) < 3_000_000


def test_the_command_saves_beside_the_source_and_replaces_nothing_unasked(tmp_path):
    source = shutil.copytree(FIXTURES / "demo", tmp_path / "demo") / "comet.osu"
    report = json.loads(run("preview", source, "--json").stdout)
    assert report["output"] == str(source.with_suffix(".svg"))
    assert "Comet" in texts(ElementTree.parse(report["output"]).getroot())
    with pytest.raises(ChartkitError, match="--force"):
        run("preview", source)
    run("preview", source, "--force")
    run("preview", source.parent, tmp_path / "out", "--chart", "normal")
    assert (tmp_path / "out" / "demo [Normal].svg").is_file()


def test_overlapping_holds_share_one_body():
    root = drawn(make_chart([(index * 500, 0, 60_000) for index in range(100)]))
    columns = {x for x, _ in heads(root, 4)}
    assert len(marks(root, stroke=SNAPS[4], opacity=".5")) <= len(columns) + 2


def duet(player, opponent):
    sides = ((player, Side.PLAYER), (opponent, Side.OPPONENT))
    return make_song(*(replace(make_chart(notes), side=side) for notes, side in sides))


def test_the_opponent_is_drawn_on_the_left_and_each_side_keeps_its_rings():
    song = duet([(0, 0), (0, 0)], [(1250, 3), (1250, 3)])
    root = ElementTree.fromstring(draw_preview(song, song.charts[0]).svg)
    player_x, opponent_x = heads(root, 4)[0][0], heads(root, 8)[0][0]
    assert player_x - opponent_x == 2 * 12  # An empty lane lies between them.
    rings = [rect for rect in root.iter(SVG + "rect") if len(rect)]
    assert sorted(float(ring.get("x")) + 5 for ring in rings) == [opponent_x, player_x]

    alone = ElementTree.fromstring(draw_preview(song, song.charts[0], both_sides=False).svg)
    assert not heads(alone, 8)


def test_findings_can_be_left_out():
    chart = make_chart([(0, 0), (1250, 2), (1250, 2)])
    assert "N001" not in draw_preview(make_song(chart), chart, lint=False).svg


def test_the_command_chooses_a_side(tmp_path):
    def preview(source, *more):
        return run("preview", FIXTURES / source, tmp_path, "--force", *more).stdout

    assert "and the opponent's" in preview("formats/psych")
    assert "opponent" not in preview("formats/psych", "--side", "player").rpartition("(")[2]
    assert "(opponent)].svg" in preview("formats/psych", "--side", "opponent")
    assert "and the opponent's" in preview("formats/psych", "--chart", "opponent", "--side", "both")
    with pytest.raises(ChartkitError, match="no opponent's side"):
        preview("demo", "--side", "opponent")


@pytest.mark.parametrize("arguments", [("out.PNG",), (".", "--png")])
def test_the_command_saves_a_png_of_the_size_that_it_reports(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    report = json.loads(run("preview", FIXTURES / "demo", *arguments, "--json").stdout)
    data = (tmp_path / report["output"]).read_bytes()
    assert data.startswith(b"\x89PNG")
    assert struct.unpack(">II", data[16:24]) == (report["width"], report["height"])


def test_a_marathon_takes_bounded_memory_as_a_png():
    width, height = png_size(18_000, 18_000)
    assert width == height < 7000


def test_png_text_is_drawn_on_a_machine_with_no_fonts(monkeypatch):
    bare = partial(resvg_py.svg_to_bytes, skip_system_fonts=True)
    monkeypatch.setattr(resvg_py, "svg_to_bytes", bare)
    page = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20" font-family="Segoe UI">'
        '<text y="15" font-weight="bold">{}</text></svg>'
    )
    pictures = {to_png(page.format(words), 40, 20) for words in ("", "a", "é", "Ж", "Ω", "…")}
    assert len(pictures) == 6
