"""Convert one song: adapt, write, read back, bring its media and save."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from chartkit.conversion.adapt import DROPPED_NOTES, choose_charts, with_details
from chartkit.conversion.destination import Destination
from chartkit.conversion.options import Options
from chartkit.conversion.output import Output
from chartkit.conversion.rates import with_room_for_rates
from chartkit.conversion.report import Result
from chartkit.conversion.sync import Heard, Pack, Packs
from chartkit.documents.encodings import encoding_warnings
from chartkit.documents.text import Names
from chartkit.errors import ChartkitError, place
from chartkit.formats import registry
from chartkit.formats.base import Feature, Format, Scan
from chartkit.model import Chart, Fault, Loss, Song
from chartkit.model.choose import pick
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.difficulty import is_slot_name
from chartkit.model.notes import in_bulk
from chartkit.model.notices import merge_losses
from chartkit.model.snap import snap_song
from chartkit.songs import saving
from chartkit.songs.bare_audio import has_given_audio, is_bare_audio, load_audio, with_audio
from chartkit.songs.clocks import game_of
from chartkit.songs.discover import SongLocation
from chartkit.songs.folder import AUDIO_SUFFIXES, suffix_of, with_one_name_for_each_audio
from chartkit.songs.load import load_found, only_song, with_lyrics
from chartkit.songs.sources import Run, Sources, same_file
from chartkit.words import counted

# Faults that change how the source was read. The rest are left to `lint`.
_WORTH_SAYING = (
    Fault.SKIPPED, Fault.NO_TEMPO, Fault.BAD_BPM, Fault.MISLABELLED, Fault.BAD_STAMP, Fault.GUESSED,
    Fault.DECIMAL_COMMA, Fault.FOLDED_LANE, Fault.STAND_IN_AUDIO,
)  # fmt: skip
# --snap is suggested when a fit adds this many tempo changes.
_MANY_TEMPO_CHANGES = 25


class SaveOptions(NamedTuple):
    force: bool = False
    dry_run: bool = False
    skip_existing: bool = False
    run: Run | None = None
    jobs: int | None = None  # How many audio files may be encoded at once. None is one a core.


class Task(NamedTuple):
    """What is to be done with each song of a source."""

    target: str
    options: Options
    saving: SaveOptions
    lyrics: Song | None
    audio: Song | None

    def load(self, found: SongLocation) -> Song:
        song = load_audio(found) if is_bare_audio(found) else load_found(found)
        song = with_audio(song, self.audio) if self.audio else song
        return with_lyrics(song, self.lyrics) if self.lyrics else song

    def convert(
        self, found: SongLocation, song: Song, destination: Destination, pack: Pack | None = None
    ) -> Result:
        target = registry.format_named(self.target)
        result = convert_song(song, target, destination, self.options, self.saving, pack)
        loaded = suffix_of(found.paths[0])
        hidden = (
            f"{source.label} was passed over, as the game loads the {loaded} beside it"
            for source in found.sources(found.hidden)
        )
        warnings = (*found.warnings, *hidden, *result.warnings)
        return replace(result, sources=found.labels, warnings=warnings)


def failure(found: SongLocation, cause: ChartkitError | str) -> Result:
    error = ChartkitError(cause) if isinstance(cause, str) else cause
    error.path = error.path or found.labels[0]
    return Result(found.labels, status="error", error=str(error))


@in_bulk()
def convert_song(
    song: Song,
    target: Format,
    destination: Destination,
    options: Options,
    how: SaveOptions,
    pack: Pack | None = None,
) -> Result:
    """`pack` is given where several songs are converted together, and must agree on it."""
    sources = tuple(dict.fromkeys([song.path, *filter(None, (c.path for c in song.charts))]))
    originals = Sources(song, how.run)
    chosen, skipped, idle_options, moves_ms = list[Song](), list[Loss](), list[str](), list[float]()
    heard = Heard({})
    for each in _asked_for(song, options):
        if options.sync == "audio" or has_given_audio(each):
            from chartkit.conversion.listen import listen

            each, found = listen(each, target, options)
            heard = heard.joined(found)
        each, losses = choose_charts(each, target, options)
        each, idle_options = with_details(each, target, options)
        each, moves = snap_song(each) if options.snap else (each, [])
        chosen.append(each)
        skipped += losses
        moves_ms += moves
    song = replace(chosen[0], variations=tuple(chosen[1:]))
    snap_ms = max(moves_ms, default=0.0) / min(options.all_rates)
    if options.rates and (roomy := with_room_for_rates(destination, target)) != destination:
        destination, pack = roomy, None
    uncast: list[str] = []
    is_between_engines = {game_of(song).layout.scan, target.layout.scan} == {Scan.MODS}
    if is_between_engines and not destination.song_id:
        from chartkit.conversion.cast import recast_alone  # No other song needs the stock ids.

        song, stand_ins, uncast = recast_alone(song, target, destination)
        skipped += stand_ins
    pack = pack or Packs(target).of(destination, game_of(song), song.folder)
    output = Output(target, destination, options, pack, heard)
    for part in _by_audio(song, target):
        output.add(part)

    root, charts = destination.root, output.chart_paths()
    chart_paths = tuple(saving.on_disk(root, path) for path in charts)
    if how.skip_existing and all(map(os.path.exists, chart_paths)):
        return Result(sources, chart_paths, "skipped")
    plan_saving = partial(
        saving.plan_saving,
        root,
        force=how.force,
        sole=charts if target.one_file_a_folder and not destination.archive else (),
        is_rival=partial(_is_playable_copy, song) if destination.loose else None,
        sources=originals,
    )
    plan_saving(dict.fromkeys(charts, b""))  # Refuse before any audio is encoded.
    files = output.make_files(how.dry_run, how.jobs)
    plan = plan_saving(files, shared=files.keys() - charts)
    if not how.dry_run:
        saving.save_planned(plan)
    worst_ms, shifts = output.worst_ms + snap_ms, [*heard.lines, *output.shifts()]
    if options.snap:
        moved = f"{counted(len(moves_ms), 'note')}; the largest move is {snap_ms:.1f} ms"
        shifts.append(f"--snap moved {moved if moves_ms else 'no notes'}")
    return Result(
        sources,
        outputs=tuple(
            dict.fromkeys([*chart_paths, *(saving.on_disk(root, path) for path in plan.files)])
        ),
        charts=len(output.charts),
        notes=sum(chart.judged for chart in output.charts),
        lyric_lines=len(song.lyrics.lines),
        max_error_ms=worst_ms,
        tempo_changes_added=output.tempo_changes_added,
        losses=merge_losses(skipped + output.losses()),
        warnings=(
            *encoding_warnings(song.notices),
            *_warnings(song, target),
            *uncast,
            *heard.warnings,
            *output.warnings(),
            *idle_options,
            *_snap_advice(song, output.tempo_changes_added / len(options.all_rates)),
            *plan.warnings(),
            *destination.warnings(target),
        ),
        shift_ms=output.syncs[0].shift_ms,
        shifts=tuple(shifts),
        menu_entries=tuple(output.menu_entries),
        in_sync=output.is_in_sync()
        and not (moves_ms and worst_ms > TOLERANCE_MS)
        and all(notice.fault is not Fault.STAND_IN_AUDIO for notice in song.notices),
        snap_ms=round(snap_ms, 3),
    )


def _is_playable_copy(song: Song, path: str) -> bool:
    """Whether the simfile at `path` is of the same song, in a song folder with its music.

    That is the source's own folder, or one in a pack in the game's `Songs`. In any other folder,
    a user who names each output is only collecting files.
    """
    folder = PurePath(os.path.abspath(path)).parent
    is_installed = folder.parent.parent.name.casefold() == "songs"
    if not (is_installed or same_file(str(folder), os.path.dirname(os.path.abspath(song.path)))):
        return False
    try:
        other = load_found(only_song(path))
    except ChartkitError:
        return False
    is_same = song.title and (other.title, other.artist) == (song.title, song.artist)
    has_music = other.folder and other.folder.find(other.audio, AUDIO_SUFFIXES)
    return bool(has_music and (is_same or same_file(path, song.path)))


def _asked_for(song: Song, options: Options) -> list[Song]:
    """The song and its variations, or the first of them that has the charts that were named."""
    if not (song.variations and options.charts):
        return [song, *song.variations]
    for each in (song, *song.variations):
        with suppress(ChartkitError):
            pick(each, options.charts)
            return [each]
    return [song]


def _snap_advice(song: Song, tempo_changes_added: float) -> list[str]:
    if tempo_changes_added < _MANY_TEMPO_CHANGES:
        return []
    # The tempo map itself may be what the target cannot hold, and then snapping would not help.
    if sum(ms > TOLERANCE_MS for ms in snap_song(song)[1]) < tempo_changes_added / 2:
        return []
    return [
        "many notes are off the beat, which is why so many BPM changes were needed; "
        "--snap keeps the BPM as it is and moves the notes instead"
    ]


def _by_audio(song: Song, target: Format) -> list[Song]:
    """One song for each piece of music, where the target's songs have only one."""
    if Feature.CHART_AUDIO in target.keeps or not any(chart.audio for chart in song.charts):
        return [song]
    song = with_one_name_for_each_audio(song)
    names = dict.fromkeys(chart.audio for chart in song.charts)
    groups = {
        name: tuple(replace(chart, audio="") for chart in song.charts if chart.audio == name)
        for name in sorted(names, key=bool)
    }
    main = _main_group(list(groups.values()))
    parts: list[Song] = []
    endings = Names()
    for name, charts in sorted(groups.items(), key=lambda group: group[1] is not main):
        # Games tell songs apart by their titles.
        ending = (
            ""
            if charts is main
            else f" ({endings.take(charts[0].name or 'Part', numbered='{} {}')})"
        )
        title, roman = song.title + ending, song.title_roman and song.title_roman + ending
        parts.append(
            replace(song, audio=name or song.audio, charts=charts, title=title, title_roman=roman)
        )
    return parts


