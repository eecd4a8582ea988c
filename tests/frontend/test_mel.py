import numpy as np
import pytest
from scipy.signal import get_window

from recognizer.frontend.mel import MelAnalyser, MelStream, mel_filter_bank

NOISE = np.random.default_rng(0).normal(0, 0.1, 25_013).astype(np.float32)


@pytest.mark.parametrize("fft_size", [400, 512])
def test_power_equals_the_definition_in_double_precision(fft_size):
    bank, padded = mel_filter_bank(40, fft_size), np.pad(NOISE.astype(float), (120, 400))
    frames = np.stack([padded[160 * t :][:400] for t in range(len(NOISE) // 160)]) * get_window("hann", 400)
    expected = np.abs(np.fft.rfft(frames, fft_size)) ** 2 @ bank.T
    np.testing.assert_allclose(MelAnalyser(bank).power(NOISE), expected, rtol=1e-3)


@pytest.mark.parametrize("chunk", [7, 160, 1601, 30_000])
def test_a_stream_gives_the_same_bits(chunk):
    analyser = MelAnalyser(mel_filter_bank(40))
    stream = MelStream(analyser)
    pieces = [stream.push(NOISE[at : at + chunk]) for at in range(0, len(NOISE), chunk)]
    np.testing.assert_array_equal(np.concatenate([*pieces, stream.finish()]), analyser.power(NOISE))
