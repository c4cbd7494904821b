import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from support import FIXTURES, make_chart, make_song, run

from chartkit import ChartkitError, Kind, LyricLine, Lyrics, Meter, Pause, TempoChange, TempoMap
from chartkit.play.palette import SNAPS
from chartkit.preview import draw_preview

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