def _main_group(groups: Sequence[Sequence[Chart]]) -> Sequence[Chart] | None:
    """The charts of the song that a set is named for. A pack of different songs has none.

    Such a pack gives each song's name as that of a difficulty.
    """
    ordinary = [charts for charts in groups if any(is_slot_name(chart.name) for chart in charts)]
    if ordinary or len(groups) == 1:
        return max(ordinary or groups, key=len)
    fullest, runner_up, *_ = sorted(groups, key=len, reverse=True)
    return fullest if len(fullest) > len(runner_up) + 1 else None


def _warnings(song: Song, target: Format) -> list[str]:
    """The first notice of each kind that bears on the output, with a count of the rest."""
    kinds = _WORTH_SAYING + (() if target.owns(song.attachment) else DROPPED_NOTES)
    counts = Counter(notice.fault for notice in song.notices)
    firsts = {notice.fault: notice for notice in reversed(song.notices) if notice.fault in kinds}
    return [
        f"{place(notice.path, notice.position)}: {notice.message}"
        + (f" (and {counts[fault] - 1:,} more like it)" if counts[fault] > 1 else "")
        for fault, notice in firsts.items()
    ] + [
        # Each of these already sums up the notes of one file, so none can stand for another.
        f"{place(notice.path, notice.position)}: {notice.message}"
        for notice in song.notices
        if notice.fault is Fault.GUESSED_TYPE
    ]
