"""The figures are those of ITU-T Q.24, table A-1, at the strictest of its administrations."""

from itertools import product

import numpy as np
import pytest

from recognizer.audio import read_audio
from recognizer.audio.tones import KEYS, ToneDetector, find_keys
from recognizer.corpus import read_corpus


def keys_in(*parts):
    return "".join(each.key for each in find_keys(np.concatenate([np.zeros(823), *parts, np.zeros(800)])))


@pytest.mark.parametrize(("row", "column"), list(product([0.982, 1, 1.018], repeat=2)))
def test_tones_that_are_a_little_off_pitch_are_taken(press, row, column):
    assert keys_in(press(KEYS, 0.04, 0.053, row_shift=row, column_shift=column)) == KEYS


@pytest.mark.parametrize("shift", [0.965, 1.035])
@pytest.mark.parametrize("which", ["row_shift", "column_shift"])
def test_tones_that_are_further_off_are_not(press, which, shift):
    assert keys_in(press(KEYS, **{which: shift})) == ""


@pytest.mark.parametrize(("row", "column"), [(-3, -3), (-25, -25), (-10, -18), (-14, -10), (-17, -25)])
def test_levels_and_twist(press, row, column):
    assert keys_in(press(KEYS, 0.04, 0.053, row, column)) == KEYS


def test_faint_short_and_single_tones_are_no_keys(press):
    for options in ({"row_level": -55, "column_level": -55}, {"on": 0.023}, {"row_level": -60}):
        assert keys_in(press(KEYS, **options)) == ""


@pytest.mark.parametrize("key", KEYS)
def test_a_break_of_10_ms_is_none_and_a_pause_of_40_parts_two_keys(press, key):
    assert keys_in(press(key * 2, 0.06, 0.01)) == key
    assert keys_in(press(key * 7, 0.04, 0.0401)) == key * 7
    assert keys_in(press(key, 3.0)) == key


def test_keys_are_heard_over_noise(press):
    tones = press(KEYS * 4, 0.05, 0.05)
    noise = np.random.default_rng(0).normal(0, tones.std() * 2**0.5 / 10 ** (15 / 20), len(tones))
    assert keys_in(tones + noise) == KEYS * 4


def test_how_the_audio_is_cut_changes_nothing(press):
    tones, detector = press(KEYS), ToneDetector()
    assert [key for part in np.array_split(tones, 333) for key in detector.push(part)] == find_keys(tones)


@pytest.mark.parametrize("manifest", ["an4/test", "languages/dev", "noise/test"])
def test_speech_and_noise_give_no_key(shared, manifest):
    recordings = read_corpus(shared / "corpora" / f"{manifest}.jsonl")[:130]
    assert [key for each in recordings for key in find_keys(read_audio(each.audio))] == []


def test_two_strong_harmonics_of_a_steady_voice_are_no_key():
    time = np.arange(4000) / 16000
    third, fourth, fifth = (0.1 * np.sin(2 * np.pi * 239 * number * time) for number in (3, 4, 5))
    assert keys_in(fourth + fifth) == "*"
    assert keys_in(third / 5 + fourth + fifth) == ""
