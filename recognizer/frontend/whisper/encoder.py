"""Whisper's encoder, run by onnxruntime on input of any length up to 30 s."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recognizer.frontend.level import LOUDEST_POWER, QUIETEST_LEVEL, lasting_peak
from recognizer.frontend.mel import WINDOW
from recognizer.frontend.whisper.weights import Whisper, read_weights, weights_path
from recognizer.support.cache import Entry, cached, source_digest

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


def open_session(graph: bytes) -> Any:
    # onnxruntime reports to Microsoft, and stores an identifier, unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows, and for a program that imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # more only spin on products this small; --jobs uses more cores
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Encoder:
    def __init__(self, whisper: Whisper) -> None:
        path = weights_path(whisper)

        def build() -> Entry:
            from recognizer.frontend.whisper.graphs import HEAD_WIDTH, encoder_graph

            weights = read_weights(path, "encoder")
            heads = len(weights["conv1.bias"]) // HEAD_WIDTH
            return {"heads": (heads, HEAD_WIDTH)}, {"graph": np.frombuffer(encoder_graph(weights), np.uint8)}

        key = source_digest([Path(__file__), Path(__file__).with_name("graphs.py")]) + whisper.sha256.encode()
        header, arrays = cached("whisper", key, build)
        self._session = open_session(arrays["graph"].tobytes())
        self.layers = sum(output.name.startswith("state") for output in self._session.get_outputs())
        heads, head_width = header["heads"]
        nothing = np.zeros((self.layers, heads, 0, head_width), np.float32)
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
            inputs[f"padding_keys{layer}"] = padding.keys[layer]
            inputs[f"padding_values{layer}"] = padding.values[layer]
            inputs[f"log_counts{layer}"] = log_counts[layer, :, None]
        return list(self._session.run(outputs, inputs))


@cache
def load_encoder(whisper: Whisper) -> Encoder:
    return Encoder(whisper)
