"""P: the transducer from surface phones to the lexicon's labels.

P never waits for a right context. It says a label's phones at once and remembers which next labels
that choice allows, as a bit mask: bit ``2 * i`` is label ``i`` in the same word, the next bit is label
``i`` after a word boundary. Silence, a barrier and the ends of the string are all the label "sil".
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import pynini

from recognizer.lexicon.entries import Pronunciation, distinct
from recognizer.lexicon.labels import SILENCE_PHONE
from recognizer.lexicon.rules import SPOKEN, Context, RuleSet

WORD_BOUNDARY = "#"


class _Past(NamedTuple):
    """What the rules can see to their left."""

    contexts: frozenset[frozenset[str]]  # the left contexts that the last label satisfies
    spoken: str  # the last surface phone, if a rule asks for it
    boundary: bool
    word_has_phones: bool


class _Choice(NamedTuple):
    phones: tuple[str, ...]
    cost: float
    past: _Past
    allowed: int


class _Rewriter:
    """The ways to say each label after each past."""

    def __init__(self, rules: RuleSet, names: list[str], optional_rules: bool) -> None:
        self._rules = rules
        self._known = set(names)
        self.index = {name: index for index, name in enumerate(dict.fromkeys([SILENCE_PHONE, *names]))}
        self._masks: dict[Context, int] = {}
        self.anything = self._mask(Context())
        self.after_boundary = self._mask(Context(boundary=True))
        self._by_label: dict[str, list[tuple[Context, int, list[Pronunciation]]]] = {}
        for rule in rules.rules if optional_rules else ():
            voiced = self._voiced(rule.alternatives)
            self._by_label.setdefault(rule.label, []).append((rule.left, self._mask(rule.right), voiced))
        lefts = {left.labels for entries in self._by_label.values() for left, _, _ in entries}
        self._asked = {name for labels in lefts for name in labels if name.startswith(SPOKEN)}
        self._satisfied = {
            name: frozenset(labels for labels in lefts if labels & {name, rules.plain_phones([name])[-1]})
            for name in self.index
        }
        self._plain = {name: self._voiced([Pronunciation(rules.plain_phones([name]))]) for name in self.index}
        self._choices: dict[tuple[_Past, str], list[_Choice]] = {}
        self.edge = self._past_after(SILENCE_PHONE, (SILENCE_PHONE,), _Past(frozenset(), "", True, False))

    def choices(self, past: _Past, label: str) -> list[_Choice]:
        if (past, label) not in self._choices:
            self._choices[past, label] = [
                _Choice(phones, cost, self._past_after(label, phones, past), allowed)
                for (phones, cost), allowed in self._variants(past, label).items()
                if allowed
            ]
        return self._choices[past, label]

    def _variants(self, past: _Past, label: str) -> dict[Pronunciation, int]:
        """Each variant with all the next labels that allow it, so that a plain phone stays one arc."""
        variants: dict[Pronunciation, int] = {}
        unmatched = self.anything
        for left, right, voiced in [*self._by_label.get(label, ()), (Context(), self.anything, [])]:
            neighbour_fits = not left.labels or left.labels in past.contexts or past.spoken in left.labels
            if not neighbour_fits or left.boundary not in (None, past.boundary):
                continue
            matched = unmatched & right
            unmatched &= ~right
            # Where the word would end without a phone, it keeps this one.
            needed = 0 if past.word_has_phones else matched & self.after_boundary
            audible = [variant for variant in voiced if variant.phones]
            for mask, options in ((matched & ~needed, voiced), (needed, audible)):
                for variant in options or self._plain[label]:
                    variants[variant] = variants.get(variant, 0) | mask
        return variants

    def _past_after(self, label: str, phones: tuple[str, ...], past: _Past) -> _Past:
        spoken = SPOKEN + phones[-1] if phones else past.spoken
        pause = label == SILENCE_PHONE
        has_phones = not pause and (past.word_has_phones or bool(phones))
        return _Past(self._satisfied[label], spoken if spoken in self._asked else "", pause, has_phones)

    def _mask(self, right: Context) -> int:
        if right not in self._masks:
            self._masks[right] = sum(
                1 << 2 * index + boundary
                for name, index in self.index.items()
                for boundary in (False, True)
                if right.matches((name, self._rules.plain_phones([name])[0]), boundary)
            )
        return self._masks[right]

    def _voiced(self, variants: Collection[Pronunciation]) -> list[Pronunciation]:
        """Allophones that are not in use give way to their fallbacks; other such phones drop the variant."""
        voiced = []
        for phones, cost in variants:
            parts = [(p,) if p in self._known else self._rules.allophones.get(p, (p,)) for p in phones]
            said = tuple(phone for part in parts for phone in part)
            if self._known.issuperset(said):
                voiced.append(Pronunciation(said, cost))
        return distinct(voiced)


def phonology_fst(
    rules: RuleSet,
    labels: Mapping[str, int],
    *,
    transparent: Collection[int],
    barriers: Collection[int],
    optional_rules: bool = True,
) -> pynini.Fst:
    """Surface phones on the input side, lexicon labels on the output side (sorted), costs in nats.

    `labels` numbers the lexicon's labels, the allophones in use, "sil" and the word end "#".
    `transparent` labels are copied, and only the word end among them is seen by the rules.
    `barriers` are copied and act as the edge of an utterance.
    Without `optional_rules`, P only turns finer labels into plain phones.
    """
    word_end = labels.get(WORD_BOUNDARY)
    markers = {0, word_end, *transparent, *barriers}
    names = [name for name, number in labels.items() if number not in markers]
    rewriter = _Rewriter(rules, names, optional_rules)
    pause_bit = 1 << 2 * rewriter.index[SILENCE_PHONE] + 1

    fst = pynini.Fst()
    states: dict[tuple[_Past, int], int] = {}
    tails: dict[tuple[tuple[str, ...], int], int] = {}
    unexpanded: list[tuple[_Past, int]] = []
    weights: dict[float, pynini.Weight] = {}

    def add_arc(source: int, surface: int, label: int, target: int, cost: float = 0.0) -> None:
        if cost not in weights:
            weights[cost] = pynini.Weight("tropical", cost)
        fst.add_arc(source, pynini.Arc(surface, label, weights[cost], target))

    def state_of(past: _Past, allowed: int) -> int:
        key = (past, allowed & rewriter.after_boundary if past.boundary else allowed)
        if key not in states:
            states[key] = fst.add_state()
            unexpanded.append(key)
        return states[key]

    def state_before(phones: tuple[str, ...], target: int) -> int:
        for start in reversed(range(len(phones))):
            key = (phones[start:], target)
            if key not in tails:
                tails[key] = fst.add_state()
                add_arc(
                    tails[key], labels[phones[start]], 0, tails.get((phones[start + 1 :], target), target)
                )
        return tails[phones, target] if phones else target

    start = state_of(rewriter.edge, rewriter.anything)
    fst.set_start(start)
    while unexpanded:
        past, allowed = unexpanded.pop()
        state = states[past, allowed]
        for name in names:
            if allowed & (
                pause_bit if name == SILENCE_PHONE else 1 << 2 * rewriter.index[name] + past.boundary
            ):
                for phones, cost, next_past, next_allowed in rewriter.choices(past, name):
                    target = state_before(phones[1:], state_of(next_past, next_allowed))
                    add_arc(state, labels[phones[0]] if phones else 0, labels[name], target, cost)
        for marker in set(transparent) - {word_end}:
            add_arc(state, marker, marker, state)
        if word_end is not None and allowed & rewriter.after_boundary:
            between_words = past._replace(boundary=True, word_has_phones=False)
            add_arc(state, word_end, word_end, state_of(between_words, allowed))
        if allowed & pause_bit:
            fst.set_final(state)
            for barrier in barriers:
                add_arc(state, barrier, barrier, start)
    return _minimized(fst).arcsort("olabel")


def _minimized(fst: pynini.Fst) -> pynini.Fst:
    """Merge the pasts that no rule tells apart. Encoding keeps labels and costs on their arcs."""
    mapper = pynini.EncodeMapper(fst.arc_type(), encode_labels=True, encode_weights=True)
    return fst.encode(mapper).minimize(allow_nondet=True).decode(mapper)
