"""IPA text as phones, and the nearest phone by articulatory features to one that has no templates."""

import itertools
import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache

from recognizer.support.errors import InputError

# Each row is a manner, and each column a place from the lips to the glottis. A pair is voiceless, voiced.
_CONSONANTS = """
    p,b  -    -    t,d    -      ʈ,ɖ    c,ɟ    k,ɡ  q,ɢ  ʡ    ʔ
    -    -    -    ts,dz  tʃ,dʒ  ʈʂ,ɖʐ  tɕ,dʑ  -    -    -    -
    ɸ,β  f,v  θ,ð  s,z    ʃ,ʒ    ʂ,ʐ    ç,ʝ    x,ɣ  χ,ʁ  ħ,ʕ  h,ɦ
    -    ,ʋ   -    ,ɹ     -      ,ɻ     ,j     ,ɰ   -    -    -
    -    -    -    ɬ,l    -      ,ɭ     ,ʎ     ,ɫ   -    -    -
    ,ʙ   -    -    ,r     -      ,ɽ     -      -    ,ʀ   -    -
    ,m   ,ɱ   -    ,n     -      ,ɳ     ,ɲ     ,ŋ   ,ɴ   -    -
"""
# Each row is a height, from close to open. The columns are front, central and back; unrounded, rounded.
_VOWELS = """
    i,y  ɨ,ʉ  ɯ,u
    ɪ,ʏ  ᵻ,ᵿ  ,ʊ
    e,ø  ɘ,ɵ  ɤ,o
    -    ə    -
    ɛ,œ  ɜ,ɞ  ʌ,ɔ
    æ    ɐ    -
    ,ɶ   a    ɑ,ɒ
"""
# Sounds that the charts have no cell for, each with one that it is next to.
_BESIDE = dict(zip("ɕʑɾwɥʍɧɮɺɓɗʄɠɚɝʜʢʘǀǃǁǂ", "ʃʒrʋjfxllbdɟɡəɜħʕptttc", strict=True))
# Of each row of consonants: how open it is, and whether it is lateral, trilled or nasal.
_MANNERS = ((0, 0, 0, 0), (1, 0, 0, 0), (2, 0, 0, 0), (4, 0, 0, 0), (4, 2, 0, 0), (4, 0, 1, 0), (3, 0, 0, 4))
_PLACES = (
    0,
    0.5,
    1.6,
    2.0,
    2.7,
    2.9,
    3.7,
    4.6,
    5.2,
    5.9,
    6.5,
)  # those of the tongue's tip lie close together
_SPELLINGS = str.maketrans(
    {
        "g": "ɡ",
        "ε": "ɛ",
        "ʦ": "ts",
        "ʣ": "dz",
        "ʧ": "tʃ",
        "ʤ": "dʒ",
        "ʨ": "tɕ",
        "ʥ": "dʑ",
        "\u0361": "",
        "\u035c": "",
    }
)
_NASAL = "\u0303"
_KEPT_MARKS = (_NASAL, "ʲ", "ʰ")
# An affricate or one letter, and what follows up to the next one. A diphthong is two phones.
_PHONE = re.compile(
    r"(t[sʃɕ]|d[zʒʑ]|ʈʂ|ɖʐ|[^\W\d_\u02b0-\u02ff\u1d2c-\u1d6a\u1d9b-\u1dbfⁿ])((?:(?![\w\s]).|[ʲʰʷˠˤː])*)"
)
_ENGLISH = (
    "aa:ɑ ae:æ ah:ʌ ao:ɔ ax:ə eh:ɛ er:ɜ ey:e ih:ɪ iy:i ow:o uh:ʊ uw:u b:b ch:tʃ d:d dh:ð dx:ɾ f:f g:ɡ hh:h "
    "jh:dʒ k:k l:l m:m n:n ng:ŋ p:p r:ɹ s:s sh:ʃ t:t th:θ v:v w:w y:j z:z zh:ʒ"
)
ENGLISH_IN_IPA = dict(pair.split(":") for pair in _ENGLISH.split())
_ENGLISH_FOR = {phone: label for label, phone in ENGLISH_IN_IPA.items()} | {
    **{
        "a ɪ": "ay",
        "a ʊ": "aw",
        "ɔ ɪ": "oy",
        "e ɪ": "ey",
        "o ʊ": "ow",
        "ə ʊ": "ow",
        "ɜ ɹ": "er",
        "ɜ r": "er",
    },
    **{"e": "eh", "a": "aa", "ɒ": "aa", "ɐ": "ah", "ɚ": "er", "ɝ": "er", "r": "r", "ɾ": "t", "ɫ": "l"},
}
_ENGLISH_PART = re.compile("|".join(part + r"(?!\S)" for part in _ENGLISH_FOR if " " in part) + r"|\S+")


