"""Generators of tempo maps and charts for the property tests."""

from hypothesis import strategies as st
from support import make_chart

from chartkit import Kind, Meter, Pause, TempoChange, TempoMap, Warp

bpms = st.integers(40, 400) | st.floats(40, 400)
_rows = st.integers(1, 200).map(lambda step: step * 12) | st.integers(1, 2400)


def _by_row(values, most=3):
    return st.dictionaries(_rows, values, max_size=most).map(lambda found: sorted(found.items()))


@st.composite
def tempo_maps(draw):
    """Either rows with stops, delays and warps, or red lines that restart the beat anywhere."""
    start_ms = draw(st.just(0) | st.floats(-3000, 3000))
    changes = [TempoChange(0, draw(bpms))]
    if draw(st.booleans()):
        time_ms = start_ms
        for gap_ms in draw(st.lists(st.floats(50, 6000), max_size=4)):
            time_ms += gap_ms
            row = changes[-1].row + (int(gap_ms * changes[-1].bpm / 60_000) + 1) * 48
            changes.append(TempoChange(row, draw(bpms), Meter(draw(st.integers(3, 5))), time_ms))
        return TempoMap(tuple(changes), start_ms)
    changes += (TempoChange(*pair) for pair in draw(_by_row(bpms)))
    stops, delays = (draw(_by_row(st.floats(1, 1500), most)) for most in (3, 1))
    warps = draw(_by_row(st.integers(1, 200), 1))
    pauses = (tuple(Pause(*pair) for pair in pairs) for pairs in (stops, delays))
    return TempoMap(tuple(changes), start_ms, *pauses, tuple(Warp(*pair) for pair in warps))


@st.composite
def charts(draw, keys=4, kinds=(Kind.TAP, Kind.HOLD)):
    """A playable chart, with notes on its grid, off it, and crowded close together."""
    tempo = draw(tempo_maps())
    on_grid = _rows.map(tempo.time_at).filter(lambda time_ms: time_ms >= 0)
    anywhere = st.floats(0, 20_000) | st.integers(5000, 5030)
    times = on_grid | on_grid.map(int) | anywhere
    notes = []
    for lane in range(keys):
        marks = sorted(draw(st.lists(times, min_size=lane == 0, max_size=10)))
        apart = [ms for at, ms in enumerate(marks) if not at or ms - marks[at - 1] >= 1]
        while apart:
            time_ms, kind = apart.pop(0), draw(st.sampled_from(kinds))
            if kind not in (Kind.HOLD, Kind.ROLL):
                notes.append((time_ms, lane, kind))
            else:
                notes.append((time_ms, lane, apart.pop(0), kind) if apart else (time_ms, lane))
    return make_chart(notes, tempo, keys)
