"""Where a Psych mod keeps a song's files, and what it calls them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from chartkit.documents.json_values import Json, dict_of, list_of, number, parse, text_of
from chartkit.documents.source import Source
from chartkit.documents.text import stem_of
from chartkit.formats.base import AudioPlan, WriteOptions
from chartkit.formats.funkin import PICO_SPEAKER, common, mod_reach, safe_slug, slug
from chartkit.formats.funkin.psych import EVENTS_FILE, chart_named_for_folder
from chartkit.formats.funkin.psych.syntax import PsychFile
from chartkit.model import Song
from chartkit.model.difficulty import tier_of_name

V1 = "psych-v1"
FPS_PLUS_LABEL = "fpsplus_1"
_RATED_DIFFICULTIES = ("Easy", "Normal", "Hard")


def difficulty_of(source: Source, name: str) -> str | None:
    """A chart does not know its difficulty: that is what follows the song in its file's name.

    None for a helper chart, which lies among a song's difficulties but is not named like them.
    """
    stem = slug(source.stem)
    if stem == PICO_SPEAKER and slug(posixpath.basename(source.folder)) != stem:
        return None
    prefixes = {
        slug(posixpath.basename(source.folder)),
        slug(name),
        safe_slug(name),
        "chart",
    }
    for prefix in sorted(prefixes, key=len, reverse=True):
        if prefix and f"{stem}-".startswith(f"{prefix}-"):
            return common.difficulty_name(stem[len(prefix) + 1 :])
    last = stem.rpartition("-")[2]
    is_named = tier_of_name(last) is not None or source.folder.lower().endswith("charts")
    if not is_named and mod_reach(source.folder.split("/")) and chart_named_for_folder(source):
        return None
    return common.difficulty_name(last if is_named else "")


def events_file(source: Source, difficulty: str = "") -> Source | None:
    """The file of events beside a chart. One for the given difficulty comes first."""
    own = source.neighbour(f"events-{difficulty}.json") if difficulty else None
    found = own or source.neighbour(EVENTS_FILE)
    return found if found and found.path != source.path else None


class About(NamedTuple):
    """What the meta.json of Nightmare Vision or FPS Plus says about a song."""

    title: str = ""
    artist: str = ""
    creator: str = ""
    level: float | None = None


def read_about(source: Source, paths: Sequence[str], difficulty: str) -> About:
    file = next(filter(None, map(source.neighbour, paths)), None)
    meta = parse(file) if file else {}
    ratings = dict(zip(_RATED_DIFFICULTIES, list_of(meta.get("difficulties")), strict=False))
    return About(
        text_of(meta.get("displayName") or meta.get("name")),
        text_of(meta.get("artist")) or ", ".join(map(text_of, list_of(meta.get("composers")))),
        ", ".join(map(text_of, list_of(meta.get("charters")))),
        number(ratings.get(difficulty)),
    )


def listed_audio(source: Source, body: Json) -> tuple[str, tuple[str, ...]] | None:
    """The tracks that a Troll chart names, which lie beside it."""
    tracks = dict_of(body.get("tracks"))
    if not list_of(tracks.get("inst")):
        return None
    names = (name for part in ("inst", "player", "opponent") for name in list_of(tracks.get(part)))
    first, *rest = dict.fromkeys(f"{text_of(name)}.ogg" for name in names)
    return first, tuple(filter(source.neighbour, rest))


def find_audio(
    source: Source, name: str, *, has_voices: bool, variant: str = ""
) -> tuple[str, tuple[str, ...]]:
    """The instrumental and the voice tracks. Those with `variant` after a hyphen come first."""
    names = dict.fromkeys((slug(name), name, posixpath.basename(source.folder)))
    paths = common.mod_audio_paths(source, names)
    folder = common.audio_folder(source, paths, f"Inst-{variant}") if variant else None
    if folder and folder.tracks:
        voice = folder.present(f"Voices-{variant}") or folder.present("Voices")
        return folder.track(f"Inst-{variant}"), voice if has_voices else ()
    folder = common.audio_folder(source, paths)
    if not folder.tracks:
        # Nightmare Vision and Maru keep charts and audio in folders of the song's own.
        in_subfolder = posixpath.basename(source.folder).lower() in ("charts", "data")
        other = common.audio_folder(source, ["../audio", ".."] if in_subfolder else ["audio"])
        folder = other if other.tracks else folder
    by_character = sorted(track for track in folder.tracks if track.startswith("voices-"))
    split = folder.present(*common.SPLIT_VOICES, "Voices-Opp")
    # Psych 1.0 plays Voices for a player who has no track of their own.
    whole = () if folder.present(common.SPLIT_VOICES[0]) else folder.present("Voices")
    stems = whole + split or folder.present(*by_character)
    return folder.track("Inst"), stems if has_voices else ()


def folder_name(song: Song, options: WriteOptions) -> str:
    """The folder of the song's charts."""
    name = options.song_id or safe_slug(common.song_id(song, PsychFile))
    # The Normal chart of a song called Events would be taken for its events file.
    return f"{name}-song" if f"{name}.json" == EVENTS_FILE else name


def menu_name(title: str, folder: str, options: WriteOptions) -> str:
    """The nearest to `title` that leads the game to `folder`, for a song or a difficulty.

    Psych 1.0 takes all punctuation out of a name. Older engines take out one mark, or none.
    """
    if options.format == V1 and slug(title) == folder:
        return title
    plain = re.sub(r"\s", " ", re.sub(r"[~&;:<>#/\\|]", "-", re.sub(r"""[.,'"%?!*]""", "", title)))
    if plain and folder.startswith(start := slug(plain)):
        return plain + folder[len(start) :].replace("-", " ")
    return folder


def song_field(song: Song, options: WriteOptions) -> str:
    """The chart's `song`. The game finds the audio and the song's scripts by it."""
    file = next((chart.attachment for chart in song.charts if not chart.is_helper), None)
    if options.own_mod and isinstance(file, common.FunkinFile):
        return file.song_id
    name = common.song_id(song, PsychFile)
    return name if options.loose else menu_name(name, folder_name(song, options), options)


def audio_plan(song: Song, options: WriteOptions) -> AudioPlan:
    tracks = {"Inst": common.instrumental(song)}
    if options.format != V1:
        tracks["Voices"] = common.voices(song)
    elif options.own_mod:  # Its characters may ask for their tracks by name.
        tracks |= {stem_of(stem): [stem] for stem in common.voices(song)}
    else:
        tracks |= common.voice_plan(song)
    folder = f"songs/{safe_slug(song_field(song, options))}"
    return [(options.path(f"{folder}/{name}"), stems) for name, stems in tracks.items() if stems]
