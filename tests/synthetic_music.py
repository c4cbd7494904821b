"""Made-up music whose every hit is at a known time, for testing and measuring listening."""

import numpy as np

RATE = 44_100
# The 16ths of a bar on which the kick, the snare and the hi-hat play.
GROOVES = {
    "rock": ((0, 8, 10), (4, 12), range(0, 16, 2)),
    "house": ((0, 4, 8, 12), (4, 12), (2, 6, 10, 14)),
    "breakbeat": ((0, 10), (4, 12), range(0, 16, 2)),
    "funk": ((0, 3, 8, 11), (4, 12), range(16)),
    "half-time": ((0, 6), (8,), range(0, 16, 2)),
}


def mix(hits, length_ms, rate=RATE):
    """The samples of `(time_ms, sound)` pairs played together."""
    samples = np.zeros(round(length_ms * rate / 1000), np.float32)
    for time_ms, sound in hits:
        room = samples[round(time_ms * rate / 1000) :][: len(sound)]
        room += sound[: len(room)]
    return samples


def clicks(times_ms, length_ms, rate=RATE):
    seconds = np.arange(rate // 30) / rate
    click = 0.6 * np.sin(2 * np.pi * 1000 * seconds) * np.exp(-seconds * 200)
    return mix([(time, click) for time in times_ms], length_ms, rate)


def drum_song(bpm, first_ms, bars=32, groove="rock", seed=0, rate=RATE, loose_ms=0, varied=True):
    """Drums and a plucked tune, and the note times of a chart of the kick, snare and tune.

    Without `varied`, it is one bar of drums over and over.
    """
    chance = np.random.default_rng(seed)
    seconds = np.arange(rate // 4) / rate
    noise = chance.normal(size=len(seconds))
    kick = 0.5 * np.sin(2 * np.pi * (50 * seconds - 4 * np.expm1(-seconds * 40)))
    kick *= np.exp(-seconds * 25)
    snare = (0.15 * noise + 0.2 * np.sin(2 * np.pi * 190 * seconds)) * np.exp(-seconds * 35)
    hat = 0.02 * np.diff(noise, 3, prepend=[0, 0, 0]) * np.exp(-seconds * 90)
    plucks = [
        sum(0.1 / n * np.sin(2 * np.pi * n * hz * seconds) for n in (1, 2, 3))
        * np.exp(-seconds * 22)
        for hz in (262, 294, 330, 392, 440, 523)
    ]
    kicks, snares, hats = GROOVES[groove]
    step_ms, hits, notes = 15_000 / bpm, [], []
    for step in range(bars * 16):
        time, place = first_ms + step * step_ms, step % 16
        sounds = [kick] * (place in kicks) + [snare] * (place in snares)
        if varied and chance.random() < (0.5, 0.1, 0.3, 0.1)[step % 4]:
            sounds.append(plucks[chance.integers(len(plucks))])
        notes += [time] * len(sounds)
        for sound in sounds + [hat] * (place in hats):
            hits.append((max(time + chance.normal() * loose_ms, 0), sound))
    return mix(hits, first_ms + bars * 16 * step_ms + 1000, rate), np.array(notes)


def swells(times_ms, length_ms, rate=RATE):
    """Notes that fade in slowly, as strings do, over a little hiss."""
    chance = np.random.default_rng(0)
    seconds = np.arange(rate) / rate
    tones = [
        0.1 * np.sin(2 * np.pi * hz * seconds) * np.sin(np.pi * seconds) ** 2
        for hz in (220, 262, 330, 392, 494)
    ]
    samples = mix([(time, tones[chance.integers(5)]) for time in times_ms], length_ms, rate)
    return samples + chance.normal(0, 0.003, len(samples)).astype(np.float32)
