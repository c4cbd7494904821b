"""The fixer refuses the work of a faulty repair or patch, and the file is left as it was."""

import pytest
from faulty import lrc, osu
from support import osu_text, use_codec

import chartkit
from chartkit.documents.edits import Edit
from chartkit.formats import registry
from chartkit.formats.base import Repair

TIED = "0,500,4,1,0,100,1,0\n0,500,4,1,0,100,1,0"
SAMPLE = 'Sample,250,0,"kick.wav",100'
MAP = "a.osu", osu_text(timing=TIED, events=SAMPLE, objects="not a note\n")


def lint_with(monkeypatch, tmp_path, file, **code):
    """The error of a fix made with other code in the format's codec."""
    path = tmp_path / file[0]
    path.write_text(file[1])
    record = registry.target_for_suffix(path.suffix)
    use_codec(monkeypatch, record, **code)
    (report,) = chartkit.lint(path, fix=True)
    assert [each.name for each in tmp_path.iterdir()] == [path.name]
    assert path.read_text() == file[1]
    return report.error


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (MAP, "Title:Comet", "Title:Other", "the song's title, credits or media"),
        (MAP, "not a note", "", "text that could not be read"),
        (MAP, "CircleSize:4", "CircleSize:7", "which charts there are"),
        (MAP, "192,1500", "192,1510", "the notes of Hard"),
        (MAP, "Sample,250", "Sample,300", "the events or sounds of Hard"),
        (lrc("[00:61.00]two"), "one", "uno", "the lyrics"),
    ],
)
def test_a_safe_repair_that_changes_more_is_refused(monkeypatch, tmp_path, file, old, new, cause):
    at, waiting = file[1].index(old), [new]
    careless = Repair(
        "", True, lambda *_: [Edit(at, at + len(old), waiting.pop())] if waiting else []
    )
    error = lint_with(
        monkeypatch, tmp_path, file, repairs=lambda song, _: ((n, careless) for n in song.notices)
    )
    assert error.endswith(f"the fix would have changed {cause}")


def test_a_patch_that_does_not_write_the_fix_is_refused(monkeypatch, tmp_path):
    file = osu((500, 1), (500, 1), (1000, 2))
    wrong_line = Edit(file[1].rindex("320,192"), len(file[1]), "")
    assert "read-back check" in lint_with(monkeypatch, tmp_path, file, patch=lambda _: [wrong_line])


def test_a_repair_that_never_ends_is_stopped(monkeypatch, tmp_path):
    endless = Repair("", True, lambda *_: [Edit(0, 0, "\n")])
    error = lint_with(
        monkeypatch, tmp_path, MAP, repairs=lambda song, _: ((n, endless) for n in song.notices)
    )
    assert "not finished after 50 tries" in error
