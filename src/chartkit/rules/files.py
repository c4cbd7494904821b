"""Rules about the file as a whole, and the files beside it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath

from chartkit.formats.funkin import slug
from chartkit.formats.funkin.common import FunkinFile
from chartkit.model import JUDGED_KINDS, Chart, Fault, Note
from chartkit.model.compare import TOLERANCE_MS, compare_notes
from chartkit.mods import stock
from chartkit.mods.model import Engine
from chartkit.rules.context import Hit, LintContext, engines_named
from chartkit.rules.registry import Severity, rule
from chartkit.songs.folder import AUDIO_SUFFIXES, is_keysounded


@rule("F001", Severity.ERROR)
def refused_by_game(context: LintContext) -> Iterator[Hit]:
    """The file has a fault that chartkit can read around, but that stops the game.

    Why it matters: the song does not load, or is missing from the menu.

    Fix: rounds Quaver's note times to whole milliseconds, and gives a Psych section the note list
    that it lacks (both safe). Otherwise, correct the value that is named.
    """
    return context.reported(Fault.REFUSED)


@rule("F002", Severity.WARNING, validates=True)
def skipped_entry(context: LintContext) -> Iterator[Hit]:
    """A line or entry, other than a note, cannot be read.

    Why it matters: the game skips it without any message, so whatever it was for never happens.

    Fix: none. Correct it or delete it.
    """
    return context.reported(Fault.SKIPPED)


@rule("F003", Severity.WARNING)
def guessed_reading(context: LintContext) -> Iterator[Hit]:
    """The file can be read in more than one way, and chartkit had to choose.

    Why it matters: games and their modified versions choose differently, so the chart may not play
    the same everywhere.

    Fix: none. Check that this reading is the one that was meant.
    """
    return context.reported(Fault.GUESSED)


@rule("F004", Severity.ERROR, ["psych"])
def nul_padding(context: LintContext) -> Iterator[Hit]:
    """Invisible zero (NUL) bytes follow the chart, as in many charts saved by the base game.

    Why it matters: Psych up to 0.7.3 cuts them off, but Psych 1.0 and Phoenix fail to load the
    chart.

    Fix: removes them (safe). If other text follows the JSON, delete it by hand.
    """
    if not all(engine.cuts_padding for engine in engines_named(context.engine)):
        yield from context.reported(Fault.NUL_PADDING)


@rule("F005", Severity.WARNING, ["psych"], validates=True)
def mislabelled_lanes(context: LintContext) -> Iterator[Hit]:
    """The `format` label says Psych 1.0, but the lanes look like those of an older chart.

    Why it matters: the player gets the opponent's notes in every section where the camera is on the
    opponent. A few correct charts look like this too.

    Fix: renumbers the lanes of those sections to match the label (unsafe: notes change sides).
    """
    return context.reported(Fault.MISLABELLED)


@rule("F006", Severity.ERROR, ["stepmania", "clonehero"])
def shared_slot(context: LintContext) -> Iterator[Hit]:
    """Two charts of one steps type or instrument have the same difficulty.

    Why it matters: only one is in the menu. In StepMania it is the one with the lowest meter
    (difficulty number), and the others turn into Edit charts, which many themes hide.

    Fix: in StepMania, marks the others as Edit charts in the file too, each with a name of its own
    (safe). To have them all in the menu, give each a difficulty that is not taken.
    """
    return context.reported(Fault.SLOT_CLASH)


@rule("F007", Severity.ERROR, ["stepmania"])
def hidden_by_ssc(context: LintContext) -> Iterator[Hit]:
    """An .sm has notes that the .ssc beside it lacks.

    Why it matters: the game loads only the .ssc, so changes made to the .sm never show.

    Fix: none, since either file may be the outdated one. Delete the outdated file, or convert the
    other over it with --force.
    """
    if not context.preferred:
        return
    loaded = [(chart.keys, _judged(chart)) for chart in context.preferred.charts]
    for chart in context.charts:
        notes = _judged(chart)
        alike = (other for keys, other in loaded if (keys, len(other)) == (chart.keys, len(notes)))
        # Each may be a conversion of some third file, and so a full tolerance away from it.
        if not any(compare_notes(notes, other, 2 * TOLERANCE_MS).same for other in alike):
            name = PurePath(context.preferred.path).name
            yield Hit(
                f"the game loads {name} instead, where this chart differs or is missing", chart
            )
            return


def _judged(chart: Chart) -> list[Note]:
    return [note for note in chart.notes if note.kind in JUDGED_KINDS]


@rule("F008", Severity.WARNING)
def missing_audio(context: LintContext) -> Iterator[Hit]:
    """The song's audio is not where the game looks for it.

    Why it matters: the chart plays in silence, or does not start. This is only a warning, since
    charts are often shared without their audio.

    Fix: none. Put the audio there, or correct its name in the chart.
    """
    song = context.song
    if song.folder is None or not context.charts:
        return
    if _is_stock_song(context):
        return
    for name in dict.fromkeys(chart.audio or song.audio for chart in context.charts):
        if name and not song.folder.find(name, AUDIO_SUFFIXES):
            yield Hit(f"the audio file {name} was not found")
        # A MIDI file is its own music.
        elif not name and context.family != "midi" and not is_keysounded(song):
            yield Hit("the chart names no audio file")


def _is_stock_song(context: LintContext) -> bool:
    """Whether this is a mod's chart for a song whose audio comes with the engine."""
    file, is_in_mod = context.song.attachment, context.song.audio.startswith("../")
    if not (isinstance(file, FunkinFile) and is_in_mod):
        return False
    return any(
        stock.SONGS.has(e, name) for e in Engine for name in (file.song_id, slug(file.song_id))
    )


@rule("F009", Severity.ERROR)
def no_notes(context: LintContext) -> Iterator[Hit]:
    """The file holds neither a note nor a lyric.

    Why it matters: there is nothing to play, and some games refuse the file. It has often been cut
    short by a failed save or download.

    Fix: none. Restore the file from a copy, or add its notes.
    """
    if not context.song.lyrics and not any(chart.notes for chart in context.song.charts):
        yield Hit("the file has no notes")


@rule("F010", Severity.ERROR)
def decimal_comma(context: LintContext) -> Iterator[Hit]:
    """A number has a decimal comma, as in 120,5.

    Why it matters: games stop reading at the comma, take it for the start of the next value or
    refuse the file, so the tempo or the offset is wrong. chartkit reads the comma as a point
    wherever it can mean nothing else.

    Fix: in StepMania, osu! and LRC, replaces each comma that can only be a decimal comma with a
    point. That is unsafe, since the game then plays the chart differently. Otherwise, type a point
    in place of each decimal comma.
    """
    return context.reported(Fault.DECIMAL_COMMA)


@rule("F011", Severity.WARNING, validates=True)
def stand_in_audio(context: LintContext) -> Iterator[Hit]:
    """The music that the chart names is missing, and another audio file beside it plays instead.

    Why it matters: StepMania takes the first audio file in the folder without any message. That may
    be the song under a new name, or only its preview.

    Fix: none. Put the music there, or correct its name in the chart.
    """
    return context.reported(Fault.STAND_IN_AUDIO)
