"""Accuracy, speed and memory of listening: python benchmarks/listening.py [SONGS] [--seed N]

SONGS is a folder of song folders. Its SOURCES.tsv gives each song's offset by another method
("attacks come +31 ms after"), and songs without one count as having no clear attacks. Each song is
also tried at another rate, under noise, and cut short. Install librosa to compare speeds.
"""

import argparse
import itertools
import re
import resource
import subprocess
import sys
import time
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from common import heading, row

import chartkit
from chartkit.listening.alignment import align
from chartkit.listening.attacks import Attacks, find_attacks
from chartkit.listening.tempo import find_tempo
from chartkit.songs.audio import song_audio

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from synthetic_music import GROOVES, RATE, drum_song


class Case(NamedTuple):
    """A song whose truth is known. Times are those of the sound."""

    name: str
    attacks: Attacks
    charts: list  # The note times of each.
    bpm: float
    beat_ms: float
    clear: bool = True
    one_tempo: bool = True

    @property
    def notes(self):
        return np.concatenate(self.charts)


def real_songs(folder, chance, cases, seconds):
    listed = (folder / "SOURCES.tsv").read_text(encoding="utf-8")
    offsets = dict(re.findall(r"^(\S+)\t.* come ([+-]\d+) ms", listed, re.MULTILINE))
    for path in sorted(filter(Path.is_dir, folder.iterdir())):
        song = chartkit.load(path)
        audio = song_audio(song, song.charts[0])
        samples, rate = audio.samples().mean(axis=1), audio.rate
        offset, tempo = int(offsets.get(path.name, 0)), song.charts[0].tempo
        charts = [
            np.array([note.time_ms + offset for note in chart.notes if note.kind != "mine"])
            for chart in song.charts
        ]
        truth = Case(
            path.name,
            find_attacks([samples], rate),
            charts,
            tempo.main_bpm(song.charts[0].end_ms),
            tempo.start_ms + offset,
            path.name in offsets,
            len(tempo.bpm_changes) == 1,
        )
        cases["as they are"].append(truth)
        time_all(samples, rate, truth.notes, seconds)

        other_rate = round(rate * chance.uniform(0.8, 1.25))
        speed = other_rate / rate
        cases["at 0.8 to 1.25 times the speed"].append(
            truth._replace(
                attacks=find_attacks([samples], other_rate),
                charts=[times / speed for times in charts],
                bpm=truth.bpm * speed,
                beat_ms=truth.beat_ms / speed,
            )
        )
        noise = chance.normal(0, samples.std() / 2, len(samples))
        noisy = find_attacks([samples + noise], rate)
        cases["under white noise 6 dB down"].append(truth._replace(attacks=noisy))
        start = int(chance.uniform(0, len(samples) / rate - 45))
        cut = [times - start * 1000 for times in charts]
        cases["cut to 40 s"].append(
            truth._replace(
                attacks=find_attacks([samples[start * rate : (start + 40) * rate]], rate),
                charts=[times[(times > 0) & (times < 40_000)] for times in cut],
                beat_ms=truth.beat_ms - start * 1000,
            )
        )


def drum_songs(chance):
    for groove, varied, _ in itertools.product(GROOVES, (True, False), range(3)):
        bpm, first_ms = (
            round(chance.uniform(80, 230), chance.choice([0, 2])),
            chance.uniform(0, 2000),
        )
        samples, notes = drum_song(bpm, first_ms, 32, groove, chance.integers(9999), varied=varied)
        yield Case(f"{groove} {bpm}", find_attacks([samples], RATE), [notes], bpm, first_ms)


def time_all(samples, rate, notes, seconds):
    def timed(name, function, *args, **options):
        started = time.process_time()
        result = function(*args, **options)
        seconds[name].append(time.process_time() - started)
        return result

    attacks = timed("attacks", find_attacks, [samples], rate)
    timed("tempo", find_tempo, attacks)
    timed("offset", align, attacks, notes)
    if find_spec("librosa"):
        from librosa.beat import beat_track

        beat_track(y=samples[: 5 * rate], sr=rate)  # Its first call compiles code.
        timed("librosa, same samples", beat_track, y=samples, sr=rate)
        timed("librosa, 22,050 Hz", beat_track, y=soxr.resample(samples, rate, 22_050), sr=22_050)


def share(passes):
    passes = list(passes)
    return f"{sum(passes)} of {len(passes)}"


def miss(passed, *about):
    if not passed:
        print("  missed:", *about, file=sys.stderr)
    return passed


def offsets_table(cases, chance):
    heading("Songs", "Sure and within 4 ms", "The same, one chart alone", "Sure and over 10 ms out")
    for label, some in cases.items():
        together, alone, wrong = [], [], []
        for case in (case for case in some if case.clear):
            singles = [(alone, times) for times in case.charts[:5] if len(case.charts) > 1]
            for results, times in [(together, case.notes)] * 3 + singles:
                shift = chance.uniform(-150, 150)
                found = align(case.attacks, times - shift)
                error = abs(found.offset_ms - shift)
                good = not found.doubt and error <= 4 and not found.stretches
                results.append(miss(good, label, case.name, len(times), round(shift), found))
                wrong.append(not found.doubt and error > 10)
        row(label, share(together), share(alone), share(wrong))


