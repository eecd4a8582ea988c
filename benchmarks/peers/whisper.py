"""faster-whisper with Whisper-base, in 8 bits and greedy, as it would be used for a grammar.

The grammar's words are its prompt, and its text is matched to the nearest sentence.
"""

import re
from functools import cache

import numpy as np
import pynini
from faster_whisper import WhisperModel
from num2words import num2words
from rapidfuzz.distance import Levenshtein

from recognizer.compiler.fst import from_fst, to_fst
from recognizer.compiler.job import Transducer, fst_arcs
from recognizer.corpus import normalized_words
from recognizer.grammar import Grammar
from recognizer.support.files import cache_folder

# In words, for a match: for one word, and for more. A substitution counts by its share of differing letters.
_MOST_EDITS = 0.5, 1.0


@cache
def _model() -> WhisperModel:
    folder = cache_folder() / "peers" / "faster-whisper-base"
    if not (folder / "model.bin").exists():
        from ctranslate2.converters import TransformersConverter

        files = ["tokenizer.json", "preprocessor_config.json"]
        TransformersConverter("openai/whisper-base", copy_files=files).convert(str(folder), force=True)
    return WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=1)


class FasterWhisper:
    def __init__(self, grammar: Grammar, reject: bool = True) -> None:
        acceptor = grammar.acceptor()
        arcs = fst_arcs(acceptor.sources, acceptor.targets, acceptor.labels, acceptor.labels)
        final_costs = np.where(np.isfinite(acceptor.final_costs), 0, np.inf).astype(np.float32)
        self._sentences = to_fst(Transducer(arcs, final_costs), "ilabel")
        self._words, self._reject = list(acceptor.symbols[1:]), reject

    def transcript(self, samples: np.ndarray) -> str:
        segments, _ = _model().transcribe(
            samples.astype(np.float32),
            language="en",
            beam_size=1,
            temperature=0.0,
            initial_prompt=", ".join(self._words),
            without_timestamps=True,
            max_new_tokens=60,
        )
        return "".join(segment.text for segment in segments)

    def decode(self, samples: np.ndarray) -> str:
        """Empty if no sentence is near."""
        text = re.sub(r"\d{1,9}", lambda digits: f" {num2words(digits[0])} ", self.transcript(samples))
        heard, labels = normalized_words(text.replace("-", " ")), np.arange(1, len(self._words) + 1)
        arcs = [fst_arcs(at, at, labels, labels, 1.0) for at in range(len(heard) + 1)]
        for at, word in enumerate(heard):
            costs = [Levenshtein.normalized_distance(word, each.lower()) for each in self._words]
            arcs += [fst_arcs(at, at + 1, labels, labels, costs), fst_arcs(at, at + 1, 0, 0, 1.0)]
        final_costs = np.where(np.arange(len(heard) + 1) == len(heard), 0, np.inf).astype(np.float32)
        edits = to_fst(Transducer(np.concatenate(arcs), final_costs))
        path, _ = from_fst(pynini.shortestpath(pynini.compose(edits, self._sentences)).topsort())
        is_near = heard and (not self._reject or path["cost"].sum() < _MOST_EDITS[len(heard) > 1])
        return " ".join(self._words[label - 1] for label in path["olabel"] if label) if is_near else ""
