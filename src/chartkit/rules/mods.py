"""Rules about a whole Funkin mod: whether its engine finds all that its weeks and charts name."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from chartkit.documents.source import folded
from chartkit.documents.text import stem_of
from chartkit.formats.funkin import slug
from chartkit.mods import stock, vslice
from chartkit.mods.model import Art, ArtKind, Engine, Slot, Todo, TodoKind
from chartkit.rules.context import FUNKIN, FileHit
from chartkit.rules.mod_context import ModContext
from chartkit.rules.registry import Scope, Severity, rule
from chartkit.words import counted

_WEEK_FILE = re.compile(r"(?i)(weeks|data/levels|data/weeks/weeks)/[^/]+\.(json|xml)")
_TRACK = re.compile(r"(?i).*/(inst|voices)[^/]*\.(ogg|mp3|wav|flac)")
_STOCK_DIFFICULTIES = ("easy", "normal", "hard")


def _data_file(context: ModContext, folder: str, name: str) -> str:
    """Where the engine looks for a character or a stage."""
    suffix = ".xml" if context.engine is Engine.CODENAME else ".json"
    return f"{'' if context.engine.is_psych else 'data/'}{folder}/{name}{suffix}"


def _meta_file(context: ModContext, chart: str) -> str:
    """The file in which a Codename chart's song lists its difficulties. Otherwise, the chart."""
    meta = f"songs/{context.song_of(chart)}/meta.json"
    return next((path for path in context.mod.files if folded(path) == meta), chart)


def _is_stock(context: ModContext, ids: stock.StockIds, name: str) -> bool:
    """Whether any version of the engine ships with this id."""
    return any(ids.has(each, name) for each in Engine if each.shares_mods_with(context.engine))


def _once_each(found: Iterable[tuple[str, str]]) -> Iterator[FileHit]:
    """One hit for each message, at the first of the files that it is about."""
    files: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for path, message in found:
        files[message][path] = None
    for message, (first, *others) in files.items():
        also = f" (also in {counted(len(others), 'other file')})" if others else ""
        yield FileHit(message + also, first)


def _unreadable(context: ModContext) -> Iterator[tuple[Todo, bool]]:
    """Each problem of reading, with whether it makes a file that the game needs useless."""
    mod = context.mod
    read = {mod.manifest.path, *(week.path for week in mod.weeks)}
    read |= {character.path for character in mod.characters.values()}
    read |= {stage.path for stage in mod.stages.values()}
    needed = {vslice.MANIFEST, *(_data_file(context, "characters", name) for name in context.cast)}
    needed |= {folded(_data_file(context, "stages", n.lineup.stage)) for _, n in context.played()}
    for problem in mod.problems:
        # A chart's own report covers its meta file, and scripts are not checked.
        is_elsewhere = problem.path.lower().endswith(("/meta.json", ".lua"))
        if problem.kind is TodoKind.BROKEN and not is_elsewhere:
            if _WEEK_FILE.fullmatch(problem.path):
                yield problem, problem.path not in read or str(problem.position).startswith("songs")
            else:
                yield problem, problem.path not in read and folded(problem.path) in needed


@rule("M001", Severity.ERROR, FUNKIN, scope=Scope.MOD)
def broken_mod_file(context: ModContext) -> Iterator[FileHit]:
    """A week, V-Slice's manifest, or a character or stage that a chart uses cannot be read.

    Why it matters: the game crashes as it opens the menu or the song, or leaves it out. Psych 0.7
    and later forgive a trailing comma or a comment in a week, but older versions do not.

    Fix: none. Correct the file at the place that is named.
    """
    return (FileHit(p.message, p.path, p.position) for p, fatal in _unreadable(context) if fatal)


