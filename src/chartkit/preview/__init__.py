"""A whole chart as one SVG picture."""

from chartkit.preview.page import Preview, draw_preview

__all__ = ["Preview", "draw_preview"]
