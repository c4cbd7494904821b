"""A note that is on a sound in the source's game is on that sound in the target's."""

import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import numpy as np
import platformdirs
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES, listing, make_chart, make_song, osu_text, run, write_tree, zip_bytes

import chartkit
from chartkit import Options
from chartkit.songs.audiofile import read_mp3_header

LAME_AT = 156  # Where the LAME extension starts in these files.


def burst(name):
    """A noise burst at 1 s."""
    return (FIXTURES / "bursts" / name).read_bytes()


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def id3(body):
    return b"ID3\3\0\0" + bytes(len(body) >> shift & 127 for shift in (21, 14, 7, 0)) + body


def itunes_tag():
    text = b"\0engiTunSMPB\0 00000000 00000210 00000A00 000000000002B110" + b" 00000000" * 4
    return id3(b"COMM" + len(text).to_bytes(4) + b"\0\0" + text)


CBR, VBR, BARE, OGG = map(burst, ("lame_cbr.mp3", "lame_vbr.mp3", "none_cbr.mp3", "vorbis.ogg"))
# The file, its sample rate, and the samples by which the burst was measured to come late in the
# decoders of osu!, Quaver and StepMania.
KINDS = {
    "info-lame": (CBR, 44_100, 0, 0, 2257),
    "info-lame-48k": (burst("lame_cbr_48k.mp3"), 48_000, 0, 0, 2257),
    "xing-lame": (VBR, 44_100, 0, 0, 1105),
    "xing-lame-crc": (burst("lame_vbr_crc.mp3"), 44_100, 0, 0, 2257),
    "info-only": (burst("info_only.mp3"), 44_100, 1105, 576, 2257),
    "xing-only": (patched(VBR, LAME_AT, bytes(36)), 44_100, 1105, 576, 1105),
    "info-delay-0": (patched(CBR, LAME_AT + 21, b"\0\6"), 44_100, 1105, 576, 2257),
    "vbri": (burst("vbri.mp3"), 44_100, 1152, 1152, 2257),
    "no-header": (BARE, 44_100, 1105, 576, 1105),
    "ogg": (OGG, 44_100, 0, 0, 0),
}
# The games treat each of these like one of the above, and FFmpeg by itself does not.
ODD_KINDS = {
    "itunes": (itunes_tag() + BARE, *KINDS["no-header"][1:]),
    "padded": (id3(bytes(10)) + bytes(500) + CBR, *KINDS["info-lame"][1:]),
    "junk": (b"junk\xff\xfb\x90" * 5000 + VBR, *KINDS["xing-lame"][1:]),
    "two-tags": (id3(CBR[1000:9000]) + id3(bytes(9)) + VBR, *KINDS["xing-lame"][1:]),
    "other-encoder": (patched(CBR, LAME_AT, b"GOGO"), *KINDS["info-lame"][1:]),
    "no-counts": (patched(CBR, 44, bytes(8)), *KINDS["info-lame"][1:]),
}
GAMES = ("osu", "qua", "sm", "psych")
LEAD_MS = {"osu": 20, "qua": 0, "sm": 0, "psych": 0}


def late_ms(kind, game):
    _, rate, *late = (KINDS | ODD_KINDS)[kind]
    return 0 if kind == "ogg" else 1000 * late[GAMES.index(game)] / rate


def simfile(time_ms, audio="audio.mp3"):
    return (
        f"#TITLE:Comet;#MUSIC:{audio};#OFFSET:{-time_ms / 1000:.6f};#BPMS:0=120;#SAMPLESTART:2;"
        "#NOTES:dance-single::Hard:9::1000\n0100\n0000\n0000;"
    )


def song_files(game, kind):
    """A song whose first note is on the burst, as heard in `game`."""
    name, data = "audio.ogg" if kind == "ogg" else "audio.mp3", (KINDS | ODD_KINDS)[kind][0]
    time_ms = 1000 + late_ms(kind, game) - LEAD_MS[game]
    if game == "osu":
        times = [round(time_ms), round(time_ms) + 500]
        return {"a.osu": osu_text(times, audio=name, timing=f"{times[0]},500"), name: data}
    if game == "sm":
        return {"a.sm": simfile(time_ms, name), name: data}
    if game == "qua":
        chart = (
            f"AudioFile: {name}\nMode: Keys4\nTitle: Comet\nDifficultyName: Hard\nTimingPoints:\n"
            f"- StartTime: {time_ms:.0f}\n  Bpm: 120\n"
            f"HitObjects:\n- StartTime: {time_ms:.0f}\n  Lane: 1\n"
        )
        return {"a.qua": chart, name: data}
    section = {"mustHitSection": True, "sectionNotes": [[time_ms, 0, 0]]}
    chart = {"song": {"song": "Comet", "bpm": 120, "speed": 1, "notes": [section]}}
    return {"data/comet/comet.json": json.dumps(chart), "songs/comet/Inst.ogg": data}


