"""Time conversions that encode audio, and measure where --keep-pitch puts attacks.

    python benchmarks/audio.py SONGS [pack] [song] [pitch]

SONGS is a folder of real songs, each in a folder of its own with its audio.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import CHARTKIT, heading, process, row, side_by_side

import chartkit
from chartkit.songs import audio
from chartkit.songs.stretch import stretch
from chartkit.songs.workers import cores

REPEATS, PACK_REPEATS = 3, 9
PACK_COPIES = 3
RATES = (0.4, 0.5, 0.75, 0.9, 1.1, 1.25, 1.5, 2, 3)
SAMPLE_RATE = 44_100
SEARCH_MS = 30

# The least that a port has to do. It uses the same libraries and quality, and nothing of chartkit.
ENCODE_ALONE = """
import multiprocessing, sys
import av, soundfile

def encode(number):
    with av.open(sys.argv[2 + number]) as source:
        stream = source.streams.audio[0]
        layout, rate = stream.codec_context.layout, stream.codec_context.sample_rate
        converter = av.AudioResampler("flt", layout, rate, 65536)
        path, channels = f"{sys.argv[1]}/{number}.ogg", layout.nb_channels
        with soundfile.SoundFile(path, "w", rate, channels, compression_level=0.35) as file:
            def write(frame):
                for block in converter.resample(frame):
                    file.write(block.to_ndarray().reshape(-1, channels))
            for packet in source.demux(stream):
                try:
                    for frame in packet.decode():
                        write(frame)
                except av.FFmpegError:
                    pass
            write(None)

with multiprocessing.get_context("fork").Pool() as pool:
    pool.map(encode, range(len(sys.argv) - 2), 1)
"""


def pack(songs, work):
    """The songs that have an MP3 and a chart that Psych can hold."""
    source, output = work / "pack", work / "out"
    for folder in sorted({path.parent for path in songs.glob("*/*.mp3")}):
        if chartkit.convert(folder, output, "psych", dry_run=True)[0].status == "ok":
            for copy in range(PACK_COPIES):
                shutil.copytree(folder, source / f"{folder.name}-{copy}")
    mp3s = sorted(source.glob("*/*.mp3"))
    convert = [*CHARTKIT, "convert", source, output, "--to", "psych"]
    commands = {
        "Decoding and encoding alone": [sys.executable, "-c", ENCODE_ALONE, output, *mp3s],
        "`convert --to psych`": convert,
        "With `--dry-run`": [*convert, "--dry-run"],
    }
    times = side_by_side(commands, output, dict.fromkeys(commands, PACK_REPEATS))
    heading(f"{len(mp3s)} songs with MP3s, on {cores()} cores", "Time", "Share")
    for name, seconds in times.items():
        row(name, f"{seconds:.2f} s", f"{seconds / next(iter(times.values())):.0%}")


def song(songs, work):
    """The first song that has voices."""
    folder, output = sorted(songs.glob("*/Voices.ogg"))[0].parent, work / "out"
    heading("One song with voices", "`--jobs 1`", f"{cores()} cores", "Times as fast")
    for options in (
        "--to psych --rate 1.2",
        "--to osu --rate 1.1:1.4",
        "--to osu --rate 1.1:1.4 --keep-pitch",
    ):
        command = [*CHARTKIT, "convert", folder, output, *options.split()]
        one, every = (
            process([*command, *jobs], output, REPEATS).seconds for jobs in (("--jobs", 1), ())
        )
        row(f"`{options}`", f"{one:.2f} s", f"{every:.2f} s", f"{one / every:.2f}")


def rises(sound):
    """For each sample, how much louder the treble is in the 4 ms after it than in the 4 before."""
    treble = np.diff(sound.samples().mean(axis=1, dtype=float), prepend=0)
    width = round(0.004 * sound.rate)
    total = np.cumsum(np.pad(treble**2, width))
    level = np.sqrt(np.maximum(total[width:] - total[:-width], 0))
    return level[width:] - level[:-width]


def clear_attacks(sound):
    """The seconds of the sharpest attack in each half second, if no other near it comes close."""
    rise, reach = rises(sound), round(2 * SEARCH_MS * sound.rate / 1000)
    found = []
    for start in range(reach, len(rise) - sound.rate, sound.rate // 2):
        at = start + rise[start : start + sound.rate // 2].argmax()
        others = np.r_[rise[at - reach : at - reach // 12], rise[at + reach // 12 : at + reach]]
        if rise[at] > max(2 * others.max(), 0.05):
            found.append(at / sound.rate)
    return np.array(found)


def errors_ms(sound, attacks, rate):
    """How late the sharpest rise near each attack's due time is."""
    rise, reach = rises(sound), round(SEARCH_MS * min(2 / rate, 1) * sound.rate / 1000)
    due = np.round(attacks / rate * sound.rate).astype(int)
    return [(rise[at - reach : at + reach].argmax() - reach) * 1000 / sound.rate for at in due]


def clicks():
    """A minute of uneven clicks over a chord."""
    seconds = np.arange(60 * SAMPLE_RATE) / SAMPLE_RATE
    samples = sum(0.1 * np.sin(2 * np.pi * hertz * seconds) for hertz in (55, 220, 277))
    click = 0.6 * np.exp(-seconds[:1300] / 0.003) * np.sin(2 * np.pi * 3000 * seconds[:1300])
    for at in np.cumsum(np.random.default_rng(1).uniform(0.2, 0.4, 190)):
        samples[round(at * SAMPLE_RATE) :][: len(click)] += click
    return audio.from_samples(samples.astype(np.float32)[:, None], SAMPLE_RATE)


def excerpts(songs):
    """From 0:20 to 0:45 of each song."""
    for each in chartkit.load_all(songs):
        if isinstance(each, chartkit.Song) and (sound := audio.song_audio(each)):
            samples = sound.samples()[20 * sound.rate : 45 * sound.rate]
            if len(samples):
                yield audio.from_samples(samples, sound.rate)


def pitch(songs, work):
    """Plain resampling moves no attack, so its column shows the error of the measurement."""
    for name, sounds in (("clicks", [clicks()]), ("songs", excerpts(songs))):
        stretched, resampled = ({rate: [] for rate in RATES} for _ in range(2))
        for sound in sounds:
            attacks = clear_attacks(sound)
            for rate in RATES:
                stretched[rate] += errors_ms(stretch(sound, rate), attacks, rate)
                resampled[rate] += errors_ms(audio.resample(sound, sound.rate, rate), attacks, rate)
        title = f"Rate, for {len(stretched[RATES[0]]):,} attacks in {name}"
        heading(title, "Median", "Within 2 ms", "Within 5 ms", "Resampled, within 2 ms")
        for rate in RATES:
            within = ((stretched, 2), (stretched, 5), (resampled, 2))
            shares = (f"{np.mean(np.abs(errors[rate]) <= ms):.0%}" for errors, ms in within)
            row(rate, f"{np.median(stretched[rate]):+.1f} ms", *shares)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pack, song, pitch)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        raise SystemExit(__doc__)
    for name in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory() as work:
            parts[name](Path(sys.argv[1]), Path(work))
