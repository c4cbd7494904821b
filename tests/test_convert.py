"""`chartkit convert` on single files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from support import (
    FIXTURES,
    export,
    listing,
    make_chart,
    make_song,
    osu_text,
    parse,
    played,
    run,
    use_codec,
    write_tree,
)

import chartkit
from chartkit import Options, Side
from chartkit.formats.registry import format_named

SM = (FIXTURES / "formats" / "sample.sm").read_text()
SSC = (FIXTURES / "formats" / "sample.ssc").read_text()
LRC = "[00:01.00]<00:01.00>one <00:01.50>two\n[00:03.25]three\n"
SUFFIXES = {"osu": ".osu", "sm": ".sm", "psych": ".json", "lrc": ".lrc"}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_tree(tmp_path, {"a.osu": osu_text(), "b.sm": SM, "c.ssc": SSC, "words.lrc": LRC})


def result_of(*args):
    (result,) = json.loads(run("convert", *args, "--json").stdout)["results"]
    return result


def test_the_report_says_what_was_written_and_how_well(here):
    done = run("convert", "b.sm", "out.osu")
    assert done.exit_code == 0
    assert done.stdout.splitlines()[:5] == [
        "Wrote out.osu",
        "  6 notes in 1 chart, checked against the source: the largest timing error is 0.00 ms",
        "  the chart was moved 20.0 ms earlier because osu!mania charts are timed ahead of their "
        "music",
        "  lost: mines were left out (1 note)",
        "  lost: rolls became ordinary holds (1 note)",
    ]


def test_json_is_the_one_document_on_stdout(here):
    result = result_of("a.osu", "out/a.sm")
    assert (result["sources"], result["status"], result["notes"]) == (["a.osu"], "ok", 2)
    assert (result["losses"], result["error"], result["max_error_ms"]) == ([], None, 0)
    assert played(chartkit.load(result["outputs"][0]).charts[0]) == [(1020, 0), (1520, 1)]


def test_without_dest_the_output_goes_beside_the_source(here):
    assert result_of("a.osu", "--to", "ssc")["outputs"] == ["a.ssc"]


def test_a_pattern_is_expanded_for_shells_that_do_not(here):
    write_tree(here, {"z [Hard].osu": osu_text(title="Zed")})
    assert run("convert", "*.osu", "--to", "sm").exit_code == 0
    assert {"a.sm", "z [Hard].sm"} <= set(listing(here))


def test_the_format_comes_from_the_content(here):
    shutil.copy("b.sm", "wrong.osu")
    assert chartkit.load("wrong.osu").format == "sm"
    assert "not an osu! beatmap" in result_of("b.sm", "x.ssc", "--from", "osu")["error"]


def test_nothing_is_replaced_without_force(here):
    refused = run("convert", "a.osu", "b.sm")
    assert (refused.exit_code, (here / "b.sm").read_text()) == (2, SM)
    assert "b.sm: this file exists already; use --force" in refused.stderr
    assert run("convert", "a.osu", "b.sm", "--force").exit_code == 0
    assert chartkit.load("b.sm").title == "Comet"


def test_a_dry_run_saves_nothing_and_strict_fails_on_a_loss(here):
    before = listing(here)
    assert run("convert", "b.sm", "out/x.osu", "--dry-run", "--strict").exit_code == 1
    assert run("convert", "a.osu", "out/x.sm", "--dry-run", "--strict").exit_code == 0
    assert listing(here) == before


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["nope.osu", "x.sm"], "nope.osu: there is no such file"),
        (["a.osu"], "--to"),
        (["a.osu", "--to", "ksf"], "no format called 'ksf'"),
        (["a.osu", "--to", "quaver"], "qua for Quaver"),
        (["a.osu", "x.sm", "--chart", "Oni"], "the charts are: 1 Hard"),
        (["a.osu", "x.lrc"], "no lyrics"),
        (["a.osu", "x.sm", "--encoding", "klingon"], "no encoding called"),
        (["a.osu", "x.sm", "--rate", "0"], "--rate must be"),
        (["a.osu", "x.sm", "--tolerance", "nan"], "--tolerance must be"),
        (["c.ssc", "x.json", "--chart", "pump-single"], "--extra-keys"),
        ([".", "x.sm"], "several songs"),
    ],
)
def test_what_cannot_be_done_is_one_message_and_no_output(here, args, message):
    before = listing(here)
    done = run("convert", *args)
    assert (done.exit_code, done.stdout, listing(here)) == (2, "", before)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_writer_that_moves_a_note_is_caught_before_saving(here, monkeypatch):
    record = format_named("sm")
    honest = record.codec.write

    def late(song, options):
        (written,) = honest(song, options)
        files = {n: d.replace(b"#OFFSET:0.000", b"#OFFSET:0.003") for n, d in written.files.items()}
        return [written._replace(files=files)]

    use_codec(monkeypatch, record, write=late)
    error = result_of("a.osu", "x.sm", "--sync", "off")["error"]
    assert "the note at 00:01.000 in lane 1 moved (up to 3 ms" in error
    assert not (here / "x.sm").exists()


def test_several_charts_get_a_file_each_under_the_games_names(here):
    assert run("convert", "c.ssc", "out/x.osu").exit_code == 0
    assert listing(here / "out") == [
        f"chartkit - Sample (Unknown) [{name}].osu" for name in ("Easy", "Hard")
    ]
    assert result_of("c.ssc", "one.osu", "--chart", "hard")["outputs"] == ["one.osu"]


def test_a_chart_that_the_target_cannot_hold_is_skipped_and_named(here):
    (skipped,) = [
        loss for loss in result_of("c.ssc", "x.json")["losses"] if loss["kind"] == "charts"
    ]
    assert "pump-single Hard" in skipped["message"]


def test_an_awkward_title_survives_in_the_file_its_name_and_the_terminal(here):
    title = 'A;b:c // #d [bold] <e>?*|" \x1b[2J'
    write_tree(here, {"t.osu": osu_text(title=title)})
    path = result_of("t.osu", "out", "--to", "sm")["outputs"][0]
    assert not set('<>:"|?*\x1b') & set(path)
    assert chartkit.load(path).title == title.replace("\x1b", " ")
    assert title.replace("\x1b", "\\x1b") in run("info", "t.osu").stdout


@pytest.mark.parametrize("title", ["CON", "nul.txt", "..", " ", "あ" * 300])
def test_a_title_is_never_a_name_that_windows_refuses(tmp_path, title):
    path = chartkit.save(make_song(make_chart([(0, 0)]), title=title), tmp_path, "sm").outputs[0]
    for name in Path(path).relative_to(tmp_path).parts:
        assert name.partition(".")[0].upper() not in ("CON", "NUL", "")
        assert len(name.encode()) < 130
    assert chartkit.load(path).charts


@pytest.mark.parametrize("target", SUFFIXES)
@pytest.mark.parametrize("source", SUFFIXES)
def test_every_direction_keeps_the_lyrics(here, source, target):
    first, second = f"one/s{SUFFIXES[source]}", f"two/t{SUFFIXES[target]}"
    assert run("convert", "a.osu", first, "--lyrics", "words.lrc").exit_code == 0
    assert run("convert", first, second).exit_code == 0
    assert run("convert", second, "back.lrc").exit_code == 0
    lines = chartkit.load("back.lrc").lyrics.lines
    assert [(line.time_ms, line.text) for line in lines] == [(1000, "one two"), (3250, "three")]


def test_lyrics_become_a_starter_chart_and_are_never_written_over(here):
    assert run("convert", "words.lrc", "words.sm", "--bpm", 240, "--force").exit_code == 0
    song = chartkit.load("words.sm")
    assert played(song.charts[0]) == [(1000, 0), (1500, 1), (3250, 2)]
    assert song.charts[0].tempo.bpm_at(0) == 240
    assert (here / "words.lrc").read_text() == LRC
    assert [line.text for line in song.lyrics.lines] == ["one two", "three"]


DUET = make_song(
    make_chart([(1000, 0)], side=Side.PLAYER, name="Normal"),
    make_chart([(2000, 3)], side=Side.OPPONENT, name="Normal"),
)


def test_each_side_is_a_chart_and_they_pair_up_again_on_the_way_back():
    there = export(DUET, "sm").reread()
    assert [chart.name for chart in there.charts] == ["Medium", "Normal (opponent)"]
    back = export(there, "psych")
    assert len(back.chart_paths) == 1
    assert [(c.side, played(c)) for c in back.reread().charts] == [
        ("player", [(1000, 0)]),
        ("opponent", [(2000, 3)]),
    ]


def test_one_side_or_both_can_be_chosen():
    assert [played(c) for c in export(DUET, "sm", side="opponent").reread().charts] == [[(2000, 3)]]
    joined = export(DUET, "osu", side="both").reread()
    assert (joined.charts[0].keys, played(joined.charts[0])) == (8, [(1000, 4), (2000, 3)])
    assert [played(c) for c in export(joined, "psych", side="both").reread().charts] == [
        [(1000, 0)],
        [(2000, 3)],
    ]


def test_the_library_loads_edits_and_saves(here):
    song = chartkit.load("a.osu")
    result = chartkit.save(replace(song, title="New"), "new.sm", options=Options(shift_ms=9))
    assert (result.outputs, result.notes) == (("new.sm",), 2)
    assert played(chartkit.load("new.sm").charts[0]) == [(1029, 0), (1529, 1)]
    with pytest.raises(chartkit.WriteError):
        chartkit.save(song, "new.sm")


def test_every_public_name_resolves():
    assert all(getattr(chartkit, name).__name__ == name for name in chartkit.__all__)


def test_faults_of_a_chart_that_is_left_behind_are_no_loss(here):
    broken = "#NOTES:dance-single::Easy:1::\n1000\n2000\n;"
    write_tree(here, {"two.sm": "#BPMS:0=120;#NOTES:dance-single::Hard:1::\n1000\n;" + broken})
    assert result_of("two.sm", "hard.osu", "--chart", "hard")["losses"] == []
    (loss,) = result_of("two.sm", "easy.osu", "--chart", "easy")["losses"]
    assert (loss["kind"], loss["count"]) == ("unreadable-notes", 1)


def test_a_chart_with_no_notes_is_not_written_for_a_game_that_refuses_it():
    with pytest.raises(chartkit.ConvertError, match="has no notes"):
        export(make_song(make_chart([])), "qua")


def test_a_first_note_that_the_offset_cannot_reach_gets_a_tick_of_its_own():
    chart = make_chart([(2.5, 3), (375, 0)], chartkit.TempoMap.constant(40))
    (back,) = export(make_song(chart), "malody").reread().charts
    assert [note.time_ms for note in back.notes] == pytest.approx([2.5, 375], abs=2)


def test_funkin_folders_go_by_the_romanised_title():
    exported = export(make_song(make_chart([(0, 0)]), title="夜", title_roman="Yoru"), "psych")
    assert (exported.chart_paths, exported.reread().title) == (["data/yoru/yoru-hard.json"], "夜")


def test_stray_bytes_after_a_psych_chart_are_reported_and_ignored():
    text = export(make_song(make_chart([(0, 0)])), "psych").text
    (notice,) = parse("a.json", text + "\n\0ab").notices
    assert notice.message.startswith("3 stray bytes")


def test_holds_that_funkin_engines_would_drop_are_pointed_out(here):
    write_tree(here, {"short.osu": osu_text(objects="64,192,3000,128,0,3040:0:0:0:0:")})
    assert [loss["kind"] for loss in result_of("short.osu", "x.json")["losses"]].count(
        "short-holds"
    ) == 1


@pytest.mark.parametrize("target", ["osu", "qua", "malody", "bms", "ssc"])
def test_lyrics_written_beside_a_song_with_no_audio_are_found_again(here, target):
    assert run("convert", "c.ssc", "out", "--to", target, "--lyrics", "words.lrc").exit_code == 0
    assert [line.text for line in chartkit.load("out").lyrics.lines] == ["one two", "three"]


def test_notes_that_share_the_instant_of_a_warp_are_valid_in_json(here):
    warped = "#BPMS:0=120;#WARPS:0=4;#NOTEDATA:;#STEPSTYPE:dance-single;#NOTES:1000\n1000,1000;"
    write_tree(here, {"w.ssc": warped})
    assert run("convert", "w.ssc", "w.json", "--to", "json").exit_code == 0
    assert run("validate", "w.json").exit_code == 0
