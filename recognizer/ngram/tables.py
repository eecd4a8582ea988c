"""The probabilities of an n-gram model, with its classes and multi-word units."""

import re
from dataclasses import dataclass, field

from recognizer.graph.acceptor import Acceptor
from recognizer.ngram.trie import Trie

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
MARKERS = (START, END, UNKNOWN)
MAX_ORDER = 20

_CLASS_TOKEN = re.compile(r"\[(.+)\]|<(.+)>")


def class_name(word: str) -> str | None:
    """``[city]`` and ``<city>`` stand for the class "city"."""
    match = _CLASS_TOKEN.fullmatch(word)
    return (match[1] or match[2]) if match and word.lower() not in MARKERS else None


@dataclass(frozen=True)
class NgramTables:
    """`words` names the trie's word numbers, and includes `START` and `END`.

    `compounds` gives the words of each declared unit: ``new_york`` is ("new", "york").
    `classes` has the members of every class among `words`; one that the file does not define is empty.
    """

    words: list[str]
    trie: Trie
    compounds: dict[str, tuple[str, ...]] = field(default_factory=dict)
    classes: dict[str, Acceptor] = field(default_factory=dict)

    @property
    def order(self) -> int:
        return len(self.trie.levels)

    @property
    def counts(self) -> list[int]:
        return [len(level.keys) for level in self.trie.levels]