@rule("M002", Severity.WARNING, FUNKIN, scope=Scope.MOD)
def bad_mod_value(context: ModContext) -> Iterator[FileHit]:
    """A value in a mod's file is of the wrong kind, or another of its files cannot be read.

    Why it matters: the mod starts, but a character, a stage or a menu may not look as was meant.

    Fix: none. Correct the value that is named.
    """
    found = _unreadable(context)
    return (FileHit(p.message, p.path, p.position) for p, fatal in found if not fatal)


@rule("M003", Severity.ERROR, ["vslice"], scope=Scope.MOD)
def missing_manifest(context: ModContext) -> Iterator[FileHit]:
    """A V-Slice mod has levels, but no `_polymod_meta.json`.

    Why it matters: the game does not load a folder that lacks this file.

    Fix: none. Add the file, with a title, an api_version and a mod_version.
    """
    if context.weeks and not context.has(vslice.MANIFEST):
        yield FileHit(f"the mod has no {vslice.MANIFEST}")


@rule("M004", Severity.ERROR, FUNKIN, scope=Scope.MOD)
def missing_song(context: ModContext) -> Iterator[FileHit]:
    """A week lists a song that neither the mod nor the engine has.

    Why it matters: Psych and Codename show the song but cannot play it, and V-Slice leaves it out
    of Freeplay. The week cannot be finished.

    Fix: none. Add the chart, or correct the song's name in the list.
    """
    for week in context.shown_weeks:
        for name in dict.fromkeys(song.name for song in week.songs):
            song = context.song_id(name)
            is_there = song in context.songs or context.has(context.chart_path(song, "normal"))
            if not is_there and not _is_stock(context, stock.SONGS, song):
                place = f"{context.chart_folder(song)}/"
                if context.engine is Engine.VSLICE:
                    place = context.chart_path(song, "")
                yield FileHit(f"the song {name} has no chart at {place}", week.path, "songs")


@rule("M005", Severity.ERROR, FUNKIN, scope=Scope.MOD)
def missing_difficulty(context: ModContext) -> Iterator[FileHit]:
    """A week or a song's metadata offers a difficulty or a variation that has no chart.

    Why it matters: the menu shows it, and choosing it gives an error or an empty song. A Psych
    week offers its `difficulties` for every one of its songs, and Easy, Normal and Hard if it
    lists none.

    Fix: none. Add the chart under that name, or take the difficulty off the list.
    """
    for week in context.shown_weeks:
        # Codename's Freeplay goes by each song's own list.
        is_offered = context.engine.is_psych or week.in_story
        for name in dict.fromkeys(song.name for song in week.songs) if is_offered else ():
            song = context.song_id(name)
            is_stock = _is_stock(context, stock.SONGS, song)
            paths = {
                each: context.chart_path(song, each)
                for each in week.difficulties
                if not (is_stock and each.lower() in _STOCK_DIFFICULTIES)
            }
            missing = {each: path for each, path in paths.items() if not context.has(path)}
            if missing and (is_stock or song in context.songs):
                names, files = " or ".join(missing), " and ".join(missing.values())
                message = f"the song {name} has no {names} chart; the game looks for {files}"
                yield FileHit(message, week.path, "difficulties")
    listed: dict[str, str] = {}
    for path, needs in context.played():
        lacking = [f"the difficulty {name}" for name in needs.missing_difficulties]
        lacking += (f"the variation {name}" for name in needs.missing_variations)
        for what in () if _is_stock(context, stock.SONGS, needs.song_id) else lacking:
            message = f"the song {needs.song_id} lists {what}, which has no chart"
            listed[message] = _meta_file(context, path)
    yield from map(FileHit, listed, listed.values())


