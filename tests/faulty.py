"""Small charts to put faults in, and shortcuts for linting and fixing them in memory."""

import json

from support import as_bytes, osu_text, parse

from chartkit.documents.source import Source
from chartkit.formats import registry
from chartkit.rules import check_song
from chartkit.rules.fixer import FixOptions, fix_file
from chartkit.rules.registry import selected


def osu(*notes, timing="0,500,4,1,0,100,1,0"):
    """A 4-key map of `(time_ms, lane)` taps and `(time_ms, lane, end_ms)` holds."""
    lines = (
        f"{64 + 128 * lane},192,{time_ms}," + (f"128,0,{end[0]}:" if end else "1,0,") + "0:0:0:0:\n"
        for time_ms, lane, *end in notes
    )
    return "a.osu", osu_text((), objects="".join(lines), timing=timing)


def steps(rows="1000 0100 0010 0001", slot="Hard", meter=5):
    data = "\n".join(rows.split())
    return f"#NOTES:\n  dance-single:\n  :\n  {slot}:\n  {meter}:\n  :\n{data}\n;\n"


def sm(rows="1000 0100 0010 0001", bpms="0=120", more=""):
    timing = "" if bpms is None else f"#BPMS:{bpms};\n"
    return "a.sm", f"#TITLE:Comet;\n#MUSIC:a.ogg;\n#OFFSET:0;\n{timing}{steps(rows)}{more}"


def section(*notes, player=True, **fields):
    return {"sectionNotes": [list(note) for note in notes], "mustHitSection": player, **fields}


def psych(*sections, bpm=120, wrapped=True, **fields):
    body = {"song": "Comet", "bpm": bpm, "notes": list(sections), **fields}
    return "comet.json", json.dumps({"song": body} if wrapped else body)


def seeded(*notes, bpm=120, **fields):
    """A Psych chart of one section that has its BPM seed."""
    return psych(section(*notes, changeBPM=True, bpm=bpm), bpm=bpm, **fields)


def qua(*notes, points="- Bpm: 120\n"):
    objects = "".join(f"- {{{note}}}\n" for note in notes)
    head = "AudioFile: a.ogg\nMode: Keys4\nTitle: Comet\n"
    return "a.qua", f"{head}TimingPoints:\n{points}HitObjects:\n{objects}"


def lrc(*lines):
    return "a.lrc", "".join(f"{line}\n" for line in ("[00:01.00]one", *lines))


def findings(file, select=("ALL",), engine=None):
    return check_song(parse(*file), select, engine=engine)


def codes(file, **options):
    return {finding.code for finding in findings(file, select=(), **options)}


def fixed_bytes(file, select=(), **options):
    source = Source.of(file[0], as_bytes(file[1]))
    return (
        fix_file(source, registry.detect(source), FixOptions(selected(select), **options))
        .result()
        .data
    )


def fixed(file, select=(), **options):
    """The file after fixing, which a second fix must leave alone."""
    once = fixed_bytes(file, select, **options)
    assert fixed_bytes((file[0], once), select, **options) == once
    return file[0], once.decode()


def body(file):
    root = json.loads(file[1])
    return root["song"] if isinstance(root["song"], dict) else root
