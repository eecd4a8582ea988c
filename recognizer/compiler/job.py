"""What goes into and comes out of a compilation: plain data, to hash and to send to a child process."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recognizer.lexicon import RuleSet, parse_rules
from recognizer.lexicon.ipa import label_of

# Labels that every stage shares. Phone ``i`` of a model is label ``i + 1``.
PAUSE = 1
WORD_END = 1 << 24
BACK_OFF = WORD_END + 1
CALL = WORD_END + 2
# In L∘G, entry ``e`` ends with label ``MARKERS + e``. That tells homophones and prefixes apart.
MARKERS = WORD_END + 3

FST_ARC = np.dtype([("source", "i4"), ("ilabel", "i4"), ("olabel", "i4"), ("cost", "f4"), ("target", "i4")])

Sound = tuple[tuple[int, ...], float]


class Transducer(NamedTuple):
    """State 0 is the start; a state that is not final has an infinite final cost."""

    arcs: np.ndarray
    final_costs: np.ndarray


@dataclass(frozen=True, eq=False)
class Inventory:
    """A model's phones, units and rules: what P and C are made from. The fields are those of `Model`."""

    phones: tuple[str, ...]
    contexts: np.ndarray
    rules: str
    optional_rules: bool
    cross_word: bool
    ipa_rules: str = ""
    """Those of the language, over the IPA phones."""

    @cached_property
    def rule_set(self) -> RuleSet:
        return parse_rules(self.rules).with_rules_of(parse_rules(self.ipa_rules), label_of)

    @cached_property
    def labels(self) -> dict[str, int]:
        """The numbers of the phones, then of the finer labels that the rules can turn into them."""
        finer = [
            label
            for label, plain in sorted(self.rule_set.plain.items())
            if label not in self.phones and set(plain) <= set(self.phones)
        ]
        return {name: number for number, name in enumerate(["sil", *self.phones[1:], *finer], PAUSE)}

    @cached_property
    def digest(self) -> bytes:
        described = repr(
            (self.phones, self.rules, self.optional_rules, self.cross_word, self.ipa_rules)
        ).encode()
        return hashlib.sha256(described + self.contexts.astype(np.int32).tobytes()).digest()


class Phrase(NamedTuple):
    """Wherever G has `words` in a row, `entry` may stand for them, unless one of `rivals` already does."""

    words: tuple[int, ...]
    entry: int
    rivals: tuple[int, ...]


@dataclass(frozen=True)
class Job:
    """G's labels are *entries*: words, runs of words, calls to sub-graphs, and the back-off."""

    grammar: Transducer
    sounds: list[list[Sound]]
    """For each entry, its pronunciations as labels, with their costs."""
    calls: list[int]
    back_off: int
    phrases: list[Phrase]
    inventory: Inventory

    @cached_property
    def deterministic(self) -> bool:
        arcs = self.grammar.arcs
        keys = arcs["source"].astype(np.int64) << 32 | arcs["ilabel"]
        return bool(arcs["ilabel"].all()) and len(np.unique(keys)) == len(keys)

    def digest(self) -> bytes:
        described = repr((self.sounds, self.calls, self.back_off, self.phrases)).encode()
        arrays = self.grammar.arcs.tobytes() + self.grammar.final_costs.tobytes()
        return hashlib.sha256(described + arrays + self.inventory.digest).digest()


class Stage(NamedTuple):
    name: str
    states: int
    arcs: int
    transducer: Transducer | None = None


class Built(NamedTuple):
    graph: Transducer
    """Input labels are units, `WORD_END`, `BACK_OFF` or `CALL`; the last three have entries as output."""
    stages: list[Stage]


def fst_arcs(
    source: object, target: object, ilabel: object, olabel: object, cost: object = 0.0
) -> np.ndarray:
    """Arcs from columns that broadcast together."""
    columns = np.broadcast_arrays(*map(np.asarray, (source, ilabel, olabel, cost, target)))
    arcs = np.empty(columns[0].shape, FST_ARC)
    for name, column in zip(FST_ARC.names or (), columns, strict=True):
        arcs[name] = column
    return arcs.ravel()
