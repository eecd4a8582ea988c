"""Whisper-tiny's encoder with 8-bit weights, for input of any length up to 30 s."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from recognizer.frontend.dense import pack_dense, product, standardize, unpack_dense
from recognizer.frontend.level import LOUDEST_POWER, QUIETEST_LEVEL, lasting_peak
from recognizer.frontend.mel import WINDOW, MelAnalyser
from recognizer.frontend.whisper_weights import WIDTH
from recognizer.support.jit import inlined, vector_kernel

LAYERS = 4
HEADS = 6
HEAD_WIDTH = WIDTH // HEADS
PEAK_DECADES = 1.0  # log10 of the loudest mel band in speech recorded at a usual level
_f32 = np.float32


@inlined
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, as a series for exp(x / 32) squared five times, which vectorizes."""
    y = max(x, _f32(-32)) * _f32(1 / 32)
    series = _f32(1 / 24) + y * (_f32(1 / 120) + y * (_f32(1 / 720) + y * _f32(1 / 5040)))
    power = _f32(1) + y * (_f32(1) + y * (_f32(1 / 2) + y * (_f32(1 / 6) + y * series)))
    power *= power
    power *= power
    power *= power
    power *= power
    return power * power


@vector_kernel
def _gelu(rows: np.ndarray) -> None:
    """In place. The normal tail is Abramowitz and Stegun's formula 26.2.19."""
    for t in range(len(rows)):
        row = rows[t]
        for i in range(len(row)):
            x = row[i]
            size = min(abs(x), _f32(10))
            high = _f32(0.0000380036) + size * (_f32(0.0000488906) + size * _f32(0.0000053830))
            low = _f32(0.0498673470) + size * (_f32(0.0211410061) + size * (_f32(0.0032776263) + size * high))
            power = _f32(1) + size * low
            power *= power
            power *= power
            power *= power
            row[i] = max(x, _f32(0)) - _f32(0.5) * size / (power * power)


def _standardized(rows: np.ndarray) -> np.ndarray:
    """Layer normalization without its gain and shift, which are folded into the next product."""
    standardize(copy := rows.copy())
    return copy


@vector_kernel
def _exponentiate(scores: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """A softmax's numerators in place; returns its denominators."""
    totals = np.empty((len(scores), 1), np.float32)
    for t in range(len(scores)):
        row, peak, total = scores[t], peaks[t], _f32(0)
        for i in range(len(row)):
            row[i] = _exp(row[i] - peak)
            total += row[i]
        totals[t, 0] = total
    return totals


class _Linear(NamedTuple):
    panels: np.ndarray
    affine: np.ndarray

    @classmethod
    def of(cls, weight: np.ndarray, bias: np.ndarray) -> "_Linear":
        """`weight` is (outputs, inputs)."""
        return cls(*unpack_dense("", pack_dense("", weight, bias)))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return product(rows, *self, -np.inf)

    def gelu(self, rows: np.ndarray) -> np.ndarray:
        _gelu(result := self(rows))
        return result


class _Layer(NamedTuple):
    attend: _Linear  # queries, keys and values side by side
    merge: _Linear
    expand: _Linear
    contract: _Linear


class Padding(NamedTuple):
    """Stands in for the silence that fills Whisper's input to 30 s: a few keys and values for each head.

    Keys and values have shape (layers, heads, count, head width). `log_counts` (layers, heads, count)
    says how many silent frames each one stands for.
    """

    keys: np.ndarray
    values: np.ndarray
    log_counts: np.ndarray


def _read_layer(weights: Mapping[str, np.ndarray], index: int) -> _Layer:
    def tensor(name: str) -> np.ndarray:
        return weights[f"layers.{index}.{name}"]

    def linear(name: str) -> tuple[np.ndarray, np.ndarray]:
        return tensor(f"{name}.weight"), tensor(f"{name}.bias")

    def after_norm(norm: str, weight: np.ndarray, bias: np.ndarray) -> _Linear:
        gain, shift = linear(norm)
        return _Linear.of(weight * gain, weight @ shift + bias)

    query, value = (
        [part * HEAD_WIDTH**-0.5 for part in linear("self_attn.q_proj")],
        linear("self_attn.v_proj"),
    )
    key = tensor("self_attn.k_proj.weight"), np.zeros(WIDTH, np.float32)
    return _Layer(
        after_norm("self_attn_layer_norm", *map(np.concatenate, zip(query, key, value, strict=True))),
        _Linear.of(*linear("self_attn.out_proj")),
        after_norm("final_layer_norm", *linear("fc1")),
        _Linear.of(*linear("fc2")),
    )


def _neighbours(rows: np.ndarray, stride: int) -> np.ndarray:
    """Every `stride`-th row between the rows before and after it, so that a convolution is a product."""
    padded = np.zeros((len(rows) + 2, rows.shape[1]), np.float32)
    padded[1:-1] = rows
    return np.hstack([padded[shift : shift + len(rows) : stride] for shift in range(3)])


def log_mel(samples: np.ndarray, analyser: MelAnalyser) -> np.ndarray:
    """Whisper's input, shape (len(samples) // 160, 80), as if the samples were scaled to a usual level."""
    power = np.minimum(analyser.power(samples, lead=WINDOW // 2), LOUDEST_POWER)
    decades = np.log10(np.clip(power / max(lasting_peak(power), QUIETEST_LEVEL), 1e-8, 10))
    scaled: np.ndarray = (decades + PEAK_DECADES + 4) / 4
    return scaled


class WhisperEncoder:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._convolutions = [
            _Linear.of(weights[f"{name}.weight"].swapaxes(1, 2).reshape(WIDTH, -1), weights[f"{name}.bias"])
            for name in ("conv1", "conv2")
        ]
        self._positions = weights["embed_positions.weight"]
        self._layers = [_read_layer(weights, index) for index in range(LAYERS)]

    def states(self, mel: np.ndarray, padding: Padding | None = None) -> list[np.ndarray]:
        """The input of the first layer and the output of each, standardized; one row for two of `mel`."""
        first, second = self._convolutions
        rows = second.gelu(_neighbours(first.gelu(_neighbours(mel, 1)), 2))
        rows += self._positions[: len(rows)]
        states = [_standardized(rows)]
        for index, layer in enumerate(self._layers):
            rows += layer.merge(self._attention(index, states[-1], padding))
            rows += layer.contract(layer.expand.gelu(_standardized(rows)))
            states.append(_standardized(rows))
        return states

    def heads(self, index: int, state: np.ndarray) -> np.ndarray:
        """A layer's queries, keys and values, shape (3, heads, frames, head width)."""
        return self._layers[index].attend(state).reshape(-1, 3, HEADS, HEAD_WIDTH).transpose(1, 2, 0, 3)

    def _attention(self, index: int, state: np.ndarray, padding: Padding | None) -> np.ndarray:
        queries, keys, values = self.heads(index, state)
        if padding is not None:
            keys = np.concatenate([keys, padding.keys[index]], axis=1)
            values = np.concatenate([values, padding.values[index]], axis=1)
        result = np.empty((len(state), HEADS, HEAD_WIDTH), np.float32)
        for head in range(HEADS):
            scores = queries[head] @ keys[head].T
            if padding is not None:
                scores[:, len(state) :] += padding.log_counts[index, head]
            totals = _exponentiate(scores, scores.max(axis=1))
            np.divide(scores @ values[head], totals, out=result[:, head])
        return result.reshape(-1, WIDTH)