@rule("M006", Severity.WARNING, FUNKIN, scope=Scope.MOD, validates=True)
def missing_character(context: ModContext) -> Iterator[FileHit]:
    """A chart names a character that neither the mod nor the engine has.

    Why it matters: the song loads, but Psych and Codename put Boyfriend in its place, and V-Slice
    leaves the place empty.

    Fix: none. Add the character's file, or correct its name.
    """
    hides_girlfriend = {
        folded(name)
        for name, stage in context.mod.stages.items()
        if not stage.spots[Slot.GIRLFRIEND].alpha
    }

    def missing() -> Iterator[tuple[str, str]]:
        for path, needs in context.played():
            lineup = needs.lineup
            girlfriend = "" if folded(lineup.stage) in hides_girlfriend else lineup.girlfriend
            for name in (lineup.player, lineup.opponent, girlfriend, *needs.other_characters):
                file = _data_file(context, "characters", name)
                # Codename ships an invisible "none", and in V-Slice it leaves the place empty.
                is_nobody = not name or (name == "none" and not context.engine.is_psych)
                if not (
                    is_nobody or context.has(file) or _is_stock(context, stock.CHARACTERS, name)
                ):
                    yield path, f"the character {name} is missing: there is no {file}"

    return _once_each(missing())


def _missing_stages(context: ModContext) -> Iterator[tuple[str, str]]:
    for path, needs in context.played():
        name = needs.lineup.stage
        file = _data_file(context, "stages", name)
        stem = posixpath.splitext(file)[0]
        scripts = () if context.engine is Engine.VSLICE else (f"{stem}.lua", f"{stem}.hx")
        if name and not context.has(file, *scripts) and not _is_stock(context, stock.STAGES, name):
            yield path, f"the stage {name} is missing: there is no {file}"


@rule("M007", Severity.WARNING, ["psych", "codename"], scope=Scope.MOD, validates=True)
def missing_stage(context: ModContext) -> Iterator[FileHit]:
    """A chart names a stage for which neither the mod nor the engine has a file or a script.

    Why it matters: the song loads, but is played on a black screen.

    Fix: none. Add the stage's file, or correct its name.
    """
    return _once_each(_missing_stages(context))


@rule("M008", Severity.ERROR, ["vslice"], scope=Scope.MOD)
def missing_vslice_stage(context: ModContext) -> Iterator[FileHit]:
    """A V-Slice song names a stage that neither the mod nor the game has.

    Why it matters: the game shows an error in place of the stage and the characters.

    Fix: none. Add the stage's file, or correct its name.
    """
    return _once_each(_missing_stages(context))


def _lacking(art: Art) -> str:
    """What an atlas needs before it can be drawn. Empty if it is whole."""
    if not art.has_picture:
        return "its spritemap's .png" if art.kind is ArtKind.ANIMATE else "its .png"
    return "its .xml" if art.kind is ArtKind.IMAGE else ""


@rule("M009", Severity.ERROR, FUNKIN, scope=Scope.MOD)
def missing_atlas(context: ModContext) -> Iterator[FileHit]:
    """A character that a chart uses lacks its picture, or the file that lists its frames.

    Why it matters: no other art takes its place, so the game crashes as the song loads or the
    character cannot be seen. The two files together are its atlas, or sprite sheet. A character may
    use the atlas of one that comes with the game.

    Fix: none. Put the atlas's files in the mod's images folder, or correct their name.
    """
    used = [each for name, each in context.mod.characters.items() if folded(name) in context.cast]
    return _once_each(
        (
            character.path,
            f"the atlas {art.name} " + (f"lacks {part}" if art.files else "is missing"),
        )
        for character in used
        for art in character.atlases
        if (part := _lacking(art)) and not stock.is_atlas(art.name)
    )


@rule("M010", Severity.WARNING, FUNKIN, scope=Scope.MOD, validates=True)
def missing_icon(context: ModContext) -> Iterator[FileHit]:
    """The health icon of a player, an opponent or a song in Freeplay is missing.

    Why it matters: the game shows its blank face instead.

    Fix: none. Put the icon in the mod's images/icons folder, or correct its name.
    """
    mod = context.mod
    icons = set(map(folded, mod.icons))
    singers = {
        folded(name) for _, n in context.played() for name in (n.lineup.player, n.lineup.opponent)
    }
    wanted = [(c.path, c.icon) for name, c in mod.characters.items() if folded(name) in singers]
    for week in (week for week in context.shown_weeks if week.in_freeplay):
        for song in week.songs:
            # Codename keeps a song's icon in its meta file.
            path = week.path if context.engine.is_psych else f"songs/{song.name}/meta.json"
            wanted.append((path, song.icon))
    prefix = "" if context.engine is Engine.CODENAME else "icon-"
    return _once_each(
        (path, f"the icon {name} is missing: there is no images/icons/{prefix}{name}.png")
        for path, name in wanted
        if name and not {folded(name), folded(name).removeprefix("icon-")} & icons
        if not _is_stock(context, stock.ICONS, name.removeprefix(prefix))
    )


