"""Words taught by voice, as the model stores them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recognizer.model.templates import Template
from recognizer.support.archive import Arrays
from recognizer.support.text import fold


@dataclass(frozen=True)
class EnrolledWord:
    text: str
    """A word or a phrase, as the user typed it."""
    takes: tuple[np.ndarray, ...]
    """16 kHz int16 audio, kept so that the word outlives a change of front end."""
    variants: tuple[tuple[Template, ...], ...]
    """Ways to say it. Each is a chain of templates, and each template becomes a unit."""

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(fold(self.text).split())


def pack_enrolled(words: Sequence[EnrolledWord]) -> tuple[list[dict[str, Any]], Arrays]:
    if not words:
        return [], {}
    header = [
        {
            "text": word.text,
            "takes": [len(take) for take in word.takes],
            "variants": [
                [(len(piece.frames), float(piece.radius)) for piece in chain] for chain in word.variants
            ],
        }
        for word in words
    ]
    pieces = [piece for word in words for chain in word.variants for piece in chain]
    return header, {
        "audio": np.concatenate([take for word in words for take in word.takes], dtype=np.int16),
        "frames": np.concatenate([piece.frames for piece in pieces], dtype=np.float32),
        "biases": np.concatenate([np.broadcast_to(p.bias, len(p.frames)) for p in pieces], dtype=np.float32),
    }


def unpack_enrolled(header: list[dict[str, Any]], arrays: Arrays) -> tuple[EnrolledWord, ...]:
    taken = dict.fromkeys(arrays, 0)

    def following(name: str, count: int) -> np.ndarray:
        taken[name] += count
        return arrays[name][taken[name] - count : taken[name]]

    return tuple(
        EnrolledWord(
            word["text"],
            tuple(following("audio", length) for length in word["takes"]),
            tuple(
                tuple(Template(following("frames", n), radius, following("biases", n)) for n, radius in chain)
                for chain in word["variants"]
            ),
        )
        for word in header
    )