def faults_table(songs, chance):
    heading("Fault put into the chart", "Found", "Unsure")
    drifts, stretches, far = [], [], []
    for case, _ in itertools.product((case for case in songs if case.clear), range(3)):
        notes, first = case.notes, case.notes.min()
        scale = 1 + chance.choice([-1, 1]) * 10 ** chance.uniform(-3.3, -1.2)
        found = align(case.attacks, first + (notes - first) * scale)
        cured = abs(found.tempo_factor - scale) * case.bpm <= 0.02 and abs(found.offset_ms) <= 10
        drifts.append((miss(cured and not found.doubt, case.name, scale, found), found))

        start = chance.choice(notes[notes < notes.max() - 15_000])
        shift = chance.choice([-1, 1]) * chance.uniform(25, 120)
        found = align(case.attacks, notes - shift * ((notes >= start) & (notes < start + 15_000)))
        named = any(
            each.start_ms < start + 7500 < each.end_ms and abs(each.offset_ms - shift) <= 5
            for each in found.stretches
        )
        stretches.append((miss(named and not found.doubt, case.name, start, shift, found), found))

        found = align(case.attacks, notes + chance.choice([-1, 1]) * chance.uniform(300, 3000))
        far.append((miss(found.doubt is not None, case.name, "far", found), found))
    for label, results in (
        ("BPM wrong by 0.05% to 6%; the cure within 0.02 BPM", drifts),
        ("15 s moved by 25 to 120 ms; its offset within 5 ms", stretches),
        ("All moved by 0.3 to 3 s; no offset in range is claimed", far),
    ):
        row(label, share(good for good, _ in results), share(bool(f.doubt) for _, f in results))


def mismatches_row(label, songs, chance):
    plain, disguised = [], []
    for case, other in itertools.permutations(songs, 2):
        notes = (
            other.notes
            if chance.random() < 0.5
            else other.charts[chance.integers(len(other.charts))]
        )
        if chance.random() < 0.5:
            results = plain
        else:
            results, notes = (
                disguised,
                (notes - other.beat_ms) * other.bpm / case.bpm + case.beat_ms,
            )
        found = align(case.attacks, notes)
        results.append(not miss(bool(found.doubt), other.name, "on", case.name, found))
    row(label, share(plain), share(disguised))


def tempo_table(cases):
    heading(
        "Songs of one tempo",
        "BPM within 0.01, or double or half",
        "And the beat within 10 ms",
        "The chart's own octave",
    )
    for label, some in cases.items():
        bpms, beats, octaves = [], [], []
        for case in (case for case in some if case.clear and case.one_tempo):
            found = find_tempo(case.attacks)
            bpm, first_ms = (found.bpm, found.first_beat_ms) if found else (1, 0)
            bpms.append(any(abs(bpm * octave - case.bpm) <= 0.01 for octave in (0.5, 1, 2)))
            beat = 60_000 / max(bpm, case.bpm)
            error = (first_ms - case.beat_ms + beat / 2) % beat - beat / 2
            beats.append(
                miss(bpms[-1] and abs(error) <= 10, label, case.name, case.bpm, bpm, error)
            )
            octaves.append(abs(bpm - case.bpm) < 1)
        row(label, share(bpms), share(beats), share(octaves))


def an_hour():
    """Analyse an hour of drums, and print this process's peak memory in MB."""

    def minute(seed):
        samples, notes = drum_song(128, 0, 32, seed=seed)
        return samples[: 60 * RATE], notes + seed * 60_000

    attacks = find_attacks((minute(seed)[0] for seed in range(60)), RATE)
    found = align(attacks, np.concatenate([minute(seed)[1] for seed in range(60)]))
    assert find_tempo(attacks).bpm == 128
    assert not found.doubt
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("songs", nargs="?", type=Path, default=Path("../shared/songs"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--hour", action="store_true", help="only measure an hour's memory")
    options = parser.parse_args()
    if options.hour:
        return an_hour()
    # First, since a process counts its parent's memory as its own.
    peak = int(subprocess.check_output([sys.executable, __file__, "--hour"]))
    print(f"Peak memory for an hour of audio: {peak} MB")
    chance = np.random.default_rng(options.seed)
    cases, seconds = defaultdict(list), defaultdict(list)
    real_songs(options.songs, chance, cases, seconds)
    cases["synthesised drums"] = list(drum_songs(chance))
    heading("Step", "Mean CPU seconds a song")
    for name, each in seconds.items():
        row(name, f"{np.mean(each):.3f}")
    offsets_table(cases, chance)
    faults_table(cases["as they are"], chance)
    heading("Songs", "Sure of another song's chart", "The same, retimed onto this song's beats")
    for label in ("as they are", "cut to 40 s"):
        mismatches_row(label, cases[label], chance)
    return tempo_table(cases)


if __name__ == "__main__":
    main()