@rule("M011", Severity.ERROR, FUNKIN, scope=Scope.MOD)
def missing_instrumental(context: ModContext) -> Iterator[FileHit]:
    """A mod has audio, but a song's instrumental is not an Ogg file where the engine looks for it.

    Why it matters: the song does not start. Psych finds the folder by the chart's `song` field,
    whatever the chart's own folder is called. A mod with no audio at all gets only `F008`.

    Fix: none. Put the instrumental there as Ogg Vorbis.
    """

    def missing() -> Iterator[tuple[str, str]]:
        for path, needs in context.played():
            if context.engine is Engine.CODENAME:
                song = context.song_of(path)
                folder = f"songs/{song}/song"
            else:
                song = context.song_id(needs.song_id)
                folder = f"songs/{song}"
            file = f"{folder}/{stem_of(needs.instrumental)}.ogg"
            if not context.has(file) and not _is_stock(context, stock.SONGS, song):
                yield path, f"the instrumental is missing: there is no {file}"

    has_audio = any(map(_TRACK.fullmatch, context.mod.files))
    return _once_each(missing() if has_audio else ())


@rule("M012", Severity.WARNING, FUNKIN, scope=Scope.MOD, validates=True)
def missing_voices(context: ModContext) -> Iterator[FileHit]:
    """A song has its instrumental, but not a voice track that it asks for.

    Why it matters: the song plays with nobody singing.

    Fix: none. Put the track beside the instrumental, or stop the song from asking for it.
    """
    vocals = {folded(name): each.vocals for name, each in context.mod.characters.items()}

    def missing() -> Iterator[tuple[str, str]]:
        for path, needs in context.played():
            folder, tracks = posixpath.dirname(needs.instrumental), list(needs.missing_voices)
            # Psych plays Voices if there is no track for each side. JS Engine has further names.
            is_plain = stem_of(needs.instrumental).lower() == "inst" and not needs.is_fork
            if is_plain and not context.has(f"{folder}/Voices.ogg"):
                tracks += (f"Voices-{vocals.get(folded(n)) or usual}" for n, usual in needs.singers)
            is_stock = _is_stock(context, stock.SONGS, context.song_id(needs.song_id))
            for track in tracks if context.has(needs.instrumental) and not is_stock else ():
                if not context.has(file := f"{folder}/{track}.ogg"):
                    yield path, f"the voices are missing: there is no {file}"

    return _once_each(missing())


@rule("M013", Severity.ERROR, FUNKIN, scope=Scope.MOD)
def misplaced_chart(context: ModContext) -> Iterator[FileHit]:
    """A song's charts are all in a folder, or under a name, where the engine does not look.

    Why it matters: the song cannot be played. Psych reads `data/<id>/<id>-<difficulty>.json`,
    where the id is the title in lower case with hyphens for spaces. V-Slice reads
    `data/songs/<id>/<id>-chart.json`, and Codename `songs/<id>/charts/<difficulty>.json`.

    Fix: none. Move or rename the chart.
    """

    def misplaced() -> Iterator[tuple[str, str]]:
        listed = {context.song_id(song.name) for week in context.weeks for song in week.songs}
        for path, needs in () if context.is_for_fork else context.charts.items():
            if needs and not context.song_of(path):
                # Spare copies and helper charts lie in the folder of a song that does load.
                names = [context.song_id(name) for name in (needs.song_id, *path.split("/")[1:-1])]
                is_spare = any(
                    name in context.songs or _is_stock(context, stock.SONGS, name) for name in names
                )
                song = next((name for name in names if name in listed), names[0] or names[-1])
                if not is_spare:
                    place = context.chart_path(song, "normal")
                    yield path, f"the game does not look here; it would read a file such as {place}"

    return _once_each(misplaced())


