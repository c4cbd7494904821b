"""A V-Slice song's files: as they were read, and where they go in a mod or an .fnfc archive."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from chartkit.documents.json_values import OriginalJson, fields_text, list_of
from chartkit.documents.source import Source
from chartkit.documents.text import safe_name, stem_of
from chartkit.formats.base import AudioPlan, WriteOptions
from chartkit.formats.funkin import common, safe_slug
from chartkit.formats.funkin.common import FunkinFile, instrumental
from chartkit.formats.funkin.vslice import Name
from chartkit.model import Loss, Note, Song

# Kinds of note, by Psych's names and then by V-Slice's.
KINDS = {"No Animation": "noanim", "Alt Animation": "mom"}
# In most releases, only the script of the stock parents acts on "mom".
WORKING_KINDS = ("No Animation",)
_PSYCH_KINDS = {own: psych for psych, own in KINDS.items()} | {"normal": ""}


@dataclass(frozen=True)
class VSliceFile(FunkinFile):
    """One difficulty of a file. A note's `origin` is its place in that list, counted from 1."""

    family = "vslice"

    metadata: OriginalJson | None
    variation: str
    difficulty: str
    instrumental: str  # The name of its audio, without the suffix.
    offset_ms: float
    voice_offsets: int  # Counted on the first difficulty only.
    # The variations that go into a new mod with it. None leaves its list of them as it is.
    variations_in_mod: tuple[str, ...] | None = None
    is_alone: bool = False  # It is a variation that goes into a new mod without its song.

    def locate(self, note: Note) -> str | None:
        return f"notes.{self.difficulty}[{note.origin - 1}]" if note.origin else None

    @cached_property
    def _entries(self) -> list[object]:
        return list_of(self.stored_json.parse()["notes"].get(self.difficulty))

    def as_written(self, note: Note, keys: int) -> str:
        entries = self._entries[note.origin - 1 : note.origin]
        return "".join(fields_text(entry, "t") for entry in entries)

    def losses(self) -> list[Loss]:
        message = "voice tracks lost their own offset from the instrumental"
        return [*super().losses(), Loss("voice-offsets", self.voice_offsets, message)]


def type_name(kind: object) -> str:
    """Psych's name for a note's `k`."""
    return _PSYCH_KINDS.get(kind, kind) if isinstance(kind, str) else ""


def find_audio(
    source: Source, name: Name, track: str, singers: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """The instrumental called `track`, and the voices of `singers`."""
    folder = common.audio_folder(source, common.mod_audio_paths(source, [name.song]), track)
    stems = [stem for each in singers for stem in folder.present(*voice_names(each, name))[:1]]
    return folder.track(track), tuple(dict.fromkeys(stems)) or folder.present(
        f"Voices{name.ending}"
    )


def voice_names(singer: str, name: Name) -> Iterator[str]:
    """In the game's order: `bf-car` falls back on `bf`, and a variation on the default."""
    parts = singer.split("-", 8)
    for ending in (name.ending, ""):
        for count in range(len(parts), 0, -1):
            yield f"Voices-{'-'.join(parts[:count])}{ending}"


def name_of(song: Song, options: WriteOptions) -> Name:
    file = song.attachment
    variation = safe_name(file.variation, "") if isinstance(file, VSliceFile) else ""
    name = options.song_id or safe_slug(common.song_id(song, VSliceFile))
    if options.variation_of:
        return Name(Name.of_chart(stem_of(options.variation_of)).song, variation)
    # Neither the editor nor the game's menus can reach a variation without its song.
    if variation and (options.archive or VSliceFile.of(song).is_alone):
        return Name(f"{name}-{variation}")
    return Name(name, variation)


def voice_tracks(song: Song) -> dict[str, list[str]]:
    """The tracks of a song from another format, by the character whose voice each becomes."""
    cast, tracks = common.pair_sides(song.charts)[0].cast, common.split_voices(song)
    singers = [safe_name(name, "bf") for name in (cast.player, cast.opponent)]
    if singers[0].lower() == singers[1].lower():
        singers = ["Player", "Opponent"]
    return {singer: stems for singer, stems in zip(singers, tracks, strict=True) if stems}


def audio_plan(song: Song, options: WriteOptions) -> AudioPlan:
    file, name = song.attachment, name_of(song, options)
    if isinstance(file, VSliceFile):
        dropped = "" if name.variation or not file.variation else f"-{file.variation}"
        tracks = {safe_name(file.instrumental): instrumental(song)}
        tracks |= {stem_of(stem).removesuffix(dropped): [stem] for stem in common.voices(song)}
    else:
        tracks = {"Inst": instrumental(song)}
        tracks |= {f"Voices-{singer}": stems for singer, stems in voice_tracks(song).items()}
    folder = "" if options.archive else f"songs/{name.song}/"
    return [(options.path(folder + track), stems) for track, stems in tracks.items()]
