"""Whisper's encoder, run by onnxruntime on input of any length up to 30 s."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from recognizer.frontend.level import LOUDEST_POWER, QUIETEST_LEVEL, lasting_peak
from recognizer.frontend.mel import WINDOW
from recognizer.frontend.whisper.sessions import open_graph
from recognizer.frontend.whisper.weights import HEAD_WIDTH, Whisper

LEAD = WINDOW // 2  # Whisper centres its first frame on the first sample
PEAK_DECADES = 1.0  # log10 of the loudest mel band in speech recorded at a usual level


class Padding(NamedTuple):
    """Stands in for the silence that fills Whisper's input to 30 s: a few keys and values for each head.

    Keys and values have shape (layers, heads, count, head width). `log_counts` (layers, heads, count)
    says how many silent frames each one stands for.
    """

    keys: np.ndarray
    values: np.ndarray
    log_counts: np.ndarray


def log_mel(power: np.ndarray) -> np.ndarray:
    """Mel power to Whisper's input, as if the audio were scaled to a usual level."""
    power = np.minimum(power, LOUDEST_POWER)
    decades = np.log10(np.clip(power / max(lasting_peak(power), QUIETEST_LEVEL), 1e-8, 10))
    scaled: np.ndarray = (decades + PEAK_DECADES + 4) / 4
    return scaled


class Encoder:
    def __init__(self, whisper: Whisper) -> None:
        self._session = open_graph(whisper, "encoder")
        self.layers = sum(output.name.startswith("state") for output in self._session.get_outputs())
        nothing = np.zeros((self.layers, whisper.heads, 0, HEAD_WIDTH), np.float32)
        self._no_padding = Padding(nothing, nothing, nothing[..., 0])

    def states(
        self, mel: np.ndarray, layers: Sequence[int], padding: Padding | None = None
    ) -> list[np.ndarray]:
        """The outputs of these layers, counted from 1, standardized; one row for two of `mel`."""
        return self._run([f"state{layer}" for layer in layers], mel, padding or self._no_padding)

    def keys_and_values(self, mel: np.ndarray) -> np.ndarray:
        """Shape (2, layers, heads, rows, head width)."""
        names = [f"{kind}{layer}" for kind in ("keys", "values") for layer in range(self.layers)]
        return np.stack(np.split(np.stack(self._run(names, mel, self._no_padding)), 2))

    def _run(self, outputs: list[str], mel: np.ndarray, padding: Padding) -> list[np.ndarray]:
        inputs = {"mel": np.ascontiguousarray(mel.T[None], np.float32)}
        log_counts = np.pad(padding.log_counts, ((0, 0), (0, 0), ((len(mel) + 1) // 2, 0)))
        for layer in range(self.layers):
            inputs[f"more_keys{layer}"] = padding.keys[layer]
            inputs[f"more_values{layer}"] = padding.values[layer]
            inputs[f"log_counts{layer}"] = log_counts[layer, :, None]
        return list(self._session.run(outputs, inputs))


@cache
def load_encoder(whisper: Whisper) -> Encoder:
    return Encoder(whisper)
