"""`chartkit convert`."""

from contextlib import closing
from enum import StrEnum
from typing import Annotated

import typer

import chartkit
from chartkit.cli.options import Encoding, Force, From, Jobs, Json, Keys, Tracks
from chartkit.cli.terminal import CLEAN, FAILED, FINDINGS, progress, say, say_error, say_json
from chartkit.conversion.report import ModReport, Result
from chartkit.errors import place
from chartkit.words import counted

_MOST_FILES = 12


class Side(StrEnum):
    player = "player"
    opponent = "opponent"
    both = "both"


class Scroll(StrEnum):
    keep = "keep"
    constant = "constant"


class Sync(StrEnum):
    game = "game"
    audio = "audio"
    off = "off"


def convert(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A chart, a song folder, an archive, a whole pack, or audio."
        ),
    ],
    dest: Annotated[
        str | None,
        typer.Argument(
            metavar="[DEST]",
            help="A chart file, an archive or a folder. If you leave it out, the output goes "
            "beside SOURCE.",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            "--to",
            metavar="FORMAT",
            help="The format to write, such as osu, sm, ssc, psych or lrc; `chartkit formats` "
            "lists them all. If you leave it out, the ending of DEST decides.",
        ),
    ] = None,
    from_format: From = None,
    chart: Annotated[
        list[str] | None,
        typer.Option(
            "--chart",
            metavar="NAME",
            help="Convert only this chart, by its name or its number in `chartkit info`. Give "
            "it again for more charts.",
        ),
    ] = None,
    side: Annotated[
        Side | None,
        typer.Option(
            "--side",
            help="Whose notes of a Funkin chart to read or write. `both` joins the player's "
            "and the opponent's into one 8-key chart, or splits an 8-key chart between "
            "them.",
        ),
    ] = None,
    extra_keys: Annotated[
        bool,
        typer.Option(
            "--extra-keys",
            help="Allow Funkin charts that do not have 4 keys a side. Only some modified "
            "engines can play them.",
        ),
    ] = False,
    lyrics: Annotated[
        str | None,
        typer.Option("--lyrics", metavar="FILE", help="Attach the lyrics of this .lrc file."),
    ] = None,
    audio: Annotated[
        str | None,
        typer.Option(
            "--audio",
            metavar="FILE",
            help="Use this file as the song's music. A chart made from lyrics gets this "
            "music's beat, and a MIDI file is lined up with it.",
        ),
    ] = None,
    bpm: Annotated[
        float | None,
        typer.Option(
            "--bpm",
            metavar="BPM",
            help="The BPM of a chart made from audio or lyrics. By default it is found by "
            "listening, or is 120 if there is no audio.",
        ),
    ] = None,
    sync: Annotated[
        Sync,
        typer.Option(
            "--sync",
            help="`game` moves the chart so that it sounds in the new game as it did in its "
            "own. `audio` listens to the music and moves the chart onto it. `off` keeps "
            "the times that the file has.",
        ),
    ] = Sync.game,
    shift: Annotated[
        float,
        typer.Option(
            "--shift",
            metavar="MS",
            show_default=False,
            help="Also move the notes by this many milliseconds. A positive number makes them "
            "later.",
        ),
    ] = 0.0,
    rate: Annotated[
        list[str] | None,
        typer.Option(
            "--rate",
            metavar="RATE",
            help="Make a faster or slower copy, audio included. For several, repeat it or give "
            "a range such as 1.1:1.5:0.1.",
        ),
    ] = None,
    keep_pitch: Annotated[
        bool, typer.Option("--keep-pitch", help="With --rate, leave the music at its own pitch.")
    ] = False,
    snap: Annotated[
        bool,
        typer.Option(
            "--snap",
            help="Move notes to the nearest 32nd or 24th note, instead of adding BPM changes "
            "to keep their exact times. This suits a MIDI file that was played by hand.",
        ),
    ] = False,
    title: Annotated[
        str | None, typer.Option("--title", metavar="TEXT", help="Set the title of one song.")
    ] = None,
    artist: Annotated[
        str | None, typer.Option("--artist", metavar="TEXT", help="Set the artist.")
    ] = None,
    creator: Annotated[
        str | None, typer.Option("--creator", metavar="TEXT", help="Set who made the charts.")
    ] = None,
    od: Annotated[
        float | None,
        typer.Option("--od", metavar="OD", help="Set osu!'s overall difficulty, from 0 to 10."),
    ] = None,
    hp: Annotated[
        float | None,
        typer.Option("--hp", metavar="HP", help="Set osu!'s HP drain rate, from 0 to 10."),
    ] = None,
    scroll: Annotated[
        Scroll,
        typer.Option(
            "--scroll",
            help="`keep` carries scroll speed changes (SV) over. `constant` removes them.",
        ),
    ] = Scroll.keep,
    tolerance: Annotated[
        float,
        typer.Option(
            "--tolerance",
            metavar="MS",
            help="The largest timing error to allow for a note, in milliseconds.",
        ),
    ] = 2.0,
    keys: Keys = None,
    track: Tracks = None,
    encoding: Encoding = None,
    archives: Annotated[
        bool,
        typer.Option("--archives", help="Pack each song as its game's archive, such as an .osz."),
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if anything was lost.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Convert and check, but save nothing.")
    ] = False,
    force: Force = False,
    skip_existing: Annotated[
        bool, typer.Option("--skip-existing", help="Skip songs that have been converted already.")
    ] = False,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Convert charts, songs or whole packs, in sync.

    Games start the same audio at slightly different moments, so the chart is moved to allow for
    that. Before the output is saved, it is read back and compared with the source. The report gives
    the largest timing error of any note, and names whatever the new format could not hold.

    Examples:
      chartkit convert song.osu song.sm
      chartkit convert song.ogg song.sm
      chartkit convert song.osz "Songs/My Pack" --to ssc
      chartkit convert "Songs/My Pack" mods --to psych --chart dance-single
    """
    results: list[Result] = []
    try:
        options = chartkit.Options(
            charts=tuple(chart or ()),
            side=side.value if side else None,
            extra_keys=extra_keys,
            bpm=bpm,
            tolerance_ms=tolerance,
            shift_ms=shift,
            scroll=scroll.value,
            sync=sync.value,
            rates=rate or (),
            keep_pitch=keep_pitch,
            snap=snap,
            title=title,
            artist=artist,
            creator=creator,
            od=od,
            hp=hp,
        )
        with progress("Converting") as (on_total, advance):
            each = chartkit.convert_each(
                source, dest, to, options, format=from_format, encoding=encoding, keys=keys,
                tracks=track or (), lyrics=lyrics, audio=audio, force=force,
                dry_run=dry_run, skip_existing=skip_existing, archives=archives, jobs=jobs,
                on_total=on_total, on_progress=advance,
            )  # fmt: skip
            with closing(each):
                for result in each:
                    results.append(result)
                    _report(result, dry_run, quiet=as_json)
                    advance(len(results))
    except chartkit.ChartkitError as error:
        results.append(chartkit.Result((source,), status="error", error=str(error)))
        say_error(error)
    except KeyboardInterrupt:
        say(
            "Stopped. The songs that were saved are complete. Add --skip-existing to convert "
            "the rest.",
            err=True,
        )
        raise

    mods = list({result.mod.output: result.mod for result in results if result.mod}.values())
    if as_json:
        document = {"results": [result.as_json() for result in results]}
        say_json(document | ({"mods": [mod.as_json() for mod in mods]} if mods else {}))
    elif len(results) > 1:
        _summary(results, dry_run)
    for mod in () if as_json else mods:
        _report_mod(mod, dry_run)
    if any(result.error for result in results):
        raise typer.Exit(FAILED)
    raise typer.Exit(FINDINGS if strict and any(result.losses for result in results) else CLEAN)


def _report(result: Result, dry_run: bool, quiet: bool) -> None:
    if result.error:
        say_error(result.error)
    if result.error or quiet:
        return
    if result.status == "skipped" and not result.outputs:
        say(f" {result.warnings[0]}", tag="Passed over", colour="yellow")
        return
    if result.status == "skipped":
        say(f" {result.outputs[0]}, which exists already", tag="Skipped")
        return
    for path in result.outputs[:_MOST_FILES]:
        say(f" {path}", tag="Would write" if dry_run else "Wrote", colour="green")
    if len(result.outputs) > _MOST_FILES:
        say(f"  and {counted(len(result.outputs) - _MOST_FILES, 'more file')}")
    for line in result.fact_lines():
        say(f"  {line}")
    for line in result.loss_lines():
        say(f" {line}", tag="  lost:", colour="yellow")
    if result.lost_nothing:
        say("  nothing lost")
    for warning in result.warnings:
        say(f" {warning}", tag="  note:", colour="cyan")


def _report_mod(mod: ModReport, dry_run: bool) -> None:
    say()
    say(f" {mod.output}", tag="Would make the mod" if dry_run else "Made the mod", colour="green")
    if mod.todo:
        say(f"Left to do by hand ({len(mod.todo):,}):")
    for kind, message, path, position in mod.todo:
        where = place(path, position)
        say(f" {where}: {message}" if where else f" {message}", tag=f"  {kind}:", colour="yellow")


def _summary(results: list[Result], dry_run: bool) -> None:
    done = [result for result in results if result.status == "ok"]
    worst = max((result.max_error_ms for result in done), default=0)
    notes = counted(sum(result.notes for result in done), "note")
    others = {
        "with losses": sum(bool(result.losses) for result in done),
        "not known to be in sync": sum(not result.in_sync for result in done),
        "skipped": sum(r.status == "skipped" and bool(r.outputs) for r in results),
        "passed over": sum(r.status == "skipped" and not r.outputs for r in results),
        "failed": sum(result.status == "error" for result in results),
    }
    rest = "".join(f"; {count:,} {what}" for what, count in others.items() if count)
    say()
    verb = "Would convert" if dry_run else "Converted"
    say(
        f"{verb} {len(done):,} of {counted(len(results), 'song')}: {notes}, largest "
        f"timing error {worst:.2f} ms{rest}."
    )
