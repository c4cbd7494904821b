"""The library's songs, reports and results as plain data for the page."""

from __future__ import annotations

import os
from bisect import bisect_left
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chartkit import Chart, Finding, Report, Result, Song
from chartkit.conversion.report import ModReport
from chartkit.errors import ChartkitError, place
from chartkit.formats import registry
from chartkit.model import JUDGED_KINDS
from chartkit.model.choose import hardest
from chartkit.model.summary import summarise
from chartkit.play import palette
from chartkit.rules import RULES
from chartkit.rules.registry import rule_as_json
from chartkit.songs.discover import SongLocation
from chartkit.words import clock, diff_lines

if TYPE_CHECKING:
    from chartkit import SyncResult

_CHART_FACTS = ("label", "keys", "level", "notes", "length_ms", "bpm", "density", "not_playable")
_THUMBNAIL_NOTES = 14
_DIFF_LINES, _DIFF_LINE_LENGTH = 200, 240


def song(song: Song) -> dict[str, Any]:
    main = hardest(song.charts) if song.charts else None
    return {
        "title": song.full_title if song.title else os.path.basename(song.path),
        "artist": song.artist,
        "path": song.path,
        "game": registry.format_named(song.format).title,
        "charts": [{key: each[key] for key in _CHART_FACTS} for each in summarise(song)["charts"]],
        "main_chart": next((at for at, chart in enumerate(song.charts) if chart is main), 0),
        "lyric_lines": len(song.lyrics.lines),
        "thumbnail": _thumbnail(main) if main and main.keys else None,
    }


def _thumbnail(chart: Chart) -> dict[str, Any]:
    """A few notes from the middle of a chart, with their times scaled to run from 0 to 1."""
    played = [note for note in chart.notes if note.kind in JUDGED_KINDS]
    middle = bisect_left(played, chart.end_ms / 2, key=lambda note: note.time_ms)
    notes = played[max(min(middle, len(played) - _THUMBNAIL_NOTES), 0) :][:_THUMBNAIL_NOTES]
    start_ms = notes[0].time_ms if notes else 0
    span_ms = max(notes[-1].time_ms - start_ms, 1) if notes else 1
    return {
        "keys": chart.keys,
        "notes": [
            {
                "lane": note.lane,
                "start": round((note.time_ms - start_ms) / span_ms, 3),
                "end": round((note.end_ms - start_ms) / span_ms, 3),
                "colour": palette.note_colour(note.row, has_tempo=True),
            }
            for note in notes
        ],
    }


def unread_song(found: SongLocation, cause: ChartkitError | str) -> dict[str, Any]:
    path = found.labels[0]
    if isinstance(cause, ChartkitError):
        where = f" ({_position(cause.position)})" if cause.position else ""
        path, cause = cause.path or path, cause.message + where
    return {"title": os.path.basename(path), "path": path, "error": cause}


def faults(report: Report) -> dict[str, Any]:
    """One entry for each rule that fired in a file, with its first few findings."""
    entries = []
    for code, count in report.counts().items():
        rule = rule_as_json(RULES[code])
        findings = [finding for finding in report.findings if finding.code == code]
        tallies = [tally for tally in report.tallies if tally.code == code]
        entries.append(
            {
                **{key: rule[key] for key in ("code", "severity", "summary", "why")},
                "title": _rule_title(code),
                "count": count,
                "safe": sum(tally.safe for tally in tallies),
                "unsafe": sum(tally.unsafe for tally in tallies),
                "examples": [_example(finding) for finding in findings],
            }
        )
    warnings = [*report.warnings, *filter(None, [report.error])]
    return {"path": report.path, "scope": report.scope, "faults": entries, "warnings": warnings}


def _rule_title(code: str) -> str:
    return RULES[code].name.replace("-", " ").capitalize().replace("bpm", "BPM")


def _example(finding: Finding) -> dict[str, Any]:
    when = "" if finding.time_ms is None else f"at {clock(finding.time_ms)}"
    where = " ".join(filter(None, (finding.chart, when))) or os.path.basename(finding.path)
    return {"where": where, "message": finding.message, "help": finding.help, "fix": finding.fix}


def _position(position: int | str) -> str:
    return f"line {position}" if str(position)[:1].isdigit() else f"at {position}"


def repair(report: Report) -> dict[str, Any]:
    lines = diff_lines(report.diff or "")
    lines = lines[2:] if lines[0].startswith("---") else lines  # Those two name the file.
    return {
        "path": report.path,
        "error": report.error,
        "fixed": [
            {"code": c, "title": _rule_title(c), "count": n} for c, n in report.fixed.items()
        ],
        "diff": [line[:_DIFF_LINE_LENGTH] for line in lines[:_DIFF_LINES]],
        "more_lines": max(len(lines) - _DIFF_LINES, 0),
    }


def result(result: Result) -> dict[str, Any]:
    return {
        "path": result.sources[0],
        "sources": result.sources,
        "status": result.status,
        "error": result.error,
        "notes": result.notes,
        "in_sync": result.in_sync,
        "max_error_ms": result.max_error_ms,
        "facts": result.fact_lines(),
        "losses": result.loss_lines(),
        "lost_nothing": result.lost_nothing,
        "lacks_audio": any(loss.kind == "audio" for loss in result.losses),
        "warnings": result.warnings,
    }


def mod(mod: ModReport) -> dict[str, Any]:
    todo = [
        {"kind": kind, "message": message, "where": place(path, position)}
        for kind, message, path, position in mod.todo
    ]
    return {"name": os.path.basename(mod.output), "todo": todo}


def sync(result: SyncResult) -> dict[str, Any]:
    return {
        "status": result.status,
        "charts": result.charts,
        "summary": result.summary.removeprefix(f"{result.source}: "),
        "details": result.details,
        "move_ms": round(result.middle_ms) if result.can_be_moved else None,
    }


def download(file: Path) -> dict[str, Any]:
    return {"name": file.name, "bytes": file.stat().st_size}
