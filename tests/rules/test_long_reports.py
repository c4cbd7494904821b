"""How `lint` prints the findings of more than a few files."""

import pytest
from faulty import osu
from support import run, write_tree, zip_bytes

OFF_SNAP, TWINS = osu((505, 1))[1], osu((500, 1), (500, 1))[1]


@pytest.fixture
def pack(tmp_path, monkeypatch):
    """Six files with a warning each, then a clean one, and last one with an error."""
    monkeypatch.chdir(tmp_path)
    files = {f"a{number}.osu": OFF_SNAP for number in range(6)}
    return write_tree(
        tmp_path, files | {"b.osu": osu((500, 1))[1], "c.osu": TWINS, "audio.ogg": "x"}
    )


def table_rows(text):
    return [line.split() for line in text.split("  Code  ")[1].split("\n\n")[0].splitlines()[1:]]


def test_errors_come_first_and_repeated_warnings_are_folded(pack):
    text = run("lint", ".").stdout
    assert "error N001" in text.splitlines()[0]
    assert text.count("warning N007") == 3
    assert "... and 3 more N007 unsnapped-note (see --all)" in text
    assert text.count("= help: move it to the snap") == 1


def test_all_lists_every_warning_after_the_errors(pack):
    text = run("lint", ".", "--all").stdout
    assert (text.count("warning N007"), "... and" in text) == (6, False)
    assert text.index("error N001") < text.index("warning N007")


def test_it_ends_with_a_table_of_rules_counts_and_fixes(pack):
    text = run("lint", ".").stdout
    assert table_rows(text) == [
        ["N001", "duplicate-note", "error", "1", "1", "1", "-"],
        ["N007", "unsnapped-note", "warning", "6", "6", "-", "6"],
    ]
    assert text.splitlines()[-1].startswith("Found 1 error and 6 warnings in 7 of 8 files.")


def test_the_examples_of_a_warning_differ_where_they_can(pack):
    write_tree(pack, {"b.osu": osu((508, 1))[1]})
    assert "b.osu:17: warning N007" in run("lint", ".").stdout


def test_a_few_files_have_no_table(pack):
    text = run("lint", "a0.osu", "a1.osu", "c.osu").stdout
    assert ("Code" in text, text.count("= help")) == (False, 3)


def test_after_a_fix_the_table_has_what_is_left(pack):
    text = run("lint", ".", "--fix").stdout
    assert "c.osu: 1 duplicate-note" in text
    assert [row[0] for row in table_rows(text)] == ["N007"]


def test_findings_in_an_archive_do_not_count_as_fixable(pack):
    write_tree(pack, {"p.zip": zip_bytes({f"{n}.osu": TWINS for n in range(5)})})
    text = run("validate", "p.zip").stdout
    assert table_rows(text) == [["N001", "duplicate-note", "error", "5", "5", "-", "-"]]
    assert (text.count("error N001"), text.count("unzip it")) == (5, 3)
