"""Pronunciations in IPA for a token in any language but English."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from recognizer.language import Language
from recognizer.lexicon.entries import MAX_VARIANTS, Lexicon, Pronunciation, cheapest, joined
from recognizer.lexicon.espeak import BETWEEN_PHONES, in_ipa, voice_for
from recognizer.lexicon.ipa import ipa_labels
from recognizer.lexicon.number_words import LESS_USUAL, LONGEST_QUANTITY, Reading, number_words

# A word may change before a vowel or a consonant, and a letter alone is read as its name.
_NEXT_WORDS, _NEXT_DIGITS = ("", " ami", " ta"), ("", " 1", " 3")
_OTHER_LANGUAGE = re.compile(r"\([\w-]+\)")
_UNMARKED = str.maketrans("", "", "ˈˌː:")
# espeak-ng leaves its own names for a few phones, and writes the third tone as a vowel.
_LEFT_OVER = str.maketrans("ABCDEIJNOQRSTUVXYZ@&", "ɑβçðɛɪʝŋɔɣrʃθʊʌxʏʒəæ")
_THIRD_TONE = re.compile(r"(?<=.)ɜ$")
_NUMBER_AND_SIGN = re.compile(r"([0-9]+)([^\w.,:/-].*)?")
_DECIMAL_MARK = re.compile(r"(?<=\d)[.,](?=\d{1,2}(?!\d))")
_YEARS = range(1100, 2000)
_AS_LETTERS, _LONGEST_ACRONYM = 0.3, 4


class EspeakTokens:
    def __init__(self, lexicon: Lexicon, language: Language, acronyms: bool) -> None:
        self._lexicon, self._language, self._acronyms = lexicon, language, acronyms
        self._voices = [voice_for(code) for code in language.voices or (language.code,)]

    def token(self, token: str) -> list[Pronunciation]:
        """Cheapest first; none if the token has letters that the language lacks."""
        # espeak-ng would read out the name of an emoji.
        token = "".join(sign for sign in token if unicodedata.category(sign) != "So" or sign == "°")
        if listed := self._listed(token):
            return listed
        pieces = [piece for piece in re.split(r"[\s_]+|(?<=[^\W\d])-(?=[^\W\d])", token) if piece]
        if len(pieces) > 1:
            return cheapest(joined(map(self.token, pieces)) + self._whole(token, pieces))
        sounds = self._word(token)
        if self._acronyms and token.isalpha() and token.isupper() and 1 < len(token) <= _LONGEST_ACRONYM:
            names = (self._word(self._language.letter_name.format(letter))[:1] for letter in token)
            sounds += joined(names, _AS_LETTERS) + self._word(self._language.fold(token))
        if _DECIMAL_MARK.search(token):  # with the point of programs, or the comma of most languages
            sounds += self._word(_DECIMAL_MARK.sub(lambda mark: ".,".replace(mark[0], ""), token))
        if found := _NUMBER_AND_SIGN.fullmatch(token):
            sign = [self._word(found[2])[:1]] if found[2] else []
            for words, cost in self._readings(found[1]):
                sounds += joined([*(self._said(word) for word in words.split()), *sign], cost, most=2)
        return cheapest(sounds, MAX_VARIANTS * (2 if found else 1))

    def _whole(self, token: str, pieces: list[str]) -> list[Pronunciation]:
        """Parts may run into each other, as in "vingt-deux", unless the user has said how one sounds."""
        return [] if any(map(self._listed, pieces)) else self._word(token.replace("_", " "))

    def _listed(self, word: str) -> list[Pronunciation]:
        return self._lexicon.get(word) or self._lexicon.get(self._language.fold(word))

    def _said(self, word: str) -> list[Pronunciation]:
        return self._listed(word) or self._word(word)

    def _readings(self, digits: str) -> Iterator[Reading]:
        language = self._language
        if len(digits) <= LONGEST_QUANTITY and (digits == "0" or not digits.startswith("0")):
            for rank, words in enumerate(number_words(int(digits), language)):
                yield words, LESS_USUAL * bool(rank)
            if int(digits) in _YEARS:
                yield from (
                    (year, 0.0) for year in number_words(int(digits), language, "spellout-numbering-year")
                )
        if len(digits) > 2 or digits.startswith("0"):
            yield " ".join(digits), LESS_USUAL * (not digits.startswith("0"))

    def _word(self, word: str) -> list[Pronunciation]:
        found = []
        for voice in self._voices:
            for following, count in _next_words(voice).items():
                spoken = in_ipa(word + following, voice).split()
                text = " ".join(spoken[: len(spoken) - count])
                labels = self._labels(text)
                if not following and _is_described(word, text, len(labels)):
                    return []
                found += [Pronunciation(labels)] * bool(labels)
        return cheapest(found)

    def _labels(self, text: str) -> tuple[str, ...]:
        symbols = re.split(f"[ {BETWEEN_PHONES}]", _OTHER_LANGUAGE.sub("", text).translate(_UNMARKED))
        respelled = (self._language.respellings.get(symbol, symbol) for symbol in symbols)
        phones = " ".join(_THIRD_TONE.sub("", symbol) for symbol in respelled)
        return ipa_labels(phones.translate(_LEFT_OVER), lenient=True)


@cache
def _next_words(voice: bytes) -> dict[str, int]:
    """Each with the number of words that it is read as. Digits serve where Latin letters are foreign."""
    is_latin = not _OTHER_LANGUAGE.search(in_ipa(_NEXT_WORDS[-1], voice))
    return {text: len(in_ipa(text, voice).split()) for text in (_NEXT_WORDS if is_latin else _NEXT_DIGITS)}


def _is_described(word: str, text: str, phone_count: int) -> bool:
    """For a letter of a script that it cannot read, espeak-ng says something like "Chinese letter"."""
    letters = [letter for letter in word if letter.isalpha()]
    foreign = [
        letter for letter in letters if "LATIN" not in unicodedata.name(letter, "") and letter not in "ªº"
    ]
    if not foreign:
        return False
    is_long = phone_count > 5 * len(word) + 6
    return is_long or (len(foreign) == len(letters) and bool(_OTHER_LANGUAGE.search(text)))
