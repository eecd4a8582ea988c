"""The one rule by which transcripts are made comparable."""

import re
import unicodedata

_MAYBE_PUNCTUATION = re.compile(r"[^\w\s]")
_NOISE_MARK = re.compile(r"(?<!\S)(?:<[^<>\s]+>|\[[^\[\]\s]+\])(?![^\s.,;:!?])")
_STARTS_A_NUMBER = re.compile(r"(?<![-.])-\.?\d|(?<!\.)\.\d")  # -5 is not 5, nor is .5
_SPOKEN = frozenset("#%&@*/")  # punctuation to Unicode, words to a speaker
_INVISIBLE = frozenset("\u00ad\u200b\u200e\u200f\u2060\ufeff")
_PLAIN_FORMS = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "‐": "-", "−": "-"} | dict.fromkeys(_INVISIBLE, "")
)


def normalized_form(text: str) -> str:
    """One letter case and one Unicode form (NFKC)."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def without_noise_marks(text: str) -> str:
    """Transcribers' marks, such as <unk> and [noise], are no words."""
    return _NOISE_MARK.sub(" ", text) if "<" in text or "[" in text else text


def normalized_words(text: str) -> list[str]:
    """Folded words without punctuation, except what holds a word together: it's, age-old, a.m, 3,000, -5."""
    text = normalized_form(text)
    if not text.isascii():
        text = text.translate(_PLAIN_FORMS)
    elif text.replace(" ", "").isalnum():
        return text.split()
    return _MAYBE_PUNCTUATION.sub(_kept_or_blank, text).split()


def _kept_or_blank(match: re.Match[str]) -> str:
    mark = match[0]
    if mark in _SPOKEN or not unicodedata.category(mark).startswith(("P", "Cc")):
        return mark
    position = match.start()
    before, after = match.string[position - 1 : position], match.string[position + 1 : position + 2]
    if not _is_word_part(before) and _STARTS_A_NUMBER.match(match.string, position):
        return mark
    joins_letters = mark in "'-." and _is_word_part(before) and _is_word_part(after)
    return mark if joins_letters or (mark in ",:" and before.isdigit() and after.isdigit()) else " "


def _is_word_part(character: str) -> bool:
    return bool(character) and unicodedata.category(character)[0] in "LMN"
