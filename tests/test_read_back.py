"""Each refusal of the read-back check, driven by a writer with a fault. Nothing may be saved."""

from dataclasses import replace

import pytest
from support import edited, listing, make_chart, make_song

import chartkit
from chartkit import Kind, LyricLine, Lyrics, Side, limits
from chartkit.formats.base import Format

SONG = make_song(
    make_chart([(500, 0), (1000, 1, 1500), (2000, 2)], side=Side.PLAYER),
    lyrics=Lyrics((LyricLine(500, "far away"),)),
)
TAP, HOLD, LAST = SONG.charts[0].notes
REFUSAL = "the output failed the read-back check and was not saved: "


def with_notes(*notes):
    return lambda song: edited(song, notes=notes)


def later(note, start_ms, end_ms):
    return note.moved(SONG.charts[0].tempo, note.time_ms + start_ms, note.end_ms + end_ms)


def with_second_chart(song):
    return replace(song, charts=(*song.charts, replace(song.charts[0], name="Extra")))


def use_faulty_writer(monkeypatch, on_song=lambda song: song, on_files=lambda folder: folder):
    """Have every format write `on_song(song)`, and claim that the files hold the song itself."""
    write = Format.write

    def faulty(record, song, options):
        (folder,) = write(record, on_song(song), options)
        return [on_files(folder._replace(charts=dict.fromkeys(folder.charts, song.charts)))]

    monkeypatch.setattr(Format, "write", faulty)


def refusal(tmp_path, error=chartkit.ConvertError):
    with pytest.raises(error) as caught:
        chartkit.save(SONG, tmp_path / "out.json", "json")
    assert listing(tmp_path) == []
    return caught.value.message


WRONG_SONGS = {
    "the note at 00:01.000 in lane 2 is missing": with_notes(TAP, LAST),
    "the note at 00:02.000 in lane 4 is new": with_notes(TAP, HOLD, LAST, LAST._replace(lane=3)),
    "the note at 00:00.500 in lane 1 is of another kind": with_notes(
        TAP.as_kind(Kind.LIFT), HOLD, LAST
    ),
    "the note at 00:02.000 in lane 3 moved (up to 2.1 ms": with_notes(
        TAP, HOLD, later(LAST, 2.1, 2.1)
    ),
    "the note at 00:01.000 in lane 2 moved (up to 3 ms": with_notes(TAP, later(HOLD, 0, 3), LAST),
    "Hard came back with other keys": lambda song: edited(song, keys=5),
    "or on the other side": lambda song: edited(song, side=Side.OPPONENT),
    "out.json holds 2 charts, not 1": with_second_chart,
    "out.json holds 0 charts, not 1": with_notes(),
    "the lyrics came back changed": lambda song: replace(
        song, lyrics=Lyrics((LyricLine(500, "far"),))
    ),
}
WRONG_FILES = {
    "it does not load: out.json": lambda folder: folder._replace(
        files={path: data[:-20] for path, data in folder.files.items()}
    ),
    "Hard is in none of the files": lambda folder: folder._replace(charts={}),
}


@pytest.mark.parametrize("cause", WRONG_SONGS)
def test_a_writer_that_changes_the_song_is_caught(cause, monkeypatch, tmp_path):
    use_faulty_writer(monkeypatch, on_song=WRONG_SONGS[cause])
    message = refusal(tmp_path)
    assert message.startswith(REFUSAL)
    assert cause in message


@pytest.mark.parametrize("cause", WRONG_FILES)
def test_a_writer_that_spoils_its_files_is_caught(cause, monkeypatch, tmp_path):
    use_faulty_writer(monkeypatch, on_files=WRONG_FILES[cause])
    assert refusal(tmp_path).startswith(REFUSAL + cause)


def test_output_that_is_past_a_limit_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "CHARTS", 1)
    use_faulty_writer(monkeypatch, on_song=with_second_chart)
    assert refusal(tmp_path, chartkit.LimitError).startswith("as json, ")


def test_a_slip_within_the_tolerance_is_saved_and_measured(monkeypatch, tmp_path):
    use_faulty_writer(monkeypatch, on_song=with_notes(TAP, HOLD, later(LAST, 1.9, 1.9)))
    result = chartkit.save(SONG, tmp_path / "out.json", "json")
    assert (result.max_error_ms, listing(tmp_path)) == (pytest.approx(1.9), ["out.json"])
