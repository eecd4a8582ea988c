"""Pronunciations for an English token, made from its parts: words, letters, numbers, units and signs."""

import re
import unicodedata

from recognizer.language import ENGLISH
from recognizer.lexicon.english import english_lexicon
from recognizer.lexicon.english_numbers import NUMBER, number_readings
from recognizer.lexicon.entries import MAX_VARIANTS, Lexicon, Pronunciation, cheapest, joined
from recognizer.lexicon.number_words import Reading
from recognizer.support.text import fold
from recognizer.support.units import UNITS

_UNLIKELY = 1.0
_AS_LETTERS = 0.3
_LONGEST_ACRONYM = 4
_ACRONYM = re.compile(r"(?<![A-Za-z])[A-Z]{2,4}(?:'?s)?(?![A-Za-z])")
_SYMBOLS = {
    "&": ["and"],
    "+": ["plus"],
    "%": ["percent"],
    "@": ["at"],
    "=": ["equals"],
    "°": ["degrees", "degree"],
    "×": ["times", "by"],
    "#": ["number", "hash", "pound", "sharp"],
    "*": ["star"],
    "~": ["tilde"],
    "$": ["dollars", "dollar"],
    "€": ["euros", "euro"],
    "£": ["pounds", "pound"],
}
_SEPARATORS = {".": "dot", "/": "slash"}
_UNIT = "|".join(sorted(UNITS, key=len, reverse=True))
_PART = re.compile(
    rf"(?P<currency>[$€£])?(?P<sign>^-)?(?P<number>{NUMBER})"
    rf"|(?P<unit>(?:(?<=\d)|(?=°))(?:{_UNIT}))(?![a-z])"
    r"|(?P<initials>(?<![a-z])(?:[a-z]\.)+(?:[a-z](?![a-z]))?(?:'s)?)(?![a-z])"
    r"|(?P<word>[a-z]+(?:'[a-z]+)*)"
    rf"|(?P<symbol>[{re.escape(''.join(_SYMBOLS))}])"
    r"|(?P<separator>(?<=[a-z0-9])[./](?=[a-z0-9]))",
    re.ASCII,
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
# What Unicode does not decompose into a plain letter and an accent.
_PLAIN = str.maketrans(
    dict(zip("øłđðıħ‘ʼʻ´`−⁄", "olddih'''''-/", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)


def _without_accents(token: str) -> str:
    if token.isascii():
        return token.lower()
    spaced = re.sub("[¼½¾⅓⅔]", r" \g<0>", re.sub("[™®©]", "", fold(token).translate(_PLAIN)))
    letters = unicodedata.normalize("NFKD", spaced).lower().translate(_PLAIN)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _possessive(stem: Pronunciation) -> Pronunciation:
    if stem.phones[-1] in ("s", "z", "sh", "zh", "ch", "jh"):
        return Pronunciation((*stem.phones, "ih", "z"), stem.cost)
    voiceless = stem.phones[-1] in ("p", "t", "k", "f", "th", "pd", "td", "kd", "nt", "tq", "tf")
    return Pronunciation((*stem.phones, "s" if voiceless else "z"), stem.cost)


class EnglishTokens:
    def __init__(self, lexicon: Lexicon, capitals: str) -> None:
        """The acronyms in the text `capitals` may be spelled."""
        self._lexicon, self._acronyms = lexicon, {each.lower(): each for each in _ACRONYM.findall(capitals)}
        self.guessed = False

    def token(self, token: str) -> list[Pronunciation]:
        """Cheapest first; none if the token has letters of another script."""
        bare = token.strip("\"!?,;:()[]“”'‘’")
        for form in (bare, bare.rstrip("."), _without_accents(bare)):
            if listed := self._listed(form):
                return cheapest(listed + self._letters(form.lower()))
        # A part may be in the user's lexicon whatever its script.
        pieces = [piece for piece in re.split(r"[\s_]+|(?<=[^\W\d])-(?=[^\W\d])", bare) if piece]
        if len(pieces) > 1:
            return joined(map(self.token, pieces))
        text = _without_accents(_CAMEL_HUMP.sub(" ", bare))
        if any(letter.isalnum() and not letter.isascii() for letter in text):
            return []
        parts = list(_PART.finditer(text))
        # Each reading of a number may go with each of its unit's.
        return joined(
            map(self._part, parts), most=MAX_VARIANTS * (3 if any(part["unit"] for part in parts) else 1)
        )

    def acronym(self, token: str) -> list[Pronunciation]:
        return self._letters(token.lower()) if _ACRONYM.fullmatch(token) else []

    def _letters(self, word: str) -> list[Pronunciation]:
        """An acronym's, in the plural too."""
        if word not in self._acronyms:
            return []
        if self._acronyms[word].endswith("s"):
            return [_possessive(self._spelled(word[:-1].rstrip("'"), _AS_LETTERS)[0])]
        return self._spelled(word, _AS_LETTERS)[:1]

    def _part(self, part: re.Match[str]) -> list[Pronunciation]:
        if part["word"] or part["unit"]:
            return self._unit(part["unit"]) if part["unit"] else self._word(part["word"])
        if part["initials"]:
            letters = self._spelled(part["initials"].removesuffix("'s"))
            return list(map(_possessive, letters)) if part["initials"].endswith("'s") else letters
        if part["separator"]:
            return self._read([("", 0.0), (_SEPARATORS[part["separator"]], 0.0)])
        if part["symbol"]:
            return self._read([(name, 0.0) for name in _SYMBOLS[part["symbol"]]])
        sign = self._read([("minus", 0.0), ("negative", _UNLIKELY)] if part["sign"] else [("", 0.0)])
        units = [*_SYMBOLS[part["currency"]], ""] if part["currency"] else [""]
        number = self._read(number_readings(part["number"]))
        return joined([sign, number, self._read([(unit, 0.0 if unit else _UNLIKELY) for unit in units])])

    def _read(self, readings: list[Reading]) -> list[Pronunciation]:
        """Each reading gets its share of the variants."""
        different = dict(readings)
        share = max(1, MAX_VARIANTS // len(different))
        sounds = (joined(map(self._word, words.split()), cost)[:share] for words, cost in different.items())
        return cheapest(sound for some in sounds for sound in some)

    def _word(self, word: str) -> list[Pronunciation]:
        if listed := self._listed(word):
            return listed + self._letters(word)
        if word in self._acronyms and self._acronyms[word].endswith("s"):
            return list(map(_possessive, self._word(word[:-1].rstrip("'")))) + self._letters(word)
        if word.endswith("'s"):
            return list(map(_possessive, self._word(word[:-2])))
        self.guessed = True
        if not re.search("[aeiouy]", word):
            return self._spelled(word)

        from recognizer.lexicon.g2p import english_guesser

        guesses = english_guesser().guess(word)
        if len(word) <= _LONGEST_ACRONYM or not guesses:
            guesses += self._spelled(word, _UNLIKELY)[:1]
        return self._letters(word) + guesses

    def _unit(self, symbol: str) -> list[Pronunciation]:
        """In full, or as its letters, as in "5G" and "room 12A"."""
        names = (self._read([(name, 0.0)])[0] for name in UNITS[symbol])
        letters = self._spelled(symbol.lstrip("°"), _AS_LETTERS)[0]
        return [*names, letters]

    def _spelled(self, word: str, cost: float = 0.0) -> list[Pronunciation]:
        return joined(map(self._listed, map(ENGLISH.letter_name.format, filter(str.isalpha, word))), cost)

    def _listed(self, word: str) -> list[Pronunciation]:
        """Later variants cost a little more, so that a long token keeps its parts' first ones."""
        sounds = self._lexicon.get(word) or english_lexicon().get(word)
        return [Pronunciation(phones, cost + 0.1 * rank) for rank, (phones, cost) in enumerate(sounds)]
