"""What both trained front ends promise."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr

from recognizer.audio import read_audio
from recognizer.corpus import read_corpus
from recognizer.dtw import distance
from recognizer.frontend.registry import front_end_from_arrays, named_front_end
from recognizer.support.errors import InputError


@pytest.fixture(params=["compact", "whisper"])
def front_end(request):
    if request.param == "whisper":
        request.getfixturevalue("weights_file")
    return named_front_end(request.param)


def cosine(first, second):
    return (first * second).sum(axis=1).mean()


@pytest.mark.parametrize("length", [0, 1, 319, 320, 480, 639, 640, 800, 960, 1279, 1280, 5000])
@pytest.mark.parametrize("scale", [0, 1e-30, 0.1, 1e25])
def test_any_length_and_level_gives_one_unit_frame_every_20_ms(front_end, length, scale):
    frames = front_end.frames((scale * np.random.default_rng(0).normal(size=length)).astype(np.float32))
    assert frames.shape == (length // 320, front_end.dimension)
    assert frames.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(frames, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("gain", [10 ** (-30 / 20), 30])
def test_level_does_not_matter(front_end, speech, gain):
    assert cosine(front_end.frames(speech * np.float32(gain)), front_end.frames(speech)) > 0.999


def test_telephone_band_changes_little(front_end, speech):
    narrow = soxr.resample(soxr.resample(speech, 16000, 8000), 8000, 16000)
    assert cosine(front_end.frames(narrow), front_end.frames(speech)) > 0.9


@pytest.mark.parametrize("chunk", [37, 640, 1600, 9999])
def test_chunking_does_not_change_a_bit(front_end, speech, chunk):
    samples, stream = speech[:30_123], front_end.stream()
    pieces = [stream.push(samples[at : at + chunk]) for at in range(0, len(samples), chunk)]
    np.testing.assert_array_equal(np.concatenate([*pieces, stream.finish()]), front_end.frames(samples))


def test_long_audio_keeps_its_timing(front_end, speech):
    samples = speech[: len(speech) // 640 * 640]
    alone = front_end.frames(samples)
    for repeat in np.split(front_end.frames(np.tile(samples, 6)), 6):
        shifts = {shift: cosine(np.roll(repeat, shift, axis=0), alone) for shift in (-1, 0, 1)}
        assert max(shifts, key=shifts.get) == 0
        assert shifts[0] > 0.9


def test_copies_and_threads_give_the_same_frames(front_end, speech):
    expected = front_end.frames(speech)
    copies = [
        pickle.loads(pickle.dumps(front_end)),
        front_end_from_arrays(front_end.name, front_end.arrays),
    ]
    with ThreadPoolExecutor(4) as pool:
        for frames in pool.map(lambda copy: copy.frames(speech), [front_end, front_end, *copies]):
            np.testing.assert_array_equal(frames, expected)
    assert len(pickle.dumps(front_end)) < 1.01 * sum(
        array.nbytes for array in front_end.arrays.values()
    )  # no Whisper


def test_digits_of_one_speaker_match_those_of_another(front_end, shared):
    recordings = read_corpus(shared / "corpora/fsdd/test.jsonl")
    first, second = (
        [front_end.frames(read_audio(r.audio)) for r in recordings if r.id.endswith(f"_{speaker}_0")]
        for speaker in ("jackson", "theo")
    )
    nearest = [
        np.argmin([distance(a, b, steps="symmetric2") / (len(a) + len(b)) for b in second]) for a in first
    ]
    assert np.sum(nearest == np.arange(10)) >= 9


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="unknown front end 'plp'"):
        front_end_from_arrays("plp", {})
    with pytest.raises(InputError, match="unknown front end 'plp'"):
        named_front_end("plp")


def test_running_them_imports_no_training_package(weights_file):
    script = """
import sys, numpy
from recognizer.frontend.registry import named_front_end
for name in ("compact", "whisper"):
    named_front_end(name).frames(numpy.zeros(1600, "f"))
print(*{"torch", "librosa", "transformers", "scipy.signal"} & set(sys.modules))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
    )


def test_a_click_before_quiet_speech_does_not_set_the_level(front_end, speech):
    quiet = np.pad(speech * np.float32(0.02 / np.abs(speech).max()), (8000, 0))
    clicked = quiet.copy()
    clicked[1600:1640] = np.tile([1, -1], 20)
    assert cosine(front_end.frames(clicked)[25:], front_end.frames(quiet)[25:]) > 0.97
