"""`chartkit metronome`."""

import os
from enum import StrEnum
from typing import Annotated

import typer

import chartkit
from chartkit.cli import options
from chartkit.cli.options import Force, From, Json, Keys, OneChart, OneSong, Output, Tracks
from chartkit.cli.terminal import say, say_json
from chartkit.play.game import choose_chart
from chartkit.songs.clocks import as_heard
from chartkit.songs.saving import save_file
from chartkit.words import counted


class On(StrEnum):
    beats = "beats"
    notes = "notes"


def metronome(
    path: OneSong,
    dest: options.Dest = None,
    output: Output = None,
    chart: OneChart = None,
    on: Annotated[
        On | None,
        typer.Option(
            "--on",
            help="Click on each beat, higher at the start of a bar, or on each note. The "
            "default is beats, or notes for a lyrics file.",
        ),
    ] = None,
    from_format: From = None,
    keys: Keys = None,
    track: Tracks = None,
    encoding: options.Encoding = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Mix clicks into the song's audio, to hear whether a chart is in sync.

    DEST may end in .wav, .ogg, .flac or .mp3.

    Examples:
      chartkit metronome song.sm
      chartkit metronome song.osz check.mp3 --on notes
    """
    from chartkit.play.clicks import beat_clicks, note_clicks, with_clicks
    from chartkit.songs import audio

    dest = options.destination(dest, output, audio.WRITABLE_SUFFIXES)
    song = chartkit.load(path, from_format, encoding=encoding, keys=keys, tracks=track or ())
    song = as_heard(song)
    chosen = choose_chart(song, chart)
    on = on or (On.beats if song.charts else On.notes)
    if on is On.beats and not song.charts:
        raise chartkit.ChartkitError("lyrics have no tempo to click; use --on notes", song.path)
    damage: set[str] = set()
    music = audio.song_audio(song, chosen, damage)
    clicks = beat_clicks(chosen, music) if on is On.beats else note_clicks(chosen)
    if not clicks:
        raise chartkit.ChartkitError(f"{chosen.label} has no {on} to click on", song.path)
    saved = options.output_path(path, dest, song, chosen if chart else None, ".metronome.wav")
    suffix = os.path.splitext(saved)[1].lower()
    save_file(saved, audio.encode(with_clicks(music, clicks), suffix), force=force, made_from=song)

    for message in sorted(damage):
        say(f" {message}", tag="note:", colour="yellow", err=True)
    if not music:
        message = " no audio file was found, so this holds the clicks alone"
        say(message, tag="note:", colour="yellow", err=True)
    if as_json:
        facts = {"chart": chosen.label, "on": on, "clicks": len(clicks), "has_audio": bool(music)}
        say_json({"output": saved, **facts})
    else:
        made = f"{counted(len(clicks), 'click')} on the {on} of {chosen.label}"
        say(f" {saved} ({made})", tag="Saved", colour="green")
