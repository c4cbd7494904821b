"""Real songs reach each game with all of their audio, and play there as they do in their own."""

from io import BytesIO

import av
import pytest
from support import CORPUS

import chartkit

SONGS = CORPUS.parent / "songs"
pytestmark = [
    pytest.mark.matrix,
    pytest.mark.skipif(not SONGS.is_dir(), reason="the songs are not beside the project"),
]


def seconds(song):
    """The length of the song's main track, counted by decoding it."""
    total = 0.0
    with av.open(BytesIO(song.folder.read(song.folder.find(song.audio, (".ogg", ".mp3"))))) as file:
        for packet in file.demux(audio=0):
            try:
                total += sum(frame.samples / frame.sample_rate for frame in packet.decode())
            except av.InvalidDataError:
                continue
    return total


@pytest.mark.parametrize("target", ["osu", "ssc", "qua", "psych", "malody"])
@pytest.mark.parametrize("name", ["butterfly", "marisa", "left-right", "dadbattle"])
def test_a_song_reaches_the_game_whole_and_in_sync(tmp_path, name, target):
    (result,) = chartkit.convert(SONGS / name, tmp_path, target, chartkit.Options(extra_keys=True))
    assert (result.error, result.in_sync) == (None, True)
    assert "audio" not in {loss.kind for loss in result.losses}
    source, port = chartkit.load(SONGS / name), chartkit.load(tmp_path)
    assert seconds(port) >= seconds(source) - 0.06
    pairs = [pair for pair in chartkit.diff(source, port).charts if pair.first and pair.second]
    assert {(pair.offset_ms, pair.rate, pair.worst_ms <= 2) for pair in pairs} == {(0, 1, True)}
