"""What is particular to each language. One without a row here is pronounced by espeak-ng as it is."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from recognizer.support.errors import InputError
from recognizer.support.text import fold

_CODE = re.compile(r"(?i)([a-z]{2,3}|[ix](?=-))([-_][a-z0-9]{1,8})*")


@dataclass(frozen=True)
class Language:
    code: str
    """BCP 47."""
    pronouncer: Literal["espeak-ng", "dictionary"] = "espeak-ng"
    voices: tuple[str, ...] = ()
    """Those of espeak-ng, each an accent. By default it has one for the code."""
    respellings: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Symbols of espeak-ng that other languages use for another sound, and the IPA of their sounds here."""
    rules: str = ""
    """The file of phonological rules in lexicon/."""
    numbers: str = ""
    """The locale of CLDR's number words, if it is not the code."""
    letter_name: str = "{}"
    """How a letter is written so that the pronouncer gives its name."""
    fillers: tuple[str, ...] = ("/ə/", "/ɛ/", "/ə/ /m/")
    """Hesitations, as phones. More of them would hide words."""
    weak_words: frozenset[str] = frozenset()
    """Words that speakers and listeners both pass over."""
    capitals: Mapping[int, int] = field(default_factory=dict, compare=False)
    """Those whose small letters are not the usual ones."""
    compounds: bool = False
    """Whether words such as numbers are written as one, which a grammar may have in parts."""
    blanks: bool = True
    """Whether blanks part its words."""
    is_measured: bool = False
    """Whether docs/results.md has figures for it."""

    @property
    def base(self) -> str:
        return base_of(self.code)

    def fold(self, word: str) -> str:
        return fold(word.translate(self.capitals))


ENGLISH = Language(
    "en",
    "dictionary",
    rules="english.rules",
    letter_name="{}.",
    fillers=("ah", "ah m", "er"),
    weak_words=frozenset({"a", "an", "the", "of", "and", "i"}),
    is_measured=True,
)
_DOTLESS_I = str.maketrans("Iİ", "ıi")
_ROWS = (
    ENGLISH,
    Language(
        "de",
        respellings={"ɜ": "ɐ", "ɑ": "a", "ɾ": "ʁ", "r": "ʁ", "ɔø": "ɔɪ"},
        rules="german.rules",
        fillers=("/ɛ/", "/ɛ/ /m/", "/ə/"),
        compounds=True,
        is_measured=True,
    ),
    Language("es", rules="spanish.rules", fillers=("/e/", "/e/ /m/"), is_measured=True),
    Language("fr", rules="french.rules", fillers=("/ø/", "/œ/", "/œ/ /m/"), is_measured=True),
    Language(
        "it",
        respellings={"ɪ": "i", "ʊ": "u"},
        fillers=("/e/", "/ɛ/", "/ɛ/ /m/"),
        compounds=True,
        is_measured=True,
    ),
    Language("nl", respellings={"ɵ": "ʏ", "ʌʊ": "ɑʊ"}, rules="dutch.rules", compounds=True, is_measured=True),
    Language("pl", respellings={"ɲʲ": "ɲ"}, rules="polish.rules", fillers=("/ɨ/", "/ɛ/"), is_measured=True),
    Language(
        "pt",
        voices=("pt-br", "pt-pt"),
        respellings={"y": "i", "æ": "ɐ", "ɹ": "ɾ"},
        rules="portuguese.rules",
        fillers=("/ɛ/", "/ɐ/", "/ɐ/ /m/"),
        is_measured=True,
    ),
    Language("ar", respellings={"ʕ": "ɑ"}),
    Language("az", capitals=_DOTLESS_I),
    Language("cy", respellings={"ø": "ə"}),
    Language("et", respellings={"ɵ": "ɤ"}),
    Language("hi", respellings={"c": "tʃ", "cʰ": "tʃʰ", "ɟ": "dʒ", "ɟʰ": "dʒʰ", "r.": "ɽ"}),
    Language("ky", respellings={"oe": "ø"}),
    Language("mt", respellings={"iu": "i"}),
    Language("nb", numbers="no", compounds=True),
    Language("ru", respellings={"y": "ɨ", "ɭ": "ɫ", "ɭʲ": "lʲ", "ʌ": "ɐ", "ɑ": "a", "tʃʲ": "tɕ", "ʑ": "zʲ"}),
    Language("sv", respellings={"sx": "x"}, compounds=True),
    Language("ta", respellings={"ʉ": "ɯ"}),
    Language("tr", capitals=_DOTLESS_I),
    Language("ja", compounds=True, blanks=False),
    Language("th", compounds=True, blanks=False),
    Language("zh", compounds=True, blanks=False),
    Language("zh-HK", voices=("yue",), numbers="yue", compounds=True, blanks=False),
)
LANGUAGES = {row.code: row for row in _ROWS}


def base_of(code: str) -> str:
    """Without its script and region."""
    return re.split("[-_]", code.strip().lower())[0]


def closest_code(wanted: str, codes: Iterable[str]) -> str | None:
    """That of the same region if there is one, or else of the same language."""
    exact = wanted.lower().replace("_", "-")
    suited = (code for code in codes if base_of(code) == base_of(wanted))
    return min(suited, key=lambda code: (code.lower() != exact, len(code)), default=None)


def is_language_code(written: str) -> bool:
    return bool(_CODE.fullmatch(written.strip()))


def language_code(written: str) -> str:
    """As BCP 47 writes it: pt_br is pt-BR."""
    if not is_language_code(written):
        raise InputError(f"{written[:40]!r} is not a language code such as de or pt-BR")
    base, *rest = re.split("[-_]", written.strip().lower())
    return "-".join([base, *({2: part.upper(), 4: part.title()}.get(len(part), part) for part in rest)])


def row_for(code: str) -> Language:
    """That of its region or of its language; or else one with nothing particular."""
    return LANGUAGES.get(code) or LANGUAGES.get(base_of(code)) or Language(code)


def language_of(written: str) -> Language:
    code = language_code(written)
    return replace(row_for(code), code=code)
