"""The composition C∘P∘L∘G itself.

Each word ends with a marker of its own, and L∘G is optimized as an acceptor of phones and markers.
So labels never move: in the graph, a word's label is exactly where the word ends.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pynini

from recognizer.compiler.context import context_fst, with_next_phones
from recognizer.compiler.fst import from_fst, optimized_in_place, to_fst
from recognizer.compiler.job import (
    BACK_OFF,
    CALL,
    MARKERS,
    PAUSE,
    WORD_END,
    Built,
    Inventory,
    Job,
    Stage,
    Transducer,
    fst_arcs,
)
from recognizer.compiler.phonology import WORD_BOUNDARY, phonology_fst

PAUSE_COST = 1.0
# OpenFst's default rounds costs to a thousandth at every phone.
_DELTA = 1e-5
# In arcs of G. A larger one is a list or an n-gram, which shrinks by little for most of the compile time.
_MINIMIZED_UP_TO = 5000


def build(job: Job, keep_stages: bool = False) -> Built:
    stages = []

    def record(name: str, transducer: Transducer) -> Transducer:
        stages.append(
            Stage(
                name, len(transducer.final_costs), len(transducer.arcs), transducer if keep_stages else None
            )
        )
        return transducer

    grammar = _with_phrases(record("G", _optimized_grammar(job)), job)
    entries = _number_repeats(grammar, len(job.sounds))
    fst = pynini.compose(to_fst(_lexicon(job, entries), "olabel"), to_fst(grammar, "ilabel"), connect=False)
    # Determinizing pulls each word's cost towards its first phones, which lets the beams see it early.
    fst = pynini.determinize(fst.project("input"), delta=_DELTA)
    is_small = len(grammar.arcs) <= _MINIMIZED_UP_TO
    if is_small or job.back_off in grammar.arcs["ilabel"]:
        fst = optimized_in_place(fst, determinize=False)
    fst = to_fst(record("LG", _with_entries_as_output(from_fst(fst), job, entries)), "ilabel")
    fst = pynini.compose(_phonology(job.inventory), fst)
    phones = record("PLG", from_fst(fst))
    if is_small:
        fst = optimized_in_place(pynini.compose(context_fst(job.inventory), fst).rmepsilon())
    else:
        context = context_fst(job.inventory, sees_next=True)
        fst = pynini.compose(context, to_fst(with_next_phones(phones, job.inventory)))
    return Built(record("CPLG", from_fst(fst)), stages)


def _optimized_grammar(job: Job) -> Transducer:
    fst = to_fst(job.grammar)
    if job.deterministic:
        return from_fst(fst.connect())
    fst.rmepsilon()
    if fst.properties(pynini.ACYCLIC, True) == pynini.ACYCLIC:
        return from_fst(optimized_in_place(pynini.determinize(fst, delta=_DELTA), determinize=False))
    # Two loops that read the same words at different costs cannot be determinized with their costs.
    return from_fst(optimized_in_place(fst).rmepsilon())


def _with_phrases(grammar: Transducer, job: Job) -> Transducer:
    """Add an arc beside each run of words that one entry can stand for: "gonna" beside "going to"."""
    if not job.phrases:
        return grammar
    wanted = {job.back_off, *(label for phrase in job.phrases for label in phrase.words + phrase.rivals)}
    leaving: dict[int, dict[int, list[tuple[int, float]]]] = {label: {} for label in wanted}
    for source, label, _, cost, target in grammar.arcs[
        np.isin(grammar.arcs["ilabel"], list(wanted))
    ].tolist():
        leaving[label].setdefault(source, []).append((target, cost))

    def follow(state: int, words: tuple[int, ...], cost: float) -> Iterator[tuple[int, float]]:
        if not words:
            yield state, cost
        elif state in leaving[words[0]]:
            for target, added in leaving[words[0]][state]:
                yield from follow(target, words[1:], cost + added)
        else:
            for target, added in leaving[job.back_off].get(state, ()):
                yield from follow(target, words, cost + added)

    added = []
    for words, entry, rivals in job.phrases:
        for source in leaving[words[0]]:
            taken = {target for rival in rivals for target, _ in leaving[rival].get(source, ())}
            ends = [(target, cost) for target, cost in follow(source, words, 0.0) if target not in taken]
            added += [(source, entry, entry, cost, target) for target, cost in ends]
    return grammar._replace(arcs=np.concatenate([grammar.arcs, np.array(added, grammar.arcs.dtype)]))


def _number_repeats(grammar: Transducer, entry_count: int) -> np.ndarray:
    """Give a new label to each repeat of a label on one state, so that L∘G is sure to be determinizable.

    Returns the entry that each label stands for.
    """
    arcs = grammar.arcs
    keys = arcs["source"].astype(np.int64) * entry_count + arcs["ilabel"]
    order = np.argsort(keys, kind="stable")
    ranks = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    repeats = order[ranks > 0]
    kinds, kind = np.unique(ranks[ranks > 0] * entry_count + arcs["ilabel"][repeats], return_inverse=True)
    arcs["ilabel"][repeats] = arcs["olabel"][repeats] = entry_count + kind
    return np.append(np.arange(entry_count), kinds % entry_count)


def _lexicon(job: Job, entries: np.ndarray) -> Transducer:
    """L, with each word's label on its first arc, where composition needs it, and a pause between words."""
    phones, lengths, labels, costs = [PAUSE], [1], [0], [PAUSE_COST]
    soundless = {*job.calls, job.back_off}
    for label, entry in enumerate(entries.tolist()):
        for sound, cost in [((), 0.0)] if entry in soundless else job.sounds[entry]:
            phones += (*sound, MARKERS + label)
            lengths.append(len(sound) + 1)
            labels.append(label)
            costs.append(cost)
    lasts = np.cumsum(lengths) - 1
    firsts = lasts - lengths + 1
    arcs = fst_arcs(np.arange(len(phones)), np.arange(len(phones)) + 1, phones, 0)
    arcs["source"][firsts] = arcs["target"][lasts] = 0
    arcs["olabel"][firsts], arcs["cost"][firsts] = labels, costs
    return Transducer(arcs, np.append(0, np.full(len(phones), np.inf)))


def _with_entries_as_output(acceptor: Transducer, job: Job, entries: np.ndarray) -> Transducer:
    """Move each marker's identity to the output side, so that P and C need know only three markers."""
    kinds = np.full(len(job.sounds), WORD_END)
    kinds[job.calls], kinds[job.back_off] = CALL, BACK_OFF
    arcs = acceptor.arcs
    marked = arcs["ilabel"] >= MARKERS
    ended = entries[arcs["ilabel"][marked] - MARKERS]
    arcs["olabel"] = 0
    arcs["ilabel"][marked], arcs["olabel"][marked] = kinds[ended], ended
    return acceptor


@lru_cache(maxsize=4)
def _phonology(inventory: Inventory) -> pynini.Fst:
    labels = inventory.labels
    fst = phonology_fst(
        inventory.rule_set,
        labels | {WORD_BOUNDARY: WORD_END},
        transparent=[WORD_END, BACK_OFF],
        barriers=[CALL],
        optional_rules=inventory.optional_rules,
    )
    # The schwa is a label of the lexicon even where the model has no templates for it.
    stand_ins = [
        (labels[name], labels[fallback[0]])
        for name, fallback in inventory.rule_set.allophones.items()
        if name in labels and name not in inventory.phones and len(fallback) == 1 and fallback[0] in labels
    ]
    return fst.relabel_pairs(ipairs=stand_ins).arcsort("olabel") if stand_ins else fst
