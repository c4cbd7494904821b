"""`chartkit sync`."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

import chartkit
from chartkit import limits
from chartkit.cli.options import Encoding, Force, From, Jobs, Json, Keys, NoBackup, ShowDiff, Tracks
from chartkit.cli.terminal import (
    CLEAN,
    FAILED,
    FINDINGS,
    progress,
    say,
    say_diff,
    say_error,
    say_json,
    table,
)
from chartkit.preview.png import to_png
from chartkit.preview.sync_plot import draw_sync
from chartkit.songs.clocks import ITG_LEAD_MS, PACK_INI
from chartkit.songs.saving import save_file
from chartkit.words import counted

if TYPE_CHECKING:
    from chartkit.listening import SyncResult

_TAGS = {
    "ok": ("In sync", "green"),
    "off": ("Off", "yellow"),
    "unsure": ("Unsure", "yellow"),
    "skipped": ("Passed over", "yellow"),
}
_MOST_PLOTTED = 24


def sync(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Charts, songs, whole packs, or audio files."),
    ],
    fix: Annotated[
        bool,
        typer.Option("--fix", help="Move each chart that is clearly early or late onto its music."),
    ] = False,
    diff: ShowDiff = False,
    no_backup: NoBackup = False,
    range_ms: Annotated[
        float,
        typer.Option(
            "--range",
            metavar="MS",
            help="How many milliseconds early or late a chart may be and still be found.",
        ),
    ] = limits.SYNC_RANGE_MS,
    plot: Annotated[
        str | None,
        typer.Option(
            "--plot",
            metavar="FILE",
            help="Draw where the music's sounds start around the notes, as SVG or PNG.",
        ),
    ] = None,
    force: Force = False,
    from_format: From = None,
    keys: Keys = None,
    track: Tracks = None,
    encoding: Encoding = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Measure how early or late a chart is against its music, or find a song's BPM.

    For a chart, it says how early or late the notes are in their own game, whether they drift as
    the song goes on, and which parts are off. For an audio file, it gives the BPM and the time of
    the first beat. Exits with 0 if all is in sync, 1 if something is off or chartkit is unsure, and
    2 if a file could not be measured.

    Examples:
      chartkit sync song.sm --plot sync.png
      chartkit sync "Songs/My Pack" --fix
      chartkit sync song.ogg
    """
    results: list[SyncResult] = []
    try:
        if plot is not None:  # Refuse before any chart is fixed.
            _check_plot(plot, force)
        with progress("Listening") as (on_total, advance):
            each = chartkit.sync_each(
                *paths, range_ms=range_ms, fix=fix, diff=diff, backup=not no_backup,
                plot=bool(plot), format=from_format, encoding=encoding, keys=keys,
                tracks=track or (), jobs=jobs, on_total=on_total,
            )  # fmt: skip
            with closing(each):
                for result in each:
                    results.append(result)
                    if not as_json:
                        _show_fix(result)
                    advance()
    except chartkit.ChartkitError as error:
        if as_json:
            say_json({"results": [chartkit.SyncResult(paths[0], "error", str(error)).as_json()]})
            say_error(error)
            raise typer.Exit(FAILED) from None
        raise
    median_ms = chartkit.median_offset_ms(results)
    if as_json:
        say_json({"results": [each.as_json() for each in results], "median_offset_ms": median_ms})
    elif len(results) > 2:
        _show_pack(results, median_ms)
    else:
        for result in results:
            _show_result(result)
    errors = [result.message for result in results if result.status == "error"]
    if plot:
        try:
            _save_plot(plot, results, force, quiet=as_json)
        except chartkit.ChartkitError as error:
            errors.append(str(error))
    for message in errors:
        say_error(message)
    if not (as_json or fix or diff) and any(result.can_be_moved for result in results):
        say("Add --fix to move the notes onto the music.")
    is_off = any(result.status in ("off", "unsure") for result in results)
    raise typer.Exit(FAILED if errors else FINDINGS if is_off else CLEAN)


def _check_plot(path: str, force: bool) -> None:
    if not path.lower().endswith((".svg", ".png")):
        raise chartkit.ChartkitError("the name for --plot must end in .svg or .png", path)
    if os.path.lexists(path) and not force:
        raise chartkit.ChartkitError("this file exists already; --force replaces it", path)


