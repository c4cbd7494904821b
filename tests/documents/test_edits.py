"""Edits to a text and to JSON, and the diff that is printed from them."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chartkit.documents.edits import (
    LINE,
    Edit,
    LineEditor,
    apply_edits,
    combine_edits,
    line_changes,
    unified_diff,
)
from chartkit.documents.json_edits import JsonEditor

texts = st.text("ab\n", max_size=40)


def draw_edits(data, text):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=8)))
    spans = zip(cuts[::2], cuts[1::2], strict=False)
    return [Edit(start, end, data.draw(st.text("XY\n", max_size=4))) for start, end in spans]


def test_edits_are_made_at_their_places_in_the_original():
    edits = [Edit(4, 5, ""), Edit(0, 1, "AA"), Edit(2, 2, "1"), Edit(2, 2, "2")]
    assert apply_edits("abcdef", edits) == "AAb12cdf"


def test_edits_that_overlap_are_refused():
    with pytest.raises(ValueError, match="overlap"):
        apply_edits("abcdef", [Edit(0, 3, ""), Edit(2, 4, "")])


@given(texts, st.data())
def test_combined_edits_do_what_both_lists_do_in_turn(text, data):
    middle = apply_edits(text, earlier := draw_edits(data, text))
    later = draw_edits(data, middle)
    assert apply_edits(text, combine_edits(earlier, middle, later)) == apply_edits(middle, later)


@given(st.lists(st.text("ab", max_size=2), min_size=1, max_size=8), st.data())
def test_lines_are_changed_by_their_old_numbers(lines, data):
    editor, new_lines = LineEditor(lines), st.lists(st.sampled_from(["", "a", "X"]), max_size=2)
    editor.insert_after(0, expected := data.draw(new_lines))
    for number, line in enumerate(lines, 1):
        replaced, added = data.draw(st.none() | new_lines), data.draw(new_lines)
        if replaced is not None:
            editor.replace(number, *replaced)
        editor.insert_after(number, added)
        expected = expected + ([line] if replaced is None else replaced) + added
    assert apply_edits("\n".join(lines), editor.edits()) == "\n".join(expected)


def diff_of(text, edits):
    return list(unified_diff(LINE.findall(text), line_changes(text, edits), "f"))


def test_a_diff_is_in_the_unified_format():
    text = "".join(f"{letter}\n" for letter in "abcdefghij")
    assert diff_of(text, [Edit(10, 11, "X\nY")]) == [
        "--- f", "+++ f", "@@ -3,7 +3,8 @@", " c", " d", " e", "-f", "+X", "+Y", " g", " h", " i",
    ]  # fmt: skip


@given(texts, st.data())
def test_following_a_diff_gives_the_edited_text(text, data):
    edits = draw_edits(data, text)
    text += "\nend\n"
    old, new, at = text.splitlines(), [], 0
    for line in diff_of(text, edits)[2:]:
        if hunk := re.match(r"@@ -(\d+),\d+ \+(\d+)", line):
            new += old[at : int(hunk[1]) - 1]
            at = int(hunk[1]) - 1
            assert len(new) == int(hunk[2]) - 1
            continue
        if line[0] != "+":
            assert old[at] == line[1:]
            at += 1
        if line[0] != "-":
            new.append(line[1:])
    assert new + old[at:] == apply_edits(text, edits).splitlines()


def edited_json(text, change):
    editor = JsonEditor(text)
    change(editor.root)
    return apply_edits(text, editor.edits())


def test_json_keeps_the_spelling_of_all_that_did_not_change():
    def change(root):
        del root["notes"][1]
        root["notes"][1][0] = 7
        root["notes"].append([9, 9])

    text = '{ "a" : 1.50, "a":1e2, "b":"\\u00e9", "notes":[ [1.0, 0] , [1.0,0], [3,0.0] ] }\0\0'
    assert edited_json(text, change) == (
        '{ "a" : 1.50, "a":1e2, "b":"\\u00e9", "notes":[ [1.0, 0], [7,0.0] , [9,9] ] }\0\0'
    )


def test_new_json_is_indented_like_its_neighbours():
    def change(root):
        root["a"].append({"y": [2]})
        root["b"] = [1]

    text = json.dumps({"a": [{"x": 1}]}, indent="\t")
    expected = {"a": [{"x": 1}, {"y": [2]}], "b": [1]}
    assert edited_json(text, change) == json.dumps(expected, indent="\t")


keys = st.sampled_from(["a", "b", "c", ""])
values = st.recursive(
    st.none() | st.integers(2, 5) | st.sampled_from(["x", "],", 'é"']),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=12,
)


def mutate(container, data):
    is_list = isinstance(container, list)
    for key in list(range(len(container)))[::-1] if is_list else list(container):
        choice = data.draw(st.integers(0, 5))
        if choice == 0:
            del container[key]
        elif choice == 1:
            container[key] = data.draw(values)
        elif choice == 2 and is_list:
            container.append(container.pop(key))
        elif isinstance(container[key], list | dict):
            mutate(container[key], data)
    if data.draw(st.booleans()):
        if is_list:
            container.insert(data.draw(st.integers(0, len(container))), data.draw(values))
        else:
            container[data.draw(keys)] = data.draw(values)


@given(st.dictionaries(keys, values), st.sampled_from([None, 2]), st.data())
def test_edited_json_parses_as_the_changed_tree(root, indent, data):
    editor = JsonEditor(json.dumps(root, indent=indent))
    mutate(editor.root, data)
    assert json.loads(apply_edits(editor.text, editor.edits())) == editor.root
