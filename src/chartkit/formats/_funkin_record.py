"""What the records of the Funkin formats have in common."""

from chartkit.formats.base import Feature

KEYS = 4
EXTRA_KEYS = range(1, 19)
KEEPS = (
    Feature.OVERLAPS
    | Feature.EARLY_NOTES
    | Feature.NOTE_TYPES
    | Feature.SIDES
    | Feature.METERS
    | Feature.ZOOM
    | Feature.EVENTS
    | Feature.LABELS
    | Feature.LYRICS
)