def onset_ms(data, level=0.2):
    samples, rate = soundfile.read(BytesIO(data), always_2d=True)
    return 1000 * np.argmax(np.abs(samples[:, 0]) > level) / rate


def first_note_ms(path):
    return min(chart.notes[0].time_ms for chart in chartkit.load(path).charts if chart.notes)


def convert(source, dest, to=None, **options):
    (result,) = chartkit.convert(source, dest, to, Options(**options))
    assert result.error is None
    return result


def assert_port_is_on_the_burst(folder, kind, source, target, rate):
    write_tree(folder / "in", song_files(source, kind))
    result = convert(folder / "in", folder / "out", target, rate=rate)
    port = chartkit.load(folder / "out")
    audio = port.folder.read(port.audio)
    if audio == (KINDS | ODD_KINDS)[kind][0]:
        burst_ms = 1000 + late_ms(kind, target)
    else:
        assert audio.startswith(b"OggS")
        burst_ms = onset_ms(audio)
    note_ms = first_note_ms(folder / "out")
    assert note_ms + LEAD_MS[target] == pytest.approx(burst_ms, abs=2)
    reported_ms = first_note_ms(folder / "in") / rate + result.shift_ms
    assert note_ms == pytest.approx(reported_ms, abs=result.max_error_ms + 0.001)
    assert (result.in_sync, result.warnings) == (True, ())
    assert rate != 1 or chartkit.diff(folder / "in", folder / "out").same


@pytest.mark.parametrize("rate", [1, 1.5])
@pytest.mark.parametrize("target", GAMES)
@pytest.mark.parametrize(
    ("source", "kind"),
    [(game, kind) for game in GAMES for kind in KINDS if game != "psych" or kind == "ogg"],
)
def test_a_note_on_the_burst_stays_on_it(tmp_path, kind, source, target, rate):
    assert_port_is_on_the_burst(tmp_path, kind, source, target, rate)


@pytest.mark.parametrize(("source", "target"), [("osu", "sm"), ("qua", "psych")])
@pytest.mark.parametrize("kind", ODD_KINDS)
def test_tags_and_junk_do_not_move_the_burst(tmp_path, kind, source, target):
    assert_port_is_on_the_burst(tmp_path, kind, source, target, 1)


@pytest.mark.parametrize(("rate", "channels"), [(22_050, 1), (24_000, 2), (8000, 1), (32_000, 1)])
def test_mono_and_low_sample_rates_have_their_tag_found(tmp_path, rate, channels):
    audio = BytesIO()
    soundfile.write(audio, np.zeros((rate, channels)), rate, format="MP3", bitrate_mode="VARIABLE")
    write_tree(tmp_path / "in", {"a.osu": osu_text(audio="a.mp3"), "a.mp3": audio.getvalue()})
    shift_ms = convert(tmp_path / "in", tmp_path / "out", "sm").shift_ms
    assert shift_ms == pytest.approx(20 + 1000 * 1105 / rate, abs=0.01)


@settings(max_examples=200)
@given(st.integers(0, 200), st.binary(max_size=12), st.integers(0, 4000))
def test_a_damaged_header_gives_a_usable_answer_or_none(at, junk, length):
    header = read_mp3_header(BytesIO(patched(CBR, at, junk)[:length]))
    assert header is None or (header.sample_rate >= 8000 and header.position < length)


@pytest.mark.parametrize("target", ["malody", "chart", "bms", "json", "midi"])
def test_other_targets_get_audio_whose_start_is_known(tmp_path, target):
    write_tree(tmp_path / "in", song_files("sm", "info-lame"))
    assert convert(tmp_path / "in", tmp_path / "out", target).in_sync
    port = chartkit.load(tmp_path / "out")
    assert port.audio.endswith(".mp3" if target in ("json", "midi") else ".ogg")
    assert onset_ms(port.folder.read(port.audio)) == pytest.approx(1000, abs=1)
    assert first_note_ms(tmp_path / "out") == pytest.approx(1000, abs=2)


