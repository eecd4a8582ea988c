"""Build lexicon/british.dict from the British dictionary in the `misaki` package: python -m recipes.british

Only its data is read, so `pip install --no-deps misaki` is enough.

It keeps the forms that are another way to say a word ("mocha", "garage"), and leaves out those that are only
an accent ("car", "hot"). The networks have heard those accents, and each variant is one more way to go wrong.
"""

import json
import re
from collections.abc import Iterator
from importlib.metadata import distribution

from recipes.corpora import ENGLISH, training_recordings
from recipes.places import CORPORA
from recognizer.corpus import normalized_words
from recognizer.lexicon.english import CMUDICT
from recognizer.lexicon.labels import VOWELS
from recognizer.support.files import bundled, write_text

Phones = tuple[str, ...]

PREFACE = """\
British forms of words that CMUdict has, where they differ by more than the accent, in CMUdict's phones.
Built by recipes/british.py. Format 1: look-ups rely on the order and on the blank line below.

Derived from gb_gold.json of misaki {version}, by hexgrad (github.com/hexgrad/misaki), under this licence:
"""
# Longest first. The vowel of "lot" lies between two American ones.
_PHONES = {
    "ɑː": "aa", "ɔː": "ao", "ɜː": "er", "ɛː": "eh", "iː": "iy", "uː": "uw", "a": "ae", "ɒ": "aa|ao",
    "ɑ": "aa", "ɔ": "ao", "ɛ": "eh", "ɪ": "ih", "i": "iy", "ʊ": "uh", "u": "uw", "ʌ": "ah", "ə": "ax",
    "ᵊ": "ax", "A": "ey", "I": "ay", "W": "aw", "Y": "oy", "Q": "ow", "ʧ": "ch", "ʤ": "jh", "ð": "dh",
    "θ": "th", "ʃ": "sh", "ʒ": "zh", "ŋ": "ng", "ɹ": "r", "j": "y", "h": "hh", "ɡ": "g",
    **{letter: letter for letter in "bdfklmnpstvwz"},
}  # fmt: skip
_SYMBOL = re.compile("|".join(_PHONES))
_VOWEL = f"(?:{'|'.join(sorted(VOWELS))}|ax) "
# Applied in order, these make the two accents' forms of most words the same.
_ACCENT = [
    (r"\ber ", "ax r "),
    (rf"\br (?!{_VOWEL})", ""),
    (r"\b(ih|iy|eh|uh|uw|ay|aw) ax ", r"\1 "),
    (r"\b(ah|ih|iy|uh|uw) ", "ax "),
    (r"\bao ", "aa "),
    (r"\by (?=ax )", ""),
    (r"\bax (?=[lmnr] )", ""),
    (r"\bhh w ", "w "),
    (r"\bng (?=[kg] )", "n "),
    (r"\b(\w+ )\1+", r"\1"),
]


def _forms(ipa: str) -> Iterator[Phones]:
    symbols = _SYMBOL.findall(ipa)
    if symbols and "".join(symbols) == re.sub("[ˈˌ]", "", ipa):
        for side in (0, -1):
            yield tuple(_PHONES[symbol].split("|")[side] for symbol in symbols)


def _without_accent(phones: Phones) -> str:
    text = " ".join(phones) + " "
    for pattern, replacement in _ACCENT:
        text = re.sub(pattern, replacement, text)
    return text


def main() -> None:
    package = distribution("misaki")
    british = json.loads(package.locate_file("misaki/data/gb_gold.json").read_text(encoding="utf-8"))
    texts = (each.text or "" for name in ENGLISH for each in training_recordings(CORPORA, name))
    taken = {entry.phones for text in texts for word in normalized_words(text) for entry in CMUDICT.get(word)}
    lines = []
    for word in sorted(CMUDICT):
        entry = british.get(word) or british.get(word.capitalize()) or ""
        known = {_without_accent(each.phones) for each in CMUDICT.get(word)}
        ipa = entry["DEFAULT"] if isinstance(entry, dict) else entry
        if any(_without_accent(phones) in known for phones in _forms(ipa.replace("ɒ", "ʌ"))):  # "of", "what"
            continue
        for phones in dict.fromkeys(_forms(ipa)):
            # A form that is how Americans say another common word would pass one off as the other.
            if _without_accent(phones) not in known and phones not in taken:
                lines.append(f"{word} {' '.join(phones)}")
    notice = f"{PREFACE.format(version=package.version)}\n{package.read_text('licenses/LICENSE').strip()}\n\n"
    header = [f";;; {line}".rstrip() for line in notice.splitlines()]
    write_text(bundled("lexicon", "british.dict"), "\n".join([*header, "", *lines]) + "\n")


if __name__ == "__main__":
    main()
