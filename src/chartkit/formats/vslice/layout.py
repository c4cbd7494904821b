"""Where V-Slice keeps a song's files, in a mod and in an .fnfc archive."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from chartkit.documents.source import Source
from chartkit.formats._funkin import duets, safe_slug, song_id
from chartkit.formats._funkin_audio import (
    SPLIT_VOICES,
    audio_folder,
    instrumental,
    mod_audio_paths,
    voices,
)
from chartkit.formats.base import AudioPlan, WriteOptions
from chartkit.formats.text import safe_name, stem_of
from chartkit.formats.vslice import Name
from chartkit.formats.vslice.attachment import VSliceFile
from chartkit.model import Song


def find_audio(
    source: Source, name: Name, track: str, singers: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """The instrumental called `track`, and the voices of `singers`."""
    folder = audio_folder(source, mod_audio_paths(source, [name.song]), track)
    stems = [stem for each in singers for stem in folder.present(*_voice_names(each, name))[:1]]
    return folder.track(track), tuple(dict.fromkeys(stems)) or folder.present(
        f"Voices{name.ending}"
    )


def _voice_names(singer: str, name: Name) -> Iterator[str]:
    """In the game's order: `bf-car` falls back on `bf`, and a variation on the default."""
    parts = singer.split("-", 8)
    for ending in (name.ending, ""):
        for count in range(len(parts), 0, -1):
            yield f"Voices-{'-'.join(parts[:count])}{ending}"


def name_of(song: Song, options: WriteOptions) -> Name:
    file = song.attachment
    variation = safe_name(file.variation, "") if isinstance(file, VSliceFile) else ""
    name = safe_slug(song_id(song, VSliceFile))
    if variation and options.archive:  # The editor cannot open a variation without its song.
        return Name(f"{name}-{variation}")
    return Name(name, variation)


def voice_tracks(song: Song) -> dict[str, list[str]]:
    """The tracks of a song from another format, by the character whose voice each becomes."""
    sung = {stem_of(stem): stem for stem in voices(song)}
    cast = duets(song.charts)[0].cast
    player, opponent = (safe_name(name, "bf") for name in (cast.player, cast.opponent))
    for names in (SPLIT_VOICES, (f"Voices-{player}", f"Voices-{opponent}")):
        if sorted(sung) == sorted(names) and player != opponent:
            return {player: [sung[names[0]]], opponent: [sung[names[1]]]}
    return {player: voices(song)} if sung else {}


def audio_plan(song: Song, options: WriteOptions) -> AudioPlan:
    file, name = song.attachment, name_of(song, options)
    if isinstance(file, VSliceFile):
        dropped = "" if name.variation or not file.variation else f"-{file.variation}"
        tracks = {safe_name(file.instrumental): instrumental(song)}
        tracks |= {stem_of(stem).removesuffix(dropped): [stem] for stem in voices(song)}
    else:
        tracks = {"Inst": instrumental(song)}
        tracks |= {f"Voices-{singer}": stems for singer, stems in voice_tracks(song).items()}
    folder = "" if options.archive else f"songs/{name.song}/"
    return [(options.path(folder + track), stems) for track, stems in tracks.items()]


def packaging(song: Song, name: Name, options: WriteOptions) -> dict[str, object]:
    """The files that make an archive open, or a mod load and list the song in Freeplay."""
    if options.archive:
        return {"manifest.json": {"version": "1.0.0", "songId": name.song}}
    if options.loose or name.variation:
        return {}
    return {
        "_polymod_meta.json": {
            "title": song.title,
            "description": song.artist,
            "api_version": "0.8.0",
            "mod_version": "1.0.0",
        },
        f"data/levels/{name.song}.json": {
            "version": "1.0.1",
            "name": song.title,
            "titleAsset": "storymenu/titles/tutorial",
            "props": [],
            "visible": False,
            "songs": [name.song],
        },
    }
