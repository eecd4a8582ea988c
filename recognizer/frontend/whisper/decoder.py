"""Whisper's decoder, run by onnxruntime on the encoder's states."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from recognizer.frontend.whisper.encoder import Padding
from recognizer.frontend.whisper.sessions import open_graph
from recognizer.frontend.whisper.weights import HEAD_WIDTH, Whisper, weights_path

MOST_TOKENS = 448


class TextDecoder:
    def __init__(self, whisper: Whisper) -> None:
        from safetensors import safe_open

        self._memory, self._session = open_graph(whisper, "memory"), open_graph(whisper, "decoder")
        self.layers, self.heads = len(self._memory.get_outputs()) // 2, whisper.heads
        # Only a few rows of this table are ever needed, so it stays in the file.
        self._file = safe_open(weights_path(whisper), "numpy")
        self._tokens = self._file.get_slice("model.decoder.embed_tokens.weight")
        self._positions = self._file.get_tensor("model.decoder.embed_positions.weight")

    def keys_and_values(self, states: np.ndarray) -> np.ndarray:
        """Of the encoder's last states, standardized. Shape (2, layers, heads, rows, head width)."""
        parts = self._memory.run(None, {"states": np.ascontiguousarray(states, np.float32)})
        return np.stack(parts).reshape(2, self.layers, *parts[0].shape)

    def run(
        self, tokens: Sequence[int], first: int, past: np.ndarray, speech: dict[str, np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The logits after ``tokens[first:]``, and the keys and values of `past` with those of `tokens`."""
        count, before = len(tokens), past.shape[3]
        hidden = np.triu(np.full((count, count), -np.inf, np.float32), 1)
        mask = np.concatenate([hidden, np.zeros((count, before), np.float32)], axis=1)[None]
        embedded = np.concatenate([self._tokens[token : token + 1] for token in tokens])
        inputs = {"embedded": embedded + self._positions[before:][:count], "first": np.array([first], "f")}
        for layer in range(self.layers):
            inputs[f"more_keys{layer}"], inputs[f"more_values{layer}"] = np.ascontiguousarray(past[:, layer])
            inputs[f"log_counts{layer}"] = mask
        logits, *own = self._session.run(None, inputs | speech)
        return logits, np.concatenate([past, np.stack(own).reshape(*past.shape[:3], count, -1)], axis=3)


class Decoding:
    """The decoder on one stretch of speech. It keeps what it computed for the tokens that it last saw."""

    def __init__(self, decoder: TextDecoder, states: np.ndarray, silence: Padding) -> None:
        self._decoder, self._tokens = decoder, list[int]()
        self._past = np.zeros((2, decoder.layers, decoder.heads, 0, HEAD_WIDTH), np.float32)
        keys, values = np.concatenate([decoder.keys_and_values(states), np.stack(silence[:2])], axis=3)
        log_counts = np.pad(silence.log_counts, ((0, 0), (0, 0), (len(states), 0)))[:, :, None]
        self._speech = {
            f"speech_{name}{layer}": array[layer]
            for name, array in (("keys", keys), ("values", values), ("log_counts", log_counts))
            for layer in range(decoder.layers)
        }

    def logits(self, tokens: Sequence[int], first: int) -> np.ndarray:
        """A row for the token that follows each of ``tokens[first:]``."""
        same = [ours == theirs for ours, theirs in zip(self._tokens, tokens[:first], strict=False)]
        known = [*same, False].index(False)
        logits, self._past = self._decoder.run(
            tokens[known:], first - known, self._past[:, :, :, :known], self._speech
        )
        self._tokens = list(tokens)
        return logits


@cache
def load_decoder(whisper: Whisper) -> TextDecoder:
    return TextDecoder(whisper)
