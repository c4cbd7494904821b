"""Put two songs on one clock, so that notes which are heard alike have the same time."""

from __future__ import annotations

from chartkit.formats.clocks import Mp3Header
from chartkit.model import Song
from chartkit.songs import clocks
from chartkit.songs.clocks import AudioKind, AudioStart
from chartkit.songs.packini import PackIni


def on_one_clock(first: Song, second: Song) -> tuple[list[Song], tuple[str, ...]]:
    """Both songs on the first's clock, and what is in doubt about that."""
    ours, theirs = _audio_starts(first), _audio_starts(second)
    ours, theirs = _completed(ours, theirs), _completed(theirs, ours)
    packs = clocks.pack_of(first), clocks.pack_of(second)
    gaps = [_gaps(first, ours, packs[0]), _gaps(second, theirs, packs[1])]
    games = [clocks.game_of(first), clocks.game_of(second)]
    lyrics = [clocks.lyrics_gap(g, s[""]).ms for g, s in zip(games, (ours, theirs), strict=True)]
    base_ms = gaps[0][clocks.audio_names(first)[0]]
    songs = [
        clocks.shifted(song, {name: ms - base_ms for name, ms in gap.items()}, sung - lyrics[0])
        for song, gap, sung in zip((first, second), gaps, lyrics, strict=True)
    ]
    if ours[""] == theirs[""]:
        doubts = [clocks.audio_doubt(ours[""], *games)]
    else:
        doubts = [clocks.audio_doubt(ours[""], games[0]), clocks.audio_doubt(theirs[""], games[1])]
    doubts += clocks.pack_doubts(*packs)
    return songs, tuple(dict.fromkeys(filter(None, doubts)))


def _audio_starts(song: Song) -> dict[str, AudioStart]:
    return {name: clocks.audio_start(song, name) for name in {"", *clocks.audio_names(song)}}


def _completed(
    starts: dict[str, AudioStart], others: dict[str, AudioStart]
) -> dict[str, AudioStart]:
    """A chart that has been copied without its MP3 is taken to be for the other song's."""
    completed = starts.copy()
    for name, start in starts.items():
        other = others.get(name, others[""])
        if start is AudioKind.MISSING_MP3 and isinstance(other, Mp3Header):
            completed[name] = other
    return completed


def _gaps(song: Song, starts: dict[str, AudioStart], pack: PackIni | None) -> dict[str, float]:
    game = clocks.game_of(song)
    return {name: clocks.clock_gap(game, start, pack).ms for name, start in starts.items()}
