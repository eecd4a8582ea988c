"""From text as people type it to the words that they would say."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from recognizer.language import Language
from recognizer.support.text import fold

_BREAKS = re.compile(r"""[\s;!?"()\[\]{}<>|“”„«»¿¡…–—、。，！？]+|(?<!\d)[,:]|[,:](?!\d)|\.{2,}|-{2,}""")
_QUOTED = re.compile(r"(?<!\S)['‘]([^'‘’]+)['’](?!\w)")
_INITIALS = re.compile(r"(?:[^\W\d]\.){2,}")
_ABBREVIATIONS = frozenset({"dr.", "jr.", "mr.", "mrs.", "ms.", "mt.", "sr.", "st.", "vs."})
_SPOKEN_SIGNS = frozenset("&+@%=#$€£°")
_LONGEST_COMPOUND = 120
_DECORATION = "*_~-/\\•·‘"


def spoken_words(text: str) -> tuple[str, ...]:
    """Split `text` and drop its sentence punctuation. `21`, `R2-D2`, `Kid's` and `a.m.` stay whole."""
    text = unicodedata.normalize("NFC", text)
    tokens = text.split()
    if all(map(str.isalnum, tokens)):
        return tuple(tokens)
    tokens = _BREAKS.sub(" ", _QUOTED.sub(r"\1", text)).split()
    words = (_trim(token, following) for token, following in zip(tokens, [*tokens[1:], ""], strict=False))
    return tuple(word for word in words if word in _SPOKEN_SIGNS or any(map(str.isalnum, word)))


def respelled(words: Sequence[str], spellings: Mapping[str, str], language: Language) -> list[str]:
    """Typed `words` as a grammar has them. `spellings` are its words, under the language's folded forms."""
    return [
        spellings.get(part, part)
        for word in map(language.fold, words)
        for part in (_parts(word, spellings) if language.compounds else [word])
    ]


def _parts(word: str, known: Mapping[str, str]) -> list[str]:
    """The fewest known words that make a compound. Two may share a letter, as cento and otto in centotto."""
    ways: dict[int, list[str]] = {0: []}
    for end in range(1, min(len(word), _LONGEST_COMPOUND) + 1):
        found = [
            [*before, word[start:end]]
            for length, before in ways.items()
            for start in (length, max(length - 1, 0))
            if word[start:end] in known
        ]
        if found:
            ways[end] = min(found, key=len)
    return ways.get(len(word), [word])


def _trim(token: str, following: str) -> str:
    is_negative_number = token[0] == "-" and token[1:2].isdigit()
    token = token.rstrip(_DECORATION) if is_negative_number else token.strip(_DECORATION)
    folded = fold(token)
    is_number_sign = folded == "no." and following[:1].isdigit()
    if is_number_sign or folded in _ABBREVIATIONS or _INITIALS.fullmatch(token):
        return token
    return token.rstrip(".")
