"""A whole chart as one picture, in SVG or PNG."""

from chartkit.preview.page import Preview, draw_preview, other_side

__all__ = ["Preview", "draw_preview", "other_side"]
