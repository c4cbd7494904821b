"""The files that the outside parsers are given, and the comparison with what they read."""

from functools import cache

from hypothesis import given
from judges.parsers import ROOM_FOR_ALL_NOTES, Case
from strategies import charts
from support import CORPUS, FIXTURES, export, make_song, read_file

from chartkit import ChartkitError, Kind
from chartkit.songs.folder import chart_suffixes

FOLDERS = {
    "fixtures": [FIXTURES / name for name in ("formats", "demo", "judges")],
    "corpus": [CORPUS],
}
# The only reasons for which a valid song may not convert.
CANNOT_HOLD = ("cannot be written as", "has no charts")
MIDI_TYPE_2 = b"MThd\0\0\0\6\0\2"


@cache
def songs_in(source):
    """Each chart file's song, by path. Which files must load is for the matrix tests to say."""
    songs = {}
    for path in sorted(path for folder in FOLDERS[source] for path in folder.rglob("*")):
        if path.suffix in chart_suffixes():
            try:
                songs[path] = read_file(path)
            except ChartkitError:
                continue
    return songs


@cache
def generated_songs():
    """Charts with stops, warps and restarted beats, and notes on and off their grid."""
    songs = {}

    @given(chart=charts(kinds=(Kind.TAP, Kind.HOLD, Kind.ROLL, Kind.MINE)))
    def collect(chart):
        songs[f"generated chart {len(songs)}"] = make_song(chart, audio="song.ogg")

    collect()
    return songs


def read_cases(source, format_name):
    """The files of one format as they are, with what chartkit reads in them."""
    for path, song in songs_in(source).items():
        if song.format == format_name:
            # The tracks of a type 2 MIDI file are separate pieces, which cannot be merged.
            if format_name == "midi" and not path.read_bytes().startswith(MIDI_TYPE_2):
                song = read_file(path, tracks=("all",), keys=ROOM_FOR_ALL_NOTES)
            files = {path.name: path.read_bytes()}
            for ini in (path.with_name("song.ini"), path.with_suffix(".ini")):
                files |= {"song.ini": ini.read_bytes()} if ini.exists() else {}
            yield Case(str(path), path.name, files, song.charts, song.audio)


def written_cases(songs, format_name, **options):
    """The files that chartkit writes, with the notes that the writer was given for them."""
    for name, song in songs.items():
        try:
            folders = export(song, format_name, extra_keys=True, **options).folders
        except ChartkitError as error:
            if any(reason in error.message for reason in CANNOT_HOLD):
                continue
            raise
        for folder in folders:
            beside = {path: data for path, data in folder.files.items() if path.endswith(".ini")}
            for path, held in folder.charts.items():
                files = {path: folder.files[path], **beside}
                yield Case(f"{name} as {path}", path, files, held, held[0].audio or song.audio)


def difference(ours, theirs, within_ms):
    """How two readings of a chart differ, or None."""
    for mine, other in zip(sorted(ours), sorted(theirs), strict=False):
        gap_ms = max(abs(mine.start_ms - other.start_ms), abs(mine.end_ms - other.end_ms))
        if (mine.lane, mine.is_mine) != (other.lane, other.is_mine) or gap_ms > within_ms:
            return f"we have {mine}, and the parser has {other}"
    if len(ours) != len(theirs):
        return f"we have {len(ours)} notes, and the parser has {len(theirs)}"
    return None


def disagreement(judge, case, answer, within_ms):
    """Why the parser's answer is not the case's charts, in whatever order; None if it is."""
    if "error" in answer:
        return f"the parser refuses it: {answer['error']}"
    ours, theirs = (list(filter(None, each)) for each in judge.both_readings(case, answer))
    if len(ours) != len(theirs):
        return f"we have {len(ours)} charts with notes, and the parser has {len(theirs)}"
    for chart in ours:
        theirs.sort(key=lambda other: abs(len(other) - len(chart)))
        same = next((other for other in theirs if not difference(chart, other, within_ms)), None)
        if same is None:
            return difference(chart, theirs[0], within_ms)
        theirs.remove(same)
    return None


def disagreements(judge, cases, within_ms):
    """What is wrong with each case on which the parser differs from us, by the case's name."""
    found = {
        case.name: disagreement(judge, case, answer, within_ms)
        for case, answer in zip(cases, judge.read(cases), strict=True)
    }
    return {name: wrong for name, wrong in found.items() if wrong}
