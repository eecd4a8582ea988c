"""From text as people type it to the words that they would say."""

import re
import unicodedata

from recognizer.support.text import fold

_BREAKS = re.compile(r"""[\s;!?"()\[\]{}<>|“”„«»¿¡…–—、。，！？]+|(?<!\d)[,:]|[,:](?!\d)|\.{2,}|-{2,}""")
_QUOTED = re.compile(r"(?<!\S)['‘]([^'‘’]+)['’](?!\w)")
_INITIALS = re.compile(r"(?:[^\W\d]\.){2,}")
_ABBREVIATIONS = frozenset({"dr.", "jr.", "mr.", "mrs.", "ms.", "mt.", "sr.", "st.", "vs."})
_SPOKEN_SIGNS = frozenset("&+@%=#$€£°")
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


def _trim(token: str, following: str) -> str:
    is_negative_number = token[0] == "-" and token[1:2].isdigit()
    token = token.rstrip(_DECORATION) if is_negative_number else token.strip(_DECORATION)
    folded = fold(token)
    is_number_sign = folded == "no." and following[:1].isdigit()
    if is_number_sign or folded in _ABBREVIATIONS or _INITIALS.fullmatch(token):
        return token
    return token.rstrip(".")
