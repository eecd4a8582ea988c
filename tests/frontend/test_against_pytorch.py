"""Our kernels against outputs that PyTorch and transformers gave; pytorch_cases.py makes those."""

import json

import numpy as np

from recipes.networks.export import export_layers
from recognizer.frontend import whisper_encoder
from recognizer.frontend.compact import CompactFrontEnd
from recognizer.frontend.mel import MelAnalyser, mel_filter_bank
from recognizer.frontend.whisper import WhisperFrontEnd
from recognizer.frontend.whisper_encoder import WhisperEncoder, log_mel
from recognizer.frontend.whisper_weights import read_weights
from recognizer.support.archive import nest
from tests.frontend.pytorch_cases import CLIPS, OUTPUTS, STATES, at_whispers_level, seeded_weights

EXPECTED = dict(np.load(OUTPUTS))


def exported(name):
    described = json.loads(str(EXPECTED["networks"]))[name]
    return export_layers(seeded_weights(described["shapes"]), described["ahead"])


def test_the_compact_network_on_packed_clips():
    front_end = CompactFrontEnd(exported("compact") | {"filter_bank": mel_filter_bank(48, 512, 50, 7600)})
    frames = np.concatenate([front_end.frames(clip) for clip in CLIPS])
    np.testing.assert_allclose(frames, EXPECTED["compact"], atol=0.01)  # 8-bit weights


def test_the_projection():
    arrays = exported("projection") | {"centre": STATES.mean(0), "gain": 1 / STATES.std(0, ddof=1)}
    frames = WhisperFrontEnd(nest("network", arrays)).project(STATES)
    np.testing.assert_allclose(frames, EXPECTED["projection"], atol=0.01)


def test_whispers_input():
    mel = log_mel(at_whispers_level(), MelAnalyser(mel_filter_bank(80, 400)))
    np.testing.assert_allclose(mel, EXPECTED["mel"], atol=1e-3)


def test_whispers_encoder(weights_file, monkeypatch):
    """With exact products the encoder equals transformers', and rounding the weights adds little to that."""
    weights = read_weights(weights_file)

    def last_layer():
        states = WhisperEncoder(weights).states(
            log_mel(at_whispers_level(), MelAnalyser(mel_filter_bank(80, 400)))
        )
        return states[-1] * weights["layer_norm.weight"] + weights["layer_norm.bias"]

    expected = EXPECTED["encoder"].astype("f")
    assert np.square(last_layer() - expected).mean() < 0.005 * expected.var()
    monkeypatch.setattr(
        whisper_encoder._Linear, "of", classmethod(lambda kind, weight, bias: kind(weight, bias))
    )
    monkeypatch.setattr(whisper_encoder, "product", lambda rows, weight, bias, floor: rows @ weight.T + bias)
    np.testing.assert_allclose(last_layer(), expected, atol=0.01, rtol=2**-11)  # stored in half precision
