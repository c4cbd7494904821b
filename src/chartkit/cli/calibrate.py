"""`chartkit calibrate`."""

from typing import Annotated

import typer

import chartkit
from chartkit.cli.options import Json
from chartkit.cli.terminal import say, say_json


def calibrate(
    video: Annotated[
        bool, typer.Option("--video", help="Measure the picture's delay, not the sound's.")
    ] = False,
    offset: Annotated[
        float | None,
        typer.Option("--set", metavar="MS", help="Save this offset, with no tapping."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Tap to a beat, and save your sound's delay for `chartkit play`.

    \b
    Examples:
      chartkit calibrate
      chartkit calibrate --set 0
    """
    from chartkit.play.calibration import estimate_offset
    from chartkit.play.extra import require_extra
    from chartkit.songs import settings

    saved = settings.load_settings()
    estimate = None
    if offset is None:
        require_extra()
        from chartkit.play.window.tapping import collect_taps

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
