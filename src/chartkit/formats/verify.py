"""Write a song, read the bytes back and compare them with it. Nothing is saved without this."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chartkit.documents.source import MemoryTree, ReadOptions, Source
from chartkit.errors import ChartkitError, ConvertError, LimitError
from chartkit.formats.base import Feature, Format, WriteOptions, Written
from chartkit.model import Chart, Loss, Lyrics, Song
from chartkit.model.compare import TOLERANCE_MS, compare_notes, partner_edges, scroll_differences
from chartkit.timing import float32
from chartkit.words import clock

# If 32-bit floats can add no more than this, and the tolerance has room, they are not worked out.
_UNREPORTED_DRIFT_MS = 0.25


class Checked(NamedTuple):
    """Output that has passed the read-back check."""

    folders: list[Written]
    worst_ms: float
    losses: list[Loss]


def write_checked(song: Song, target: Format, options: WriteOptions) -> Checked:
    """Write a song that `target` can hold, and prove that every note and lyric is in it."""
    try:
        folders = target.write(song, options)
    except ChartkitError as error:
        raise type(error)(error.message, error.path or song.path, error.position) from None
    worst_ms, unseen = 0.0, 0
    unwritten = {id(chart): chart for chart in song.charts if chart.notes}
    for folder in folders:
        tree = MemoryTree(folder.files)
        for path, charts in folder.charts.items():
            try:
                back = target.read(Source(tree, path, ReadOptions(target.encoding)))
            except LimitError as error:
                raise LimitError(f"as {target.name}, {error.message}", song.path) from None
            except ChartkitError as error:
                raise _failure(song, f"it does not load: {error}") from None
            for chart, read_back in _pairs(song, charts, back):
                error_ms = _check_chart(song, chart, read_back, options.tolerance_ms)
                # Within one game and at one rate, the source is rounded just as the output is.
                rate = (chart.retiming or song.retiming).rate
                is_rounded_alike = target.owns(chart.attachment) and rate == 1
                if target.float32_time and not is_rounded_alike:
                    error_ms = _check_float32(song, chart, read_back, error_ms, options)
                worst_ms = max(worst_ms, error_ms)
                unwritten.pop(id(chart), None)
                span = chart.start_ms, chart.end_ms
                unseen += scroll_differences(chart.scroll, read_back.scroll, *span)
            if Feature.LYRICS in target.keeps:
                shift_ms = _check_lyrics(song, back.lyrics)
                worst_ms = worst_ms if song.charts else shift_ms
    for chart in unwritten.values():
        raise _failure(song, f"{chart.label} is in none of the files")
    losses = [loss for folder in folders for loss in folder.losses]
    message = (
        f"the scroll speed changes look different in {target.title}, but the timing is not affected"
    )
    return Checked(folders, worst_ms, [*losses, Loss("scroll", unseen, message)])


def check_patched(song: Song, back: Song) -> None:
    """Prove that a file which was edited to hold `song` reads back as it."""
    for chart, read_back in _pairs(song, song.charts, back):
        _check_chart(song, chart, read_back, TOLERANCE_MS)
    _check_lyrics(song, back.lyrics)


def _pairs(song: Song, charts: Sequence[Chart], back: Song) -> Iterator[tuple[Chart, Chart]]:
    """Each chart that has notes, with what was read back for it."""
    wanted, found = ([chart for chart in each if chart.notes] for each in (charts, back.charts))
    if len(wanted) != len(found):
        raise _failure(song, f"{back.path} holds {len(found)} charts, not {len(wanted)}")
    return zip(wanted, found, strict=True)


def _failure(song: Song, cause: str) -> ConvertError:
    return ConvertError(
        f"the output failed the read-back check and was not saved: {cause}",
        song.path,
    )


def _check_chart(song: Song, chart: Chart, back: Chart, tolerance_ms: float) -> float:
    result = compare_notes(chart.notes, back.notes, tolerance_ms)
    if (chart.keys, chart.side) != (back.keys, back.side):
        raise _failure(song, f"{chart.label} came back with other keys or on the other side")
    if result.same and result.worst_ms <= tolerance_ms + 1e-6:
        return result.worst_ms
    for notes, what in (
        (result.removed, "is missing"),
        (result.added, "is new"),
        ([note for note, _ in result.retyped], "is of another kind"),
        ([note for note, _ in result.moved + result.resized], "moved"),
    ):
        if notes:
            where = f"the note at {clock(notes[0].time_ms)} in lane {notes[0].lane + 1}"
            hint = f" (up to {result.worst_ms:.3g} ms; see --tolerance)" if what == "moved" else ""
            raise _failure(song, f"in {chart.label}, {where} {what}{hint}")
    raise _failure(song, f"in {chart.label}, a note moved by {result.worst_ms:.3g} ms")


def _check_float32(
    song: Song, chart: Chart, back: Chart, exact_ms: float, options: WriteOptions
) -> float:
    """The worst shift in either arithmetic, for a chart that is within `exact_ms` in exact."""
    drift_ms = float32.drift_bound_ms(back.tempo, back.end_ms)
    if drift_ms <= min(_UNREPORTED_DRIFT_MS, options.tolerance_ms - exact_ms):
        return exact_ms
    rows = partner_edges(chart.table, back.table, back.table.rows, back.table.end_rows)
    assert rows is not None  # The chart has passed `_check_chart`.
    game_ms = float32.worst_error_ms(back.tempo, rows, chart.table.edge_times)
    if game_ms > options.tolerance_ms:
        cause = (
            f"the game's own rounding (32-bit arithmetic) moves a note by {game_ms:.3g} ms; a "
            "higher --tolerance allows that"
        )
        raise _failure(song, f"in {chart.label}, {cause}")
    return max(exact_ms, game_ms)


def _check_lyrics(song: Song, back: Lyrics) -> float:
    """The worst shift of a line. Lyrics may land on a target's ticks, so that is not limited."""
    ours, theirs = (
        sorted({max(line.time_ms, 0) for line in each.lines}) for each in (song.lyrics, back)
    )
    if _letters(song.lyrics) != _letters(back):
        raise _failure(song, "the lyrics came back changed")
    return max((abs(a - b) for a, b in zip(ours, theirs, strict=False)), default=0.0)


def _letters(lyrics: Lyrics) -> list[str]:
    """What every format keeps of lyrics: their letters and digits, however lines are broken."""
    return sorted(char for line in lyrics.lines for char in line.text if char.isalnum())
