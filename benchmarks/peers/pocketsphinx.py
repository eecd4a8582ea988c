"""PocketSphinx from PyPI, with its stock acoustic model."""

import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pynini
from pocketsphinx import Decoder, get_model_path

from recognizer.audio import read_audio
from recognizer.compiler.fst import from_fst, to_fst
from recognizer.compiler.job import Transducer, fst_arcs
from recognizer.grammar import Grammar, read_grammar
from recognizer.graph.acceptor import Acceptor
from recognizer.language import ENGLISH
from recognizer.lexicon import english_lexicon, language_rules, parse_rules, pronounce
from recognizer.ngram import read_arpa
from recognizer.support.files import PathLike, read_text

_STOCK_DICTIONARY = get_model_path("en-us/cmudict-en-us.dict")


class PocketSphinx:
    """Give one of a grammar file, phrases and an ARPA file. `settings` are PocketSphinx's own.

    Words that the dictionary lacks get our pronunciations, so that both recognizers know the same words.
    """

    def __init__(
        self,
        grammar: PathLike | Grammar | None = None,
        *,
        phrases: Iterable[str] | None = None,
        lm: PathLike | None = None,
        dictionary: PathLike = _STOCK_DICTIONARY,
        **settings: Any,
    ) -> None:
        if sum(language is not None for language in (grammar, phrases, lm)) != 1:
            raise ValueError("give exactly one of a grammar, phrases and an lm")
        settings.setdefault("bestpath", lm is not None)  # with a grammar, that pass only adds errors
        with tempfile.TemporaryDirectory() as folder:
            if lm is not None:
                words = list(read_arpa(lm).acceptor().symbols[1:])
                settings["lm"] = str(lm)
            elif grammar is not None:
                acceptor = (grammar if isinstance(grammar, Grammar) else read_grammar(grammar)).acceptor()
                words = list(acceptor.symbols[1:])
                settings["fsg"] = str(minimal := Path(folder, "grammar.fsg"))
                minimal.write_text(_minimal_fsg(acceptor))
            else:
                sentences = [phrase.lower() for phrase in phrases or ()]
                words = sorted({word for sentence in sentences for word in sentence.split()})
                settings["jsgf"] = str(listed := Path(folder, "phrases.gram"))
                listed.write_text(f"#JSGF V1.0;\ngrammar phrases;\npublic <a> = {' | '.join(sentences)};\n")
            (entries := Path(folder, "words.dict")).write_text(_entries(words, dictionary))
            self._decoder = Decoder(dict=str(entries), loglevel="FATAL", **settings)

    def decode(self, audio: PathLike | np.ndarray) -> str:
        """An audio file, or 16 kHz samples (int16, or floats with full scale 1). "" is no result."""
        samples = audio if isinstance(audio, np.ndarray) else read_audio(audio)
        if samples.dtype != np.int16:
            samples = np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16)
        if not len(samples):
            return ""
        self._decoder.start_utt()
        self._decoder.process_raw(samples.tobytes(), full_utt=True)
        self._decoder.end_utt()
        hypothesis = self._decoder.hyp()
        return hypothesis.hypstr if hypothesis else ""


def _minimal_fsg(acceptor: Acceptor) -> str:
    """PocketSphinx does not minimize a JSGF grammar, and then takes 3 s for one barista order."""
    labels = acceptor.labels
    arcs = fst_arcs(acceptor.sources, acceptor.targets, labels, labels, acceptor.costs)
    words = to_fst(Transducer(arcs, acceptor.final_costs)).rmepsilon()
    arcs, final_costs = from_fst(pynini.determinize(words).minimize())
    end = len(final_costs)
    steps = [(a["source"], a["target"], a["cost"], acceptor.symbols[a["ilabel"]]) for a in arcs]
    steps += [(state, end, final_costs[state], "") for state in np.flatnonzero(np.isfinite(final_costs))]
    lines = [f"TRANSITION {a} {b} {min(1, np.exp(-cost)):.9f} {word}" for a, b, cost, word in steps]
    header = ["FSG_BEGIN grammar", f"NUM_STATES {end + 1}", "START_STATE 0", f"FINAL_STATE {end}"]
    return "\n".join([*header, *lines, "FSG_END", ""])


def _entries(words: Iterable[str], dictionary: PathLike) -> str:
    """A dictionary of just `words`, spelled as they are: PocketSphinx tells letter cases apart."""
    known: dict[str, list[str]] = {}
    for line in read_text(dictionary, 1 << 26).splitlines():
        if entry := re.match(r"(\S+?)(?:\(\d+\))?\s+(.+)", line):
            known.setdefault(entry[1].casefold(), []).append(entry[2])
    rules, lines = parse_rules(language_rules(ENGLISH)), []
    for word in words:
        sounds = known.get(word.casefold()) or [
            " ".join(rules.plain_phones(sound.phones))
            for sound in pronounce(word, english_lexicon()).pronunciations
        ]
        for number, sound in enumerate(sounds, 1):
            lines.append(f"{word}{f'({number})' * (number > 1)} {sound.upper()}\n")
    return "".join(lines)
