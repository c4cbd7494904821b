"""StepF2's co-op charts, where each player's notes have a letter."""

from dataclasses import replace

from support import edited, export, parse, played

from chartkit.model import Fault


def ssc(rows, style="pump-single"):
    data = "\n".join(rows.split())
    return f"#VERSION:0.83;\n#BPMS:0=120;\n#NOTEDATA:;\n#STEPSTYPE:{style};\n#NOTES:\n{data}\n;\n"


ROWS = "X0y00 0Z000 z0300 3000{x|n|0|0} , 0Y003"


def test_capitals_are_taps_and_small_letters_are_hold_heads():
    song = parse("a.ssc", ssc(ROWS))
    (chart,) = song.charts
    assert played(chart) == [
        (0, 0), (0, 2, 1000), (500, 1), (1000, 0, 1500), (1500, 4, 2000), (2000, 1),
    ]  # fmt: skip
    assert [note.detail.type[-1] for note in chart.notes] == list("123312")
    assert [notice.fault for notice in song.notices] == [Fault.GUESSED]


def test_another_game_gets_every_note_and_is_told_that_the_players_merge():
    exported = export(parse("a.ssc", ssc(ROWS)), "osu")
    assert (len(exported.reread().charts[0].notes), exported.losses) == (6, {"note-types": 6})


def test_an_edited_chart_keeps_its_letters_and_its_halves():
    def rows(first, second):
        halves = (
            " ".join(row.ljust(10, "0") for row in (half, "", "", "")) for half in (first, second)
        )
        return ssc(" & ".join(halves), "pump-routine")

    song = parse("a.ssc", rows("1Y", "001Z"))
    moved = tuple(note._replace(lane=note.lane + 1) for note in song.charts[0].notes)
    assert export(edited(song, notes=moved), "ssc").text.split() == rows("01Y", "0001Z").split()


def test_a_chart_with_no_simfile_behind_it_gets_plain_notes():
    song = replace(edited(parse("a.ssc", ssc("X0y00 00300")), attachment=None), attachment=None)
    assert "10200" in export(song, "ssc").text
