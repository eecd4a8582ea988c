"""Sentences in other languages as IPA phones, by espeak-ng, in one phone set for all of them."""

import itertools
import json
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from recognizer.support.files import read_text

Sentence = list[tuple[str, ...]]
"""Each word's phones."""

# The nearest IPA phone to each English one, so that a network learns one sound and not two.
ENGLISH_IN_IPA = dict(
    pair.split(":")
    for pair in (  # noqa: SIM905 (shorter than a list)
        "aa:ɑ ae:æ ah:ʌ ao:ɔ ax:ə eh:ɛ ey:e ih:ɪ iy:i ow:o uh:ʊ uw:u b:b ch:tʃ d:d dh:ð dx:ɾ f:f g:ɡ "
        "hh:h jh:dʒ k:k l:l m:m n:n ng:ŋ p:p r:ɹ s:s sh:ʃ t:t th:θ v:v w:w y:j z:z zh:ʒ"
    ).split()
)
# espeak-ng leaves its own names for a few phones of some languages.
_LEFT_OVER = {'u"': "ʉ", "S": "ʃ", "Z": "ʒ", "N": "ŋ", "X": "x", "\u0361": ""}
# An affricate or one letter, and its marks. Diphthongs are two phones.
_PHONE = re.compile(r"([td][szʃʒɕ]|[^\W\dʲʰːˈˌ_])([^\w\s]*[ʲʰ]?)")
_NASAL = "\u0303"
_LEAST_MARKED = 12  # a rarer phone loses its mark


def _phones(espeak_word: str) -> list[tuple[str, str]]:
    """Letters, and the mark that is kept. Length is left to the time warp."""
    for name, phone in _LEFT_OVER.items():
        espeak_word = espeak_word.replace(name, phone)
    decomposed = unicodedata.normalize("NFD", espeak_word).replace("c\u0327", "ç")
    return [
        (letters, next((mark for mark in (_NASAL, "ʲ", "ʰ") if mark in marks), ""))
        for letters, marks in _PHONE.findall(decomposed)
    ]


def pronounced(manifest: Path) -> dict[str, Sentence]:
    """By the recordings' ids. A sentence in which espeak-ng changes language is left out."""
    import espeakng_loader
    from phonemizer.backend import EspeakBackend
    from phonemizer.backend.espeak.wrapper import EspeakWrapper
    from phonemizer.separator import Separator

    EspeakWrapper.set_library(espeakng_loader.get_library_path())
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in map(json.loads, read_text(manifest).splitlines()):
        texts[entry["language"]][entry["id"]] = entry["text"]
    sentences = {}
    for language, own in texts.items():
        backend = EspeakBackend({"fr": "fr-fr"}.get(language, language), language_switch="remove-utterance")
        lines = backend.phonemize(list(own.values()), separator=Separator(phone=" ", word="|"), strip=True)
        for key, line in zip(own, lines, strict=True):
            if words := list(filter(None, map(_phones, line.split("|")))):
                sentences[key] = words
    counts = Counter(phone for words in sentences.values() for word in words for phone in word)

    def spelled(word: list[tuple[str, str]]) -> tuple[str, ...]:
        phones = (letters + mark * (counts[letters, mark] >= _LEAST_MARKED) for letters, mark in word)
        return tuple(phone for phone, _ in itertools.groupby(phones))  # a doubled consonant is a long one

    return {key: list(map(spelled, words)) for key, words in sentences.items()}