@rule("M014", Severity.ERROR, FUNKIN, scope=Scope.MOD)
def nested_mod(context: ModContext) -> Iterator[FileHit]:
    """A mod is in a folder inside the game's `mods` folder, and not straight in it.

    Why it matters: each engine looks only one folder deep, so the mod never shows up. Unpacking a
    download often adds such a folder.

    Fix: none. Move the mod's folder up, into the mods folder.
    """
    below = context.folders[context.game_folders :]
    if context.game_folders and len(below) > 1:
        yield FileHit(f"the mod is at mods/{'/'.join(below)}, and the game reads mods/{below[-1]}")


@rule("M015", Severity.WARNING, FUNKIN, scope=Scope.MOD, validates=True)
def shared_id(context: ModContext) -> Iterator[FileHit]:
    """Two songs or two weeks have one id, in one mod or in mods that lie side by side.

    Why it matters: the game starts, but only one of the two can be played. Psych drops the
    punctuation from a title to make its id, and prefers its own week to a mod's. Ids that differ
    only in letter case are one folder on Windows.

    Fix: none. Rename one of them, with its files.
    """
    spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for week in context.shown_weeks:
        for song in week.songs:
            spelling = folded(song.name).replace(" ", "-")
            spellings[context.song_id(song.name)].setdefault(spelling, song.name)
            if len(names := spellings[context.song_id(song.name)]) > 1:
                both = " and ".join(names.values())
                yield FileHit(f"{both} both have the id {slug(song.name)}", week.path, "songs")
                names.clear()
        has_own_songs = not all(
            _is_stock(context, stock.SONGS, context.song_id(song.name)) for song in week.songs
        )
        # Psych reads the weeks that lie loose in `mods` before its own.
        is_beaten = context.engine.is_psych and context.folders[-1].lower() != "mods"
        if is_beaten and has_own_songs and _is_stock(context, stock.WEEKS, week.id):
            yield FileHit(f"Psych shows its own {week.id} in place of this week", week.path)
    folders: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path in sorted(context.charts):
        folder = posixpath.dirname(path)
        folders["/".join(map(context.song_id, folder.split("/")))].setdefault(folder, path)
    for alike in (alike for alike in folders.values() if len(alike) > 1):
        yield FileHit(f"the folders {' and '.join(alike)} are one song", max(alike.values()))
    for (kind, name), path in context.ids.items():
        is_stock = _is_stock(context, stock.WEEKS if kind == "week" else stock.SONGS, name)
        if (other := context.neighbours.get((kind, name))) and not is_stock:
            yield FileHit(f"the mod {other} also has a {kind} with the id {name}", path)


@rule("M016", Severity.WARNING, FUNKIN, scope=Scope.MOD)
def unlisted_song(context: ModContext) -> Iterator[FileHit]:
    """A mod has a song that none of its weeks or lists names.

    Why it matters: the menus never show it. That may be meant, if a script starts the song.

    Fix: none. Add the song to a week, which may be hidden from Story Mode.
    """
    # A week that cannot be read may well list it.
    has_broken_week = any(
        fatal and _WEEK_FILE.fullmatch(problem.path) for problem, fatal in _unreadable(context)
    )
    listed = {context.song_id(song.name) for week in context.weeks for song in week.songs}
    for song, path in () if has_broken_week or context.is_for_fork else context.songs.items():
        if song not in listed and not _is_stock(context, stock.SONGS, song):
            yield FileHit(f"no week lists the song {song}", path)
