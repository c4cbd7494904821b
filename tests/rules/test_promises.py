"""Fixing loses nothing, a safe fix moves nothing by over 2 ms, and a second fix changes nothing."""

import shutil

import pytest
from faulty import body, fixed, osu, psych, section, sm
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import charts
from support import CORPUS, export, make_song, needs_corpus, parse

import chartkit
from chartkit.formats.registry import target_formats
from chartkit.rules.run import validating_codes


def assert_plays_alike(before, after):
    """Every note of each has a note of the other in its lane, on its side, and within 2 ms."""
    for old, new in zip(before.charts, after.charts, strict=True):
        assert old.side == new.side
        for ours, theirs in ((old, new), (new, old)):
            places = {}
            for note in theirs.notes:
                places.setdefault((note.lane, note.time_ms // 4), []).append(note)
            for note in ours.notes:
                near = (places.get((note.lane, note.time_ms // 4 + by), []) for by in (-1, 0, 1))
                assert any(
                    max(abs(note.time_ms - other.time_ms), abs(note.end_ms - other.end_ms)) <= 2.001
                    for others in near
                    for other in others
                )


def check(file):
    safe = fixed(file)
    assert_plays_alike(parse(*file), parse(*safe))
    thorough = fixed(file, unsafe=True)
    assert [found for found in chartkit.check_song(parse(*thorough)) if found.fix] == []
    return safe, thorough


def near_steps(step_ms, low, high, slips):
    return st.builds(lambda n, slip: n * step_ms + slip, st.integers(low, high), slips)


whole_slips = st.just(0) | st.integers(-4, 4)
slips = whole_slips | st.floats(-3, 3)


@given(
    st.lists(
        st.tuples(
            near_steps(125, 0, 6, whole_slips),
            st.integers(0, 1),
            st.none() | near_steps(125, -1, 3, whole_slips),
        ),
        min_size=1,
        max_size=12,
    )
)
def test_crowded_osu_maps(notes):
    spans = ((ms, lane) if more is None else (ms, lane, ms + more) for ms, lane, more in notes)
    file = osu(*spans)
    for after in check(file):
        assert after[1].partition("[HitObjects]")[0] == file[1].partition("[HitObjects]")[0]


_psych_notes = st.tuples(
    near_steps(15_000 / 110 * 3, 0, 12, slips),
    st.sampled_from([0, 4]),
    st.just(0) | near_steps(7_500 / 110, -1, 8, slips),
)
_sections = st.builds(
    lambda notes, player, flag, bpm: section(*notes, player=player, changeBPM=flag, bpm=bpm, mod=1),
    st.lists(_psych_notes, max_size=5), st.booleans(), st.booleans(),
    st.sampled_from([0, 110, 220]),
)  # fmt: skip


@given(st.lists(_sections, min_size=1, max_size=3), st.sampled_from([{}, {"format": "psych_v1"}]))
def test_crowded_psych_charts(sections, label):
    file = psych(*sections, bpm=110, events=[[5, [["Hey!", "", ""]]]], mod=[1], **label)
    for after in check(file):
        assert body(after) | {"notes": 0} == body(file) | {"notes": 0}
        assert all(each["mod"] == 1 for each in body(after)["notes"][: len(sections)])


@given(
    st.lists(st.text("00012334M", min_size=4, max_size=4) | st.just(","), min_size=1, max_size=14),
    st.lists(st.tuples(st.sampled_from([0, 1, 1, 4]), st.sampled_from([0, 90, 150])), max_size=3),
)
def test_broken_simfiles(rows, bpms):
    listed = ",".join(f"{beat}={bpm}" for beat, bpm in bpms)
    for after in check(sm(" ".join(rows), listed, more="#ODD:kept;")):
        assert after[1].endswith("#ODD:kept;")


@pytest.mark.parametrize("name", [name for name, record in target_formats().items() if record.keys])
@settings(max_examples=12)
@given(chart=charts())
def test_our_own_output_is_valid_and_seeded(name, chart):
    back = export(make_song(chart), name).reread()
    assert chartkit.check_song(back, [*validating_codes(), "S001"]) == []


@needs_corpus
@pytest.mark.matrix
@pytest.mark.parametrize("folder", sorted(path.name for path in CORPUS.glob("*")))
def test_the_corpus(folder, tmp_path):
    root = shutil.copytree(CORPUS / folder, tmp_path / folder, copy_function=shutil.copyfile)
    for path in [root, *root.rglob("*/")]:
        path.chmod(0o700)
    for report in chartkit.lint(root, fix=True, limit=0):
        assert not (report.error and report.format)
        if report.changed:
            original = CORPUS / folder / (root / report.path).relative_to(root)
            assert (root / report.backup).read_bytes() == original.read_bytes()
            before, after = chartkit.load(original), chartkit.load(report.path)
            assert_plays_alike(before, after)
            assert (before.title, before.artist) == (after.title, after.artist)
    assert not any(report.changed for report in chartkit.lint(root, fix=True, limit=0))
    assert not any(r.error and r.format for r in chartkit.lint(root, unsafe_fixes=True, limit=0))
    assert not any(report.changed for report in chartkit.lint(root, unsafe_fixes=True, limit=0))
