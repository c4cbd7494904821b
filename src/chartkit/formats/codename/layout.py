"""Where Codename keeps a song's files: `songs/<name>/`, with `charts/` and `song/` in it."""

from __future__ import annotations

from collections.abc import Sequence

from chartkit.documents.source import Source
from chartkit.formats._funkin import safe_slug, song_id
from chartkit.formats._funkin_audio import audio_folder, instrumental, voices
from chartkit.formats.base import AudioPlan, WriteOptions
from chartkit.formats.codename import Home
from chartkit.formats.codename.attachment import CodenameFile
from chartkit.formats.text import stem_of
from chartkit.model import Song


def find_audio(
    source: Source, home: Home, ending: str, voice_endings: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """The instrumental and the voices. A difficulty may have its own of each."""
    paths = [f"{home.path}song"] if home.path or source.names_in("song") else []
    own = f"-{source.stem}"
    folder = audio_folder(source, paths, f"Inst{ending}{own}")
    if folder.tracks:
        ending += own
    else:
        folder = audio_folder(source, paths, f"Inst{ending}")
    found = (folder.present(f"Voices{each}{own}", f"Voices{each}")[:1] for each in voice_endings)
    return folder.track(f"Inst{ending}"), tuple(dict.fromkeys(s for one in found for s in one))


def folder_name(song: Song) -> str:
    return safe_slug(song_id(song, CodenameFile))


def audio_plan(song: Song, options: WriteOptions) -> AudioPlan:
    if isinstance(song.attachment, CodenameFile):
        name = stem_of(song.audio)
        main = name if name.lower().startswith("inst") else "Inst"
        tracks = {main: instrumental(song)} | {stem_of(stem): [stem] for stem in voices(song)}
    else:
        tracks = {"Inst": instrumental(song), "Voices": voices(song)}
    folder = f"songs/{folder_name(song)}/song"
    return [(options.path(f"{folder}/{name}"), stems) for name, stems in tracks.items() if stems]
