"""A report puts the losses that a player feels first, and folds the minor ones into one line."""

import json

from support import FIXTURES, run

from chartkit import Loss, Result
from chartkit.conversion.losses import BANNER_LEFT_OUT


def lines(*losses):
    return Result(("a.sm",), losses=losses).loss_lines()


def test_what_changes_the_play_comes_first_and_minor_losses_share_the_last_line():
    assert lines(
        Loss("labels", 4, "section labels were left out"),
        Loss("art", 1, BANNER_LEFT_OUT),
        Loss("art", 1, "a picture was not found: bg.png"),
        Loss("mines", 1200, "mines were left out"),
        Loss("audio", 1, "the audio file was not found: a.ogg"),
    ) == [
        "the audio file was not found: a.ogg",
        "mines were left out (1,200 notes)",
        "a picture was not found: bg.png",
        "minor details (section labels, the banner)",
    ]


def test_a_kind_that_is_not_ranked_is_shown_first_and_never_folded():
    found = lines(Loss("mines", 1, "mines were left out"), Loss("new", 2, "things were left out"))
    assert found == ["things were left out (2 in all)", "mines were left out (1 note)"]


def test_a_minor_loss_alone_is_still_a_loss(tmp_path):
    command = ("convert", FIXTURES / "demo", tmp_path, "--to", "ssc", "--dry-run", "--strict")
    done = run(*command)
    assert (done.exit_code, "nothing lost" in done.stdout) == (1, False)
    assert "lost: minor details (the timing of single words in the lyrics)" in done.stdout
    (result,) = json.loads(run(*command, "--json").stdout)["results"]
    assert [(loss["kind"], loss["count"]) for loss in result["losses"]] == [("lyric-words", 6)]
