"""`chartkit play` and `chartkit calibrate`."""

from contextlib import closing
from math import inf
from typing import Annotated

import typer

import chartkit
from chartkit import play as library
from chartkit.cli.options import Encoding, From, Json, Keys, OneChart, OneSong, Tracks, parse_time
from chartkit.cli.terminal import say, say_json
from chartkit.model import Chart, Retiming, Song
from chartkit.model.transform import retime_chart
from chartkit.play import Outcome, RuleSet, Score
from chartkit.play.clock import estimate_offset
from chartkit.play.controls import Controls, layout_name, parse_keys
from chartkit.play.game import Game, choose_chart, require_extra
from chartkit.songs.clocks import as_heard, song_gap
from chartkit.words import counted


def play(
    path: OneSong,
    chart: OneChart = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--start", metavar="TIME", help="Begin at this time, in milliseconds or like 1:30."
        ),
    ] = None,
    rate: Annotated[
        float, typer.Option("--rate", metavar="RATE", help="Play the song faster or slower.")
    ] = 1.0,
    speed: Annotated[
        float | None,
        typer.Option("--speed", metavar="SPEED", help="How fast the notes fall. The default is 2."),
    ] = None,
    upscroll: Annotated[
        bool | None,
        typer.Option("--upscroll/--downscroll", help="Which way notes move. This is remembered."),
    ] = None,
    bind: Annotated[
        str | None,
        typer.Option(
            "--bind",
            metavar="KEYS",
            help='A key for each lane, such as "A S Up Right", or "default". This is remembered.',
        ),
    ] = None,
    rules: Annotated[
        str | None,
        typer.Option(
            "--rules",
            metavar="NAME",
            help="Judge as psych, psych-0.6, js-engine, osu[:OD], lazer[:OD], stepmania[:JUDGE], "
            "etterna[:JUDGE], itg or karaoke. The default is the chart's own game.",
        ),
    ] = None,
    metronome: Annotated[bool, typer.Option("--metronome", help="Click on each beat.")] = False,
    autoplay: Annotated[bool, typer.Option("--autoplay", help="Watch a perfect play.")] = False,
    headless: Annotated[
        bool,
        typer.Option("--headless", help="With --autoplay: score at once, with no window or sound."),
    ] = False,
    from_format: From = None,
    keys: Keys = None,
    track: Tracks = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Play a chart in a window, or sing along to lyrics.

    Four lanes are D F J K or the arrows; other keys are shown under their lanes. F1 changes them,
    F2 flips the scroll, Enter pauses, Page Up and Page Down seek, Home restarts and Esc quits.

    Examples:
      chartkit play song.osz --chart Hard
      chartkit play song.json --upscroll --bind "A S K L"
      chartkit play song.sm --autoplay --metronome --start 1:30
    """

    chartkit.Options(rate=rate)  # Refuses the same rates as `convert`.
    start_ms = parse_time(start, "--start") if start else -inf
    if headless and not autoplay:
        raise chartkit.ChartkitError("--headless takes no keys, so it needs --autoplay")
    if not headless:
        require_extra()
    song = chartkit.load(path, from_format, encoding=encoding, keys=keys, tracks=track or ())
    chosen = choose_chart(song, chart)
    if start_ms > chosen.end_ms:
        ending = f"{chosen.end_ms:.0f} ms"
        raise chartkit.ChartkitError(f"--start is after the last note, at {ending}", song.path)
    rulesets = library.rulesets
    judging = rulesets.named(rules, chosen) if rules else rulesets.usual(song.format, chosen)
    if bind is not None or upscroll is not None:
        _remember(chosen, None if bind is None else parse_keys(bind, chosen), upscroll)
    if headless:
        score = library.autoplay(chosen, judging, rate=rate, start_ms=start_ms)
    else:
        score = _in_window(song, chosen, judging, rate, speed, start_ms, autoplay, metronome)
    _report(chosen, score, rate, as_json)


def _remember(chart: Chart, keys: list[str] | None, upscroll: bool | None) -> None:
    """Save whichever of the two is given. The keys are for every chart with these lanes."""
    from chartkit.songs.settings import load_settings, save_settings

    settings = load_settings()
    changes: dict[str, object] = {} if upscroll is None else {"upscroll": upscroll}
    if keys is not None:
        changes["lane_keys"] = {
            **settings.lane_keys,
            layout_name(chart): " ".join(keys) or "default",
        }
    save_settings(settings.model_copy(update=changes))


def _in_window(
    song: Song,
    chart: Chart,
    rules: RuleSet,
    rate: float,
    speed: float | None,
    start_ms: float,
    auto: bool,
    metronome: bool,
) -> Score:
    from chartkit.play.clicks import beat_clicks, note_clicks, with_clicks
    from chartkit.play.output import Playback
    from chartkit.play.window.loops import play_in_window
    from chartkit.songs.audio import song_audio
    from chartkit.songs.settings import SPEEDS, load_settings, settings_path

    settings = load_settings()
    speed = settings.speed if speed is None else speed
    if not SPEEDS[0] <= speed <= SPEEDS[1]:
        raise chartkit.ChartkitError("--speed must be from {:g} to {:g}".format(*SPEEDS))
    bound = settings.lane_keys.get(layout_name(chart), "default")
    keys = parse_keys(bound, chart, str(settings_path()))
    controls = Controls(keys, settings.upscroll)
    to_heard = Retiming(shift_ms=song_gap(song, chart).ms)
    song, chart, start_ms = as_heard(song), retime_chart(chart, to_heard), to_heard.time(start_ms)
    try:
        audio, cause = song_audio(song, chart), "no audio file was found"
    except chartkit.ReadError as error:
        audio, cause = None, str(error)
    has_music = audio is not None
    if metronome:
        audio = with_clicks(audio, beat_clicks(chart, audio) if song.charts else note_clicks(chart))
    game = Game(song, chart, rules, rate=rate, speed=speed, start_ms=start_ms, auto=auto)
    playback = Playback(
        audio,
        rate=rate,
        audio_offset_ms=settings.audio_offset_ms,
        video_offset_ms=settings.video_offset_ms,
    )
    with closing(playback):
        if playback.silence or not has_music:
            cause = "there is no audio device" if audio and playback.silence else cause
            effect = "on a silent clock" if playback.silence else "to the clicks alone"
            say(f" {cause}, so the chart plays {effect}", tag="note:", colour="yellow", err=True)
        play_in_window(game, playback, controls)
    if controls != Controls(keys, settings.upscroll):
        try:
            _remember(chart, controls.keys, controls.upscroll)
        except chartkit.ChartkitError as error:  # The score is still worth showing.
            say(f" the controls were not saved: {error}", tag="note:", colour="yellow", err=True)
    return game.judge.score


def _report(chart: Chart, score: Score, rate: float, as_json: bool) -> None:

    if as_json:
        error_ms = score.mean_error_ms
        say_json(
            {
                "chart": chart.label,
                "rules": score.rules.name,
                "rate": rate,
                "notes": score.notes,
                "misses": score.misses,
                "dropped_holds": score.outcomes[Outcome.DROPPED],
                "mines_hit": score.outcomes[Outcome.MINE],
                "max_combo": score.max_combo,
                "score": score.points,
                "accuracy": round(score.accuracy, 6),
                "wife3": round(score.wife3, 6),
                "mean_error_ms": None if error_ms is None else round(error_ms, 3),
                "ratings": score.tally(),
            }
        )
    elif not score.notes:
        say(f"{chart.label}: no notes were played.")
    else:
        say(f" on {chart.label} ({score.rules.name})", tag=f"{score.accuracy:.2%}", colour="green")
        totals = (counted(score.notes, "note"), counted(score.points, "point"))
        say(f"  {', '.join(totals)}, best combo {score.max_combo:,}")
        say("  " + ", ".join(f"{name} {count:,}" for name, count in score.tally().items()))
        say(f"  mean error: {score.describe_error()}")


def calibrate(
    video: Annotated[
        bool,
        typer.Option(
            "--video", help="Measure how late the screen is, instead of how late the sound is."
        ),
    ] = False,
    offset: Annotated[
        float | None,
        typer.Option("--set", metavar="MS", help="Save this offset, with no tapping."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Tap to a beat, and save your sound's delay for `chartkit play`.

    Examples:
      chartkit calibrate
      chartkit calibrate --set 0
    """
    from chartkit.songs import settings

    saved = settings.load_settings()
    estimate = None
    if offset is None:
        require_extra()
        from chartkit.play.window.loops import collect_taps

        estimate = estimate_offset(collect_taps(video))
        offset = round(estimate.offset_ms, 1)
    elif not abs(offset) <= settings.LONGEST_OFFSET_MS:
        raise chartkit.ChartkitError(f"--set must be within {settings.LONGEST_OFFSET_MS} ms of 0")
    sense = "video" if video else "audio"
    saved = saved.model_copy(update={f"{sense}_offset_ms": offset})
    settings.save_settings(saved)

    if as_json:
        say_json(
            {
                "path": str(settings.settings_path()),
                "audio_offset_ms": saved.audio_offset_ms,
                "video_offset_ms": saved.video_offset_ms,
                "taps": estimate and estimate.taps,
                "spread_ms": estimate and round(estimate.spread_ms, 1),
            }
        )
        return
    if estimate:
        say(f"{estimate.taps} taps were used, with a spread of {estimate.spread_ms:.0f} ms.")
    where = settings.settings_path()
    say(f" the {sense} offset, {offset:+g} ms, in {where}", tag="Saved", colour="green")