def test_the_report_gives_the_shift_and_its_parts(tmp_path):
    write_tree(tmp_path, song_files("osu", "info-lame"))
    args = ("convert", tmp_path / "a.osu", tmp_path / "a.sm", "--dry-run")
    assert run(*args).stdout.splitlines()[1:3] == [
        "  2 notes in 1 chart, checked and in sync: the largest timing error is 0.00 ms",
        "  the chart was moved 71.2 ms later in all: 51.2 ms later to allow for the silence at the "
        "start of the MP3; 20.0 ms later because osu!mania charts are timed ahead of their "
        "music",
    ]
    (result,) = json.loads(run(*args, "--shift", -5, "--json").stdout)["results"]
    assert result["shift_ms"] == pytest.approx(66.2, abs=0.05)
    assert result["shifts"][0].endswith("5.0 ms earlier as --shift asked")


def test_sync_off_keeps_the_numbers_and_does_not_claim_sync(tmp_path):
    source, port = write_tree(tmp_path, song_files("osu", "info-lame")) / "a.osu", tmp_path / "a.sm"
    report = run("convert", source, port, "--sync", "off").stdout
    assert ("in sync" in report, "plays 71.2 ms early" in report) == (False, True)
    assert first_note_ms(port) == pytest.approx(980, abs=0.01)
    assert "the second is 71.2 ms earlier" in run("diff", source, port).stdout
    assert run("diff", source, port, "--sync", "off").exit_code == 0


@pytest.mark.parametrize(
    ("target", "shift_ms", "doubt"), [("sm", 20, "51 ms"), ("qua", 20, "12 ms"), ("osu", 0, None)]
)
def test_a_missing_mp3_leaves_a_stated_doubt(tmp_path, target, shift_ms, doubt):
    write_tree(tmp_path / "in", {"a.osu": osu_text(audio="a.mp3")})
    result = convert(tmp_path / "in", tmp_path / "out", target)
    assert (result.shift_ms, result.in_sync) == (shift_ms, False)
    assert [doubt in warning for warning in result.warnings] == [True] * bool(doubt)


