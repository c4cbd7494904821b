"""How a report shows losses: those that change the play first, and the minor ones in one line."""

from collections.abc import Iterable

from chartkit.model import Loss
from chartkit.words import counted

BANNER_LEFT_OUT = "the banner was left out, since this format has no place for one"

# Each kind of loss and the thing that it counts, from the most to the least felt in play.
# A kind with no unit has a message that names its one chart or file, or lists its things.
_UNITS = {
    # The song cannot be played, or part of it is missing.
    "audio": "",
    "charts": "",
    "variations": "",
    "instruments": "part",
    "notes": "note",
    "other-tracks": "note",
    "crowded-notes": "note",
    "early-notes": "note",
    "other-notes": "note",
    "stacked-notes": "note",
    "unreadable-notes": "note",
    # Notes are played in another way.
    "mines": "note",
    "covered-notes": "note",
    "short-holds": "hold",
    "shortened-holds": "hold",
    "early-holds": "hold",
    "empty-holds": "hold",
    "rolls": "note",
    "lifts": "note",
    "long-mines": "note",
    "note-types": "note",
    "note-flags": "note",
    "keys": "chart",
    "key-count": "chart",
    "star-power": "phrase",
    "random": "line",
    # Notes move or sound in another way.
    "scroll": "place",
    "scroll-groups": "note",
    "zoom": "change",
    "attacks": "",
    "effects": "effect",
    "fakes": "note",
    "keysounds": "sound",
    "volumes": "sound",
    "voice-offset": "",
    "voice-offsets": "",
    "hitsounds": "note",
    "timing": "chart",
    # What surrounds the notes.
    "events": "event",
    "rest-of-mod": "",
    "cast": "",
    "strumlines": "note",
    "extra-strumlines": "note",
    "note-singers": "note",
    "camera": "turn",
    "song-settings": "",
    "fork-settings": "",
    "lyrics": "",
    "lyric-lines": "line",
    "early-lyrics": "line",
    "art": "",
    "video": "file",
    "storyboard": "",
}
_RANKS = {kind: rank for rank, kind in enumerate(_UNITS)}
# Losses that most ports have and that leave the play as it was, and their short names.
_MINOR = {
    "meters": "time signatures",
    "labels": "section labels",
    "backgrounds": "other difficulties' backgrounds",
    "chart-tags": "tags that only .ssc has",
    "repeated-notes": "doubled notes that the game also drops",
    "lyric-words": "the timing of single words in the lyrics",
    "lyric-colours": "the colours of the lyrics",
    "singers": "singers' names",
    "untimed-lyrics": "lyrics that have no time",
}


def describe_losses(losses: Iterable[Loss]) -> list[str]:
    """A line for each loss. A kind that is not listed above comes first, so that it is seen."""
    lines, minor = [], []
    for loss in sorted(losses, key=lambda loss: _RANKS.get(loss.kind, -1)):
        if loss.message == BANNER_LEFT_OUT:
            minor.append("the banner")
        elif loss.kind in _MINOR:
            minor.append(_MINOR[loss.kind])
        else:
            lines.append(with_count(loss))
    if minor:
        lines.append(f"minor details ({', '.join(dict.fromkeys(minor))})")
    return lines


def with_count(loss: Loss) -> str:
    """`mines were left out (19 notes)`."""
    if unit := _UNITS.get(loss.kind):
        return f"{loss.message} ({counted(loss.count, unit)})"
    return loss.message if loss.count == 1 else f"{loss.message} ({loss.count:,} in all)"