def _save_plot(path: str, results: Sequence[SyncResult], force: bool, quiet: bool) -> None:
    heard = [result for result in results if result.attack_map]
    if not heard:
        raise chartkit.ChartkitError("there is nothing to plot", path)
    if len(heard) > _MOST_PLOTTED:
        heard.sort(key=lambda result: result.status == "ok")
        say(
            f" the plot shows only {_MOST_PLOTTED} songs, starting with those that are not in sync",
            tag="note:",
            err=True,
        )
    picture = draw_sync(heard[:_MOST_PLOTTED])
    data = to_png(*picture) if path.lower().endswith(".png") else picture.svg.encode()
    save_file(path, data, force=force)
    if not quiet:
        say(f" {path}", tag="Saved", colour="green")


def _name(result: SyncResult) -> str:
    return result.source + (f" ({', '.join(result.charts)})" if result.charts else "")


def _show_fix(result: SyncResult) -> None:
    """Shown as each song is done, so that an interrupted run has listed what it changed."""
    way = f"{abs(result.moved_ms):,.0f} ms {'later' if result.moved_ms > 0 else 'earlier'}"
    for path, backup, diff in result.fixed:
        if diff:
            say_diff(diff)
        verb = "would move" if diff else "moved"
        say(
            f" {path}: {verb} the chart {way}", tag="Would fix" if diff else "Fixed", colour="green"
        )
        if backup:
            say(f"  the original is kept as {backup}")


def _show_result(result: SyncResult) -> None:
    if result.status == "error":
        return
    tag, colour = _TAGS[result.status]
    tag = "Found" if result.status == "ok" and not result.format else tag
    say(f" {_name(result)}: {result.summary}", tag=tag, colour=colour)
    for line in result.details:
        say(f"  {line}")
    if result.candidates:
        others = (
            f"{bpm:g}" + (f" ({fit:.0%} as good)" if fit < 1 else "")
            for bpm, fit in result.candidates
        )
        say(f"  next-best BPMs: {', '.join(others)}")
    if result.offset_ms is not None and result.clock_ms:
        say(
            f"  this already allows {result.clock_ms:+g} ms for the way that the chart's game "
            "times its audio"
        )
    if result.confidence and result.bpm:
        say(f"  confidence {result.confidence:.2f}")


def _show_pack(results: Sequence[SyncResult], median_ms: float | None) -> None:
    def cell(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    rows = (
        (
            "fixed" if each.status == "ok" and each.fixed else each.status,
            cell(each.offset_ms, "+.1f"),
            cell(each.drift_ms or None, "+.0f"),
            cell(each.bpm, "g"),
            cell(each.confidence, ".2f"),
            _name(each),
        )
        for each in results
    )
    table(("<Status", "Add ms", "Drift", "BPM", "Confidence", "<Song"), rows, gap=False)
    say()
    for result in results:
        needs_words = result.drift_ms or result.status in ("unsure", "skipped") or not result.format
        lines = [result.summary] * bool(needs_words and result.status != "error") + result.details
        if lines:
            say(f"{_name(result)}:")
        for line in lines:
            say(f"  {line}")
    counts = Counter(result.status for result in results)
    words = {"ok": "in sync", "error": "failed", "skipped": "passed over"}
    totals = ", ".join(f"{count:,} {words.get(status, status)}" for status, count in counts.items())
    median = "" if median_ms is None else f" The median offset is {median_ms:+.1f} ms."
    say(f"{counted(len(results), 'song')}: {totals}.{median}")
    is_stepmania = all(each.format in ("sm", "ssc", "dwi") for each in results if each.format)
    if median_ms is not None and is_stepmania and not any(each.fixed for each in results):
        if abs(median_ms - ITG_LEAD_MS) <= ITG_LEAD_MS / 3:
            say(f"This looks like an ITG pack, which is timed {ITG_LEAD_MS:g} ms early on purpose.")
            say(f"If so, leave its songs as they are, and put SyncOffset=ITG in its {PACK_INI}.")
        elif abs(median_ms + ITG_LEAD_MS) <= ITG_LEAD_MS / 3:
            say(f"If this pack's {PACK_INI} says SyncOffset=ITG, it should say SyncOffset=NULL.")