@pytest.mark.parametrize(
    ("data", "target"),
    [(b"", "sm"), (b"not audio", "sm"), (CBR[: len(CBR) // 2], "psych")],
    ids=["empty", "unreadable", "cut-short"],
)
def test_bad_audio_is_never_reported_as_in_sync(tmp_path, data, target):
    write_tree(tmp_path / "in", {"a.osu": osu_text(audio="a.mp3"), "a.mp3": data})
    assert not convert(tmp_path / "in", tmp_path / "out", target).in_sync


def test_an_unknown_decoder_leaves_a_stated_doubt_except_within_its_game(tmp_path):
    write_tree(tmp_path / "mc", {"a.mp3": CBR})
    chartkit.save(make_song(make_chart([(1000, 0)]), audio="a.mp3"), tmp_path / "mc/a.mc")
    report = run("convert", tmp_path / "mc", tmp_path / "qua", "--to", "qua").stdout
    assert "where Malody starts an MP3, so the notes may be up to 51 ms out" in report
    assert "in sync" not in report
    assert "Malody" in chartkit.diff(tmp_path / "mc", tmp_path / "qua").warnings[0]
    again = convert(tmp_path / "mc", tmp_path / "again", "malody")
    assert (again.shift_ms, again.in_sync, again.outputs[-1][-4:]) == (0, True, ".mp3")


def test_audio_goes_by_its_content_and_not_its_name(tmp_path):
    for name, data, shift_ms in (("a.mp3", OGG, 20), ("a.ogg", CBR, 71.2)):
        source = write_tree(tmp_path / name, {"a.osu": osu_text(audio=name), name: data})
        result = convert(source, tmp_path / "out", "sm")
        assert result.shift_ms == pytest.approx(shift_ms, abs=0.05)


@pytest.mark.parametrize(("target", "rate"), [("ssc", 1), ("sm", 1), ("osu", 2)])
def test_each_chart_moves_by_its_own_music(tmp_path, target, rate):
    files = {
        "a.osu": osu_text([980], audio="a.mp3", version="Easy", timing="980,500"),
        "b.osu": osu_text([1005], audio="b.mp3", timing="1005,500"),
    }
    write_tree(tmp_path, {"in.osz": zip_bytes({**files, "a.mp3": CBR, "b.mp3": BARE})})
    result = convert(tmp_path / "in.osz", tmp_path / "out", target, rate=rate)
    charts = [chart for song in chartkit.load_all(tmp_path / "out") for chart in song.charts]
    times = {chart.name: chart.notes[0].time_ms for chart in charts}
    wanted = {"Easy": 1051.2, "Hard": 1025} if rate == 1 else {"Easy": 480, "Hard": 492.5}
    assert (times, len(result.shifts)) == (pytest.approx(wanted, abs=1), 2)


def test_keysounds_that_are_the_music_have_no_gap(tmp_path):
    chart = osu_text([], audio="virtual", objects="64,192,700,1,0,0:0:0:80:tick.ogg\n")
    write_tree(tmp_path, {"in/a.osu": chart, "in/tick.ogg": OGG})
    for target in ("qua", "sm"):
        assert convert(tmp_path / "in", tmp_path / target, target).shift_ms == 0
        assert chartkit.diff(tmp_path / "in", tmp_path / target).same
    assert convert(tmp_path / "qua", tmp_path / "osu", "osu").shift_ms == 0


def test_lyrics_and_the_preview_follow_the_mp3_but_not_the_lead(tmp_path):
    files = song_files("osu", "info-lame") | {"a.lrc": "[00:01.00]bang"}
    write_tree(tmp_path / "in", files)
    for source, target, lyric_ms in (
        ("in", "qua", 1000),
        ("in", "sm", 1051),
        ("sm", "psych", 1000),
    ):
        convert(tmp_path / source, tmp_path / target, target)
        (line,) = chartkit.load(tmp_path / target).lyrics.lines
        assert line.time_ms == pytest.approx(lyric_ms, abs=1)
        assert chartkit.diff(tmp_path / source, tmp_path / target).same
    convert(write_tree(tmp_path / "b", song_files("sm", "info-lame")), tmp_path / "b.osz")
    assert chartkit.load(tmp_path / "b.osz").preview_ms == 2000 - 51


def test_saving_allows_for_the_clock_that_a_song_was_loaded_on(tmp_path):
    song = chartkit.load(write_tree(tmp_path / "in", song_files("osu", "xing-lame")))
    chartkit.save(replace(song, title="New"), tmp_path / "a.osu")
    chartkit.save(song, tmp_path / "a.sm")
    chartkit.save(make_song(make_chart([(1000, 0)])), tmp_path / "made.osu")
    times = [first_note_ms(tmp_path / name) for name in ("a.osu", "a.sm", "made.osu")]
    assert times == pytest.approx([980, 1025.1, 980], abs=0.1)


def test_a_copy_of_a_chart_without_its_mp3_does_not_differ(tmp_path):
    files = song_files("sm", "info-lame")
    write_tree(tmp_path / "song", files)
    write_tree(tmp_path / "backup", {"a.sm": files["a.sm"]})
    result = chartkit.diff(tmp_path / "song", tmp_path / "backup")
    assert (result.same, result.warnings) == (True, ())


@pytest.mark.parametrize(("game", "kind"), [("osu", "no-header"), ("sm", "info-lame")])
def test_the_metronome_clicks_where_the_game_has_the_note(tmp_path, game, kind):
    files = song_files(game, kind)
    write_tree(tmp_path / "in", files)
    run("metronome", tmp_path / "in", tmp_path / "clicks.wav", "--on", "notes")
    mixed, rate = soundfile.read(tmp_path / "clicks.wav", always_2d=True)
    music = soundfile.read(BytesIO(files["audio.mp3"]), always_2d=True)[0]
    clicks, music = mixed[: 2 * rate, 0], music[: 2 * rate, 0]
    clicks = clicks - music * (clicks @ music) / (music @ music)
    click_ms = 1000 * np.argmax(np.abs(clicks) > 0.2) / rate
    assert click_ms == pytest.approx(onset_ms(files["audio.mp3"]), abs=2)


def test_play_puts_the_note_where_the_game_has_it(tmp_path, monkeypatch):
    playing = pytest.importorskip("chartkit.play.window.loops")
    silent = pytest.importorskip("miniaudio").Backend.NULL
    monkeypatch.setattr("chartkit.play.output.BACKENDS", [silent])
    monkeypatch.setattr(platformdirs, "user_config_path", lambda *_, **__: tmp_path / "config")
    games = []

    def watch(game, playback, controls):
        games.append(game)
        raise InterruptedError

    monkeypatch.setattr(playing, "play_in_window", watch)
    write_tree(tmp_path, song_files("sm", "info-lame"))
    with suppress(InterruptedError):
        run("play", tmp_path, "--start", 1051)
    assert games[0].chart.notes[0].time_ms == pytest.approx(1000, abs=0.01)
    assert games[0].start_ms <= 1000


def test_finding_the_clock_loads_no_decoder_and_reads_little(tmp_path):
    write_tree(tmp_path / "in", song_files("osu", "padded"))
    script = (
        "import sys, chartkit; (result,) = chartkit.convert(*sys.argv[1:], 'sm');"
        "print(round(result.shift_ms), sorted({'av', 'numpy'} & sys.modules.keys()))"
    )
    args = [sys.executable, "-c", script, tmp_path / "in", tmp_path / "out"]
    assert subprocess.run(args, capture_output=True, text=True, check=True).stdout == "71 []\n"
    file = BytesIO(CBR * 50)
    assert read_mp3_header(file).delay == 576
    assert file.tell() < 32_000


# Pack.ini

ITG = "[Group]\nVersion=1\nSyncOffset=ITG\n"
SM_SONG = {"Song/a.sm": simfile(991, "a.ogg"), "Song/a.ogg": OGG}


@pytest.mark.parametrize("source", ["", "Song", "Song/a.sm"])
def test_pack_ini_is_found_above_a_song_that_is_given_alone(tmp_path, source):
    pack = write_tree(tmp_path / "pack", {"Pack.ini": ITG, **SM_SONG})
    convert(pack / source, tmp_path / "out", "qua")
    assert first_note_ms(tmp_path / "out") == 1000


def test_pack_ini_is_found_from_inside_the_song_and_in_an_archive(tmp_path, monkeypatch):
    files = {"Pack.ini": ITG, **SM_SONG}
    write_tree(tmp_path, {"p.zip": zip_bytes({f"P/{k}": v for k, v in files.items()})})
    monkeypatch.chdir(write_tree(tmp_path / "pack", files) / "Song")
    assert convert(tmp_path / "p.zip", tmp_path / "out", "qua").shift_ms == 9
    assert convert("a.sm", None, "qua").shift_ms == 9
    assert convert("a.sm", None, "ssc").shift_ms == 0


@pytest.mark.parametrize(
    ("name", "content", "shift_ms", "doubt"),
    [
        ("pack.INI", "\ufeff" + ITG.replace("\n", "\r\n"), 9, ""),
        ("Pack.ini", ITG.encode("utf-16"), 9, ""),
        ("Pack.ini", "; a\n [group] \nversion = 1\njunk\nsyncoffset = itg \n", 9, ""),
        ("Pack.ini", (ITG + "DisplayTitle=夜に駆ける").encode("cp932"), 9, ""),
        ("Pack.ini", "[Group]\nVersion=1\n#SyncOffset=ITG\n[Other]\nSyncOffset=ITG", 0, ""),
        ("Pack.ini", ITG.replace("ITG", "NULL"), 0, ""),
        ("Pack.ini", "", 0, ""),
        ("Pack.ini", ITG.replace("Version=1", ""), 0, "without Version=1"),
        ("Pack.ini", ITG.replace("ITG", "0.009"), 0, "neither ITG nor NULL"),
    ],
)
def test_pack_ini_as_users_save_it(tmp_path, name, content, shift_ms, doubt):
    write_tree(tmp_path / "pack", {name: content, **SM_SONG})
    result = convert(tmp_path / "pack", tmp_path / "out", "qua")
    assert (result.shift_ms, result.in_sync) == (shift_ms, not doubt)
    assert [doubt in warning for warning in result.warnings] == [True] * bool(doubt)


@pytest.mark.parametrize("dest", ["pack", "pack/Song/a.sm"])
def test_a_port_matches_the_destinations_pack_and_leaves_its_file(tmp_path, dest):
    write_tree(tmp_path, {"pack/pack.ini": ITG})
    write_tree(tmp_path / "in", song_files("osu", "ogg"))
    result = convert(tmp_path / "in", tmp_path / dest, "sm")
    assert first_note_ms(result.outputs[0]) == pytest.approx(991, abs=0.01)
    assert [name for name in listing(tmp_path / "pack") if "/" not in name] == ["pack.ini"]
    assert chartkit.diff(tmp_path / "in", result.outputs[0]).same


@pytest.mark.parametrize("ini", [{"Pack.ini": ITG + "DisplayTitle=Mine"}, {}])
def test_a_stepmania_pack_keeps_the_file_that_it_had_or_none(tmp_path, ini):
    write_tree(tmp_path / "pack", {**ini, **SM_SONG})
    assert convert(tmp_path / "pack", tmp_path / "out", "ssc").shift_ms == 0
    assert {path.name: path.read_text() for path in tmp_path.glob("out/*.ini")} == ini


@pytest.mark.parametrize("dest", ["pack", "new/Song/a.sm", "new/a.smzip"])
def test_no_pack_ini_is_added_to_a_pack_of_other_songs_or_above_a_file(tmp_path, dest):
    write_tree(tmp_path / "pack", SM_SONG)
    write_tree(tmp_path / "in", song_files("osu", "ogg"))
    result = convert(tmp_path / "in", tmp_path / dest, "sm")
    assert (result.shift_ms, list(tmp_path.rglob("*.ini"))) == (20, [])
    assert any("ITGmania" in warning for warning in result.warnings) == (dest == "pack")


@pytest.mark.parametrize("more", [{"jobs": 2}, {"dry_run": True}])
def test_each_new_pack_gets_one_pack_ini_even_if_its_first_song_fails(tmp_path, more):
    files = {f"{pack}/{song}/a.osu": osu_text() for pack in "AB" for song in range(4)}
    files["A/0/a.osu"] = osu_text().replace("Mode: 3", "Mode: 0")
    results = chartkit.convert(write_tree(tmp_path / "in", files), tmp_path / "out", "sm", **more)
    assert [result.status for result in results] == ["error"] + ["ok"] * 7
    listed = [path for result in results for path in result.outputs if path.endswith(".ini")]
    assert listed == [str(tmp_path / "out" / pack / "Pack.ini") for pack in "AB"]
    written = [path.read_text().split() for path in tmp_path.rglob("Pack.ini")]
    assert written == [["[Group]", "Version=1", "SyncOffset=NULL"]] * 2 * ("jobs" in more)


def test_workers_agree_on_the_pack_of_a_source_that_mixes_games(tmp_path):
    files = {f"{n}/{k}": v for n in "bcd" for k, v in song_files("osu", "ogg").items()}
    write_tree(tmp_path / "in", {"Pack.ini": ITG, **SM_SONG, **files})
    chartkit.convert(tmp_path / "in", tmp_path / "out", "ssc", jobs=2)
    assert (tmp_path / "out/Pack.ini").read_text() == ITG
    times = [song.charts[0].notes[0].time_ms for song in chartkit.load_all(tmp_path / "out")]
    assert times == pytest.approx([991] * 4, abs=0.01)


def test_a_damaged_vbri_delay_is_not_trusted(tmp_path):
    mp3 = bytearray((FIXTURES / "bursts" / "vbri.mp3").read_bytes())
    delay_at = mp3.index(b"VBRI") + 6
    mp3[delay_at : delay_at + 2] = b"\xff\xff"
    write_tree(tmp_path, {"in/a.osu": osu_text(audio="a.mp3"), "in/a.mp3": bytes(mp3)})
    (result,) = chartkit.convert(tmp_path / "in", tmp_path / "out", "sm")
    assert (result.status, result.in_sync, result.shift_ms) == ("ok", False, 20)


def test_a_song_without_its_music_is_not_called_in_sync_in_words_or_in_json(tmp_path):
    write_tree(tmp_path / "in", {"a.osu": osu_text(audio="a.ogg")})
    result = convert(tmp_path / "in", tmp_path / "out", "sm")
    assert result.as_json()["in_sync"] is False
    assert "in sync" not in " ".join(result.fact_lines())