def label_of(phone: str) -> str:
    """Among a model's phones, slashes set an IPA one apart from the English one of the same name."""
    return f"/{phone}/"


def is_ipa(label: str) -> bool:
    return len(label) > 2 and label[0] == label[-1] == "/"


def shown(label: str) -> str:
    return label[1:-1] if is_ipa(label) else label


def ipa_labels(text: str, lenient: bool = False) -> tuple[str, ...]:
    """Stress, tone, length and glottal stops are left out. Marks of nasals, palatals and aspirates are kept.

    A letter that the IPA lacks is an error, unless `lenient`.
    """
    letters = unicodedata.normalize("NFD", text).replace("c\u0327", "ç").translate(_SPELLINGS)
    phones = []
    for letter, marks in _PHONE.findall(letters):
        if letter not in _features() and not lenient:
            raise InputError(f"{letter!r} is not a letter of the IPA")
        if letter in _features() and letter != "ʔ":
            phones.append(letter + next((mark for mark in _KEPT_MARKS if mark in marks), ""))
    return tuple(label_of(phone) for phone, _ in itertools.groupby(phones))  # a doubled sound is a long one


def as_english(labels: Sequence[str]) -> tuple[str, ...] | None:
    """IPA labels as the English phones that a dictionary means by them; None if one has none."""
    found = [_ENGLISH_FOR.get(part) for part in _ENGLISH_PART.findall(" ".join(map(shown, labels)))]
    return None if None in found else tuple(filter(None, found))


def nearest_label(label: str, labels: Collection[str]) -> str:
    """Of a model's IPA phones, or of its English ones if it has none; `label` itself if it has neither."""
    phones = {each: shown(each) for each in labels if is_ipa(each)} or {
        each: ENGLISH_IN_IPA[each] for each in labels if each in ENGLISH_IN_IPA
    }
    return min(sorted(phones), key=lambda each: _distance(shown(label), phones[each]), default=label)


def _distance(first: str, second: str) -> float:
    bare = [phone.rstrip("".join(_KEPT_MARKS)) for phone in (first, second)]
    apart = sum(abs(a - b) for a, b in zip(*(_features()[letter] for letter in bare), strict=True))
    nasality = 2.5 * ((_NASAL in first) != (_NASAL in second))
    return (
        apart
        + nasality
        + 0.1 * (bare[0] != bare[1])
        + 0.1 * (first[len(bare[0]) :] != second[len(bare[1]) :])
    )


@cache
def _features() -> dict[str, tuple[float, ...]]:
    """Scaled so that a step of 1 is about as easy to hear in each."""
    features: dict[str, tuple[float, ...]] = {}
    for is_vowel, chart in enumerate((_CONSONANTS, _VOWELS)):
        for row, line in enumerate(chart.strip().splitlines()):
            for column, cell in enumerate(line.split()):
                for second, letter in enumerate(cell.split(",")):
                    if is_vowel:
                        features[letter] = (20, 0.7 * row, column, 0.9 * second, 0, 0, 0)
                    else:
                        features[letter] = (0, _PLACES[column], 1.5 * second, *_MANNERS[row])
    del features["-"], features[""]
    return features | {letter: features[other] for letter, other in _BESIDE.items()}
