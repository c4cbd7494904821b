"""`validate`, `lint` and `rules` as they are typed."""

import json
import os

import pytest
from faulty import lrc, osu, psych, section, sm
from support import listing, run, write_tree, zip_bytes

import chartkit

CLEAN, TWINS = osu((500, 1))[1], osu((500, 1), (500, 1))[1]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_tree(tmp_path, {"a.osu": TWINS, "audio.ogg": "x"})


def test_a_finding_gives_the_place_the_cause_and_the_next_step(here):
    result = run("validate", "a.osu")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "a.osu:18: error N001 duplicate-note: lane 2 already has a note [Hard at 00:00.500]",
        "  18 | 192,192,500,1,0,0:0:0:0:",
        "  = help: remove this note (safe fix)",
        "",
        "Found 1 error in 1 file. 1 can be fixed with `chartkit lint --fix`.",
    ]


def test_validate_leaves_out_what_only_lint_reports(here):
    write_tree(here, {"a.osu": osu((505, 1))[1]})
    assert [run(command, "a.osu").exit_code for command in ("validate", "lint")] == [0, 1]
    assert run("lint", "a.osu", "--ignore", "N").exit_code == 0
    assert run("lint", "a.osu", "--select", "H,S").exit_code == 0


def test_fix_keeps_the_original_and_never_replaces_a_backup(here):
    write_tree(here, {"a.osu.bak": "older"})
    assert run("lint", "a.osu", "--fix").exit_code == 0
    texts = [(here / name).read_text() for name in ("a.osu", "a.osu.bak", "a.osu.2.bak")]
    assert texts == [CLEAN, "older", TWINS]


def test_a_file_with_nothing_to_fix_is_not_rewritten(here):
    run("lint", ".", "--fix", "--no-backup")
    os.utime("a.osu", (1, 1))
    assert run("lint", ".", "--unsafe-fixes").exit_code == 0
    assert (os.path.getmtime("a.osu"), listing(here)) == (1, ["a.osu", "audio.ogg"])


def test_diff_shows_the_change_and_writes_nothing(here):
    result = run("lint", "a.osu", "--fix", "--diff")
    assert "\n-192,192,500,1,0,0:0:0:0:\n" in result.stdout
    assert (result.exit_code, listing(here)) == (1, ["a.osu", "audio.ogg"])
    assert (here / "a.osu").read_text() == TWINS


def test_the_diff_of_json_on_one_line_shows_only_what_changed(here):
    write_tree(
        here, dict([psych(section(*((125 * n, 0, 0) for n in range(15)), (0, 0, 0)), section())])
    )
    lines = run("lint", "comet.json", "--diff").stdout.splitlines()
    assert 0 < sum(line.startswith(("-[", "+[")) for line in lines) <= 3


def test_a_rule_that_fires_often_shows_a_few_and_a_count(here):
    write_tree(here, {"a.osu": osu(*[(500, 1)] * 301)[1]})
    text = run("lint", "a.osu").stdout
    assert (text.count("error N001"), "and 297 more N001" in text) == (3, True)
    assert run("lint", "a.osu", "--all").stdout.count("error N001") == 300
    (result,) = json.loads(run("lint", "a.osu", "--json").stdout)["results"]
    assert (len(result["findings"]), result["tallies"][0]["total"]) == (100, 300)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_pack_is_checked_to_its_end(here, jobs):
    files = {"b/b.sm": sm("3100")[1], "b/b.lrc": lrc("[00:70.00]x")[1], "c/c.osu": "junk"}
    write_tree(
        here, files | {"d.osz": zip_bytes({"d.osu": TWINS}), "notes.txt": "", "x.json": "{}"}
    )
    result = run("validate", ".", "a.osu", "--json", "--jobs", jobs)
    found = {
        os.path.basename(each["path"]): [f["code"] for f in each["findings"]] or each["status"]
        for each in json.loads(result.stdout)["results"]
    }
    assert found == {
        "a.osu": ["N001"], "b.sm": ["H006"], "b.lrc": ["L001"], "c.osu": "error", "d.osu": ["N001"],
    }  # fmt: skip
    assert (result.exit_code, "c.osu" in result.stderr) == (2, True)


def test_an_archive_is_never_rewritten(here):
    packed = zip_bytes({"d.osu": TWINS})
    result = run("lint", write_tree(here, {"d.osz": packed}) / "d.osz", "--fix")
    assert (result.exit_code, (here / "d.osz").read_bytes()) == (1, packed)
    assert "unzip it" in result.stdout


def test_a_file_that_cannot_be_saved_is_reported_and_left(here, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    result = run("lint", "a.osu", "--fix")
    assert (result.exit_code, listing(here)) == (2, ["a.osu", "audio.ogg"])
    assert "a.osu: left as it was, since it is read-only" in result.stderr


def test_text_from_a_chart_cannot_act_on_the_terminal(here):
    write_tree(here, {"a.osu": TWINS.replace("Hard", "\x1b[2J") + "\x1b]0;x\x07\n"})
    assert "\x1b" not in run("lint", "a.osu").stdout + run("lint", "a.osu", "--diff").stdout


@pytest.mark.parametrize("option", [{"bpm": float("nan")}, {"engine": "x"}, {"select": ["Q"]}])
def test_a_bad_option_stops_the_run(here, option):
    with pytest.raises(chartkit.ChartkitError):
        chartkit.lint("a.osu", fix=True, **option)


def test_rules_lists_and_explains():
    assert "S001  missing-bpm-seed" in run("rules").stdout
    assert "Why it matters" in run("rules", "s001").stdout
    (rule,) = json.loads(run("rules", "unsnapped-note", "--json").stdout)["rules"]
    assert (rule["code"], "2 ms or more" in rule["summary"]) == ("N007", True)
