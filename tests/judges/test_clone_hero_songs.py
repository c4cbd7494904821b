"""What scan-chart, the checker behind the game's song libraries, reports about our songs."""

import pytest
from judges.cases import generated_songs, songs_in, written_cases
from judges.parsers import JUDGES, Case
from support import FIXTURES, needs_corpus

import chartkit

pytestmark = pytest.mark.judges
scan = JUDGES["chart"].read

# These are remarks on the author's work. To act on one, a port would have to change or invent it.
ABOUT_THE_SOURCE = {
    *("noAlbumArt", "noSections", "noStarPower", "isDefaultBPM", "smallLeadingSilence"),
    *("babySustain", "badSustainGap", "brokenNote", "invalidChord"),
    *("difficultyForbiddenNote", "difficultyNotReduced"),
    *(
        f'Metadata is missing the "{detail}" property.'
        for detail in ("artist", "album", "genre", "year", "charter")
    ),
}


def faults(answer):
    return {kind for kind, text in answer["issues"] if not {kind, text} & ABOUT_THE_SOURCE}


def test_a_converted_song_is_playable_and_has_no_fault(tmp_path):
    chartkit.convert(FIXTURES / "demo", tmp_path, "chart")
    (chart,) = tmp_path.rglob("notes.chart")
    files = {path.name: path.read_bytes() for path in chart.parent.iterdir()}
    no_expert = files["notes.chart"].replace(b"[ExpertSingle]", b"[HardSingle]")
    folders = (files, files | {"notes.chart": no_expert}, files | {"song.ini": b"[song]\nname = A"})
    whole, *spoiled = scan([Case("", "notes.chart", folder, []) for folder in folders])
    assert (whole["playable"], whole["title"], faults(whole)) == (True, "Comet", set())
    assert list(map(faults, spoiled)) == [{"noExpert"}, {"missingValue"}]


@pytest.mark.parametrize(
    "source", ["fixtures", "generated", pytest.param("corpus", marks=needs_corpus)]
)
def test_no_port_from_another_game_has_a_fault(source):
    songs = generated_songs() if source == "generated" else songs_in(source)
    others = {name: song for name, song in songs.items() if song.format != "chart"}
    cases = [
        case._replace(files=case.files | {"song.ogg": b""})
        for case in written_cases(others, "chart")
        if all(chart.notes for chart in case.charts)
    ]
    found = {case.name: faults(answer) for case, answer in zip(cases, scan(cases), strict=True)}
    assert found
    assert {name: kinds for name, kinds in found.items() if kinds} == {}
