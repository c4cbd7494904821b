"""Turn a picture that chartkit drew from SVG into PNG."""

from __future__ import annotations

from math import ceil, sqrt
from pathlib import Path

# Twice the SVG's size keeps small labels sharp. Each pixel takes four bytes while it is drawn.
_ZOOM, _MOST_PIXELS = 2.0, 48_000_000
# resvg leaves out text whose font is not installed, so one comes with chartkit.
_FONT = Path(__file__).with_name("font") / "Inter-Regular.otf"


def png_size(width: float, height: float) -> tuple[int, int]:
    """The pixels of the PNG that is made from an SVG of this size."""
    across = int(width * min(_ZOOM, sqrt(_MOST_PIXELS / (width * height))))
    return across, ceil(height * across / width)


def to_png(svg: str, width: float, height: float) -> bytes:
    """`width` and `height` are the SVG's own. Letters that Inter lacks come from system fonts."""
    from resvg_py import svg_to_bytes

    return svg_to_bytes(
        svg,
        width=png_size(width, height)[0],
        font_files=[str(_FONT)],
        style_sheet="text { font-family: Inter }",
    )
