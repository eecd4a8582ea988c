"""Our kernels against outputs that PyTorch and transformers gave; pytorch_cases.py makes those."""

import json

import numpy as np
import pytest

from recipes.networks.export import export_layers
from recognizer.frontend.compact import CompactFrontEnd
from recognizer.frontend.mel import MelAnalyser, mel_filter_bank
from recognizer.frontend.whisper import graphs
from recognizer.frontend.whisper.decoder import Decoding, TextDecoder
from recognizer.frontend.whisper.encoder import LEAD, Encoder, Padding, log_mel
from recognizer.frontend.whisper.front_end import WhisperFrontEnd
from recognizer.frontend.whisper.sessions import open_session
from recognizer.frontend.whisper.tokens import whisper_tokens
from recognizer.frontend.whisper.weights import WHISPERS, read_weights, weights_path
from recognizer.support.archive import nest
from tests.frontend.pytorch_cases import (
    CLIPS,
    OUTPUTS,
    SOME_LOGITS,
    STATES,
    TOKENS,
    at_whispers_level,
    seeded_weights,
)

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


def whispers_input():
    return log_mel(MelAnalyser(mel_filter_bank(80, 400)).power(at_whispers_level(), LEAD))


def test_whispers_input():
    np.testing.assert_allclose(whispers_input(), EXPECTED["mel"], atol=1e-3)


@pytest.mark.parametrize("size", ["tiny", "base"])
def test_whispers_encoder(weights_file, monkeypatch, tmp_path, size):
    """With exact products the encoder equals transformers', and rounding to 8 bits adds little to that."""
    weights = read_weights(weights_path(WHISPERS[size]), "encoder")

    def last_layer():
        encoder = Encoder(WHISPERS[size])
        [states] = encoder.states(whispers_input(), [encoder.layers])
        return states * weights["layer_norm.weight"] + weights["layer_norm.bias"]

    expected = EXPECTED[size].astype("f")
    assert np.square(last_layer() - expected).mean() < 0.005 * expected.var()
    monkeypatch.setenv("RECOGNIZER_CACHE", str(tmp_path))
    monkeypatch.setattr(graphs.Builder, "products", graphs.Builder.exact_products)
    np.testing.assert_allclose(last_layer(), expected, atol=0.01, rtol=2**-11)  # stored in half precision


def test_whispers_decoder(weights_file):
    """In one pass, and with the keys and values of earlier tokens kept."""
    encoder, decoder = Encoder(WHISPERS["base"]), TextDecoder(WHISPERS["base"])
    [states] = encoder.states(whispers_input(), [encoder.layers])
    nothing = np.zeros((decoder.layers, decoder.heads, 0, 64), "f")
    whole, in_steps = (
        Decoding(decoder, states, Padding(nothing, nothing, nothing[..., 0])) for _ in range(2)
    )
    in_steps.logits([*TOKENS[:5], 1, 2], 0)
    expected = EXPECTED["logits"].astype("f")
    for logits in (whole.logits(TOKENS, 0), in_steps.logits(TOKENS, 6)):
        error = logits[:, ::SOME_LOGITS] - expected[-len(logits) :]
        assert error.var(axis=1).mean() < 0.02 * expected.var(axis=1).mean()
    assert whisper_tokens().start("en-GB") + whisper_tokens().of_text(" can i get a small") == TOKENS


@pytest.mark.parametrize("count", [1, 2, 7, 40])
def test_8_bit_products_do_not_saturate(count):
    """The largest inputs times the largest weights, which would overflow 16-bit sums on x86 without VNNI."""
    weight = np.random.default_rng(0).choice(np.array([1, 1, -1], "f"), (32, 256))
    graph = graphs.Builder()
    outputs = graph.products("rows", (weight, np.zeros(32, "f")))
    rows = np.ones((count, 256), "f")
    [product] = open_session(graph.serialized({"rows": 2}, outputs)).run(None, {"rows": rows})
    np.testing.assert_allclose(product, rows @ weight.T, rtol=0.01, atol=0.01)
