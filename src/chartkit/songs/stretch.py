"""Change the speed of audio and keep its pitch, with every attack still at its time.

Signalsmith Stretch does the work, and takes off its own delay. FFmpeg's `atempo` would need no
further library, but it moves each attack by a different amount, of up to 35 ms.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from chartkit.errors import ConvertError
from chartkit.songs.audio import Audio, Samples

# The library takes all of its input at once, so a song is given to it in overlapping pieces.
_PIECE_S = 40.0
_OVERLAP_S = 4.0
# Two pieces agree on times but not on phases, so they are joined quickly where it is quietest.
_JOIN_S = 0.02
_SEED = 1


def stretch(audio: Audio, speed: float) -> Audio:
    """`audio` played `speed` times as fast, at its own pitch."""
    try:
        from python_stretch.Signalsmith import Stretch
    except ImportError:
        raise ConvertError("--keep-pitch needs a library: pip install python-stretch") from None

    def blocks() -> Iterator[Samples]:
        stretcher = Stretch(_SEED)
        stretcher.preset(audio.channels, audio.rate)
        stretcher.setTimeFactor(speed)
        # The library fades out its last moments, so each piece ends in silence that is cut off.
        silence = np.zeros((stretcher.blockSamples() * 4, audio.channels), np.float32)
        held, held_from = silence[:0], 0  # The piece before, and the frame that it starts at.
        for start, piece in _pieces(audio):
            first, end = round(start / speed), round((start + len(piece)) / speed)
            by_channel = np.ascontiguousarray(np.concatenate((piece, silence)).T)
            stretched = (
                np.asarray(stretcher.process(by_channel), np.float32).T[: end - first].copy()
            )
            if start:
                yield held[: first - held_from]
                _join(held[first - held_from :], stretched, round(_JOIN_S * audio.rate))
            held, held_from = stretched, first
        yield held

    return audio if speed == 1 else Audio(audio.rate, audio.channels, blocks)


def _pieces(audio: Audio) -> Iterator[tuple[int, Samples]]:
    """Each piece with its first frame. It starts with the end of the piece before it."""
    size, overlap = round(_PIECE_S * audio.rate), round(_OVERLAP_S * audio.rate)
    waiting: list[Samples] = []
    start = count = 0
    for block in audio.blocks():
        waiting.append(block)
        count += len(block)
        while count > size + overlap:
            joined = np.concatenate(waiting) if len(waiting) > 1 else waiting[0]
            yield start, joined[: size + overlap]
            waiting, start, count = [joined[size:]], start + size, count - size
    if waiting:
        yield start, np.concatenate(waiting)


def _join(ending: Samples, piece: Samples, length: int) -> None:
    """Make `piece` start as `ending` does, and fade into itself in the middle of their overlap."""
    margin = len(ending) // 4
    windows = ending[margin:][: 2 * margin // length * length].reshape(-1, length * piece.shape[1])
    at = margin + length * int(np.square(windows).sum(axis=1).argmin())
    fade = np.linspace(0, 1, length, dtype=np.float32)[:, None]
    piece[:at] = ending[:at]
    piece[at : at + length] = piece[at : at + length] * fade + ending[at : at + length] * (1 - fade)
