"""C: the transducer from units to phones.

C does not wait for the right neighbour, so units stay on their own side of the word ends. It says a unit at
once, and its state is the phone just read and the set of next phones for which that unit is right.
"""

from functools import lru_cache

import numpy as np
import pynini

from recognizer.compiler.fst import to_fst
from recognizer.compiler.job import BACK_OFF, CALL, PAUSE, WORD_END, Inventory, Transducer, fst_arcs

_NEXT = 256  # a label that says which phone comes next is the phone's, plus this times (1 + that phone)


def with_next_phones(phones: Transducer, inventory: Inventory) -> Transducer:
    """Mark the arcs after which only one phone can come. Composition then tries no dead end."""
    arcs = phones.arcs.copy()
    labels, counts = arcs["ilabel"], np.bincount(arcs["source"], minlength=len(phones.final_costs))
    is_edge = (labels == PAUSE) | (labels == CALL) | ((labels == WORD_END) & (not inventory.cross_word))
    following = np.zeros(len(counts), np.int32)
    following[arcs["source"]] = np.where(is_edge, 1, np.where(labels < _NEXT, labels, 0))
    following[(counts != 1) | np.isfinite(phones.final_costs)] = 0
    labels += _NEXT * following[arcs["target"]] * ((labels > PAUSE) & (labels < _NEXT))
    return phones._replace(arcs=arcs)


@lru_cache(maxsize=4)
def context_fst(inventory: Inventory, sees_next: bool = False) -> pynini.Fst:
    """With `sees_next`, it also reads the labels of `with_next_phones`."""
    count = len(inventory.phones)
    phones = np.arange(1, count)
    # One row for each unit that a phone can be after a left neighbour.
    lefts, centres, rights = np.nonzero(inventory.contexts)
    keys = (lefts * count + centres) << 32 | inventory.contexts[lefts, centres, rights]
    keys, key_of = np.unique(keys, return_inverse=True)
    (lefts, centres), units = np.divmod(keys >> 32, count), keys & 0xFFFFFFFF
    allowed = np.zeros((len(keys), -(-count // 8)), np.uint8)
    np.bitwise_or.at(allowed, (key_of, rights // 8), (128 >> rights % 8).astype(np.uint8))
    described = np.column_stack([centres.astype(np.uint8), allowed])
    _, examples, targets = np.unique(
        described.view(f"V{described.shape[1]}")[:, 0], return_index=True, return_inverse=True
    )
    # State 0 is the edge of a word, after which any phone may come.
    last_phones = np.append(0, centres[examples])
    follows = np.vstack([np.ones(count, bool), np.unpackbits(allowed[examples], axis=1, count=count) > 0])

    sources, places = np.nonzero(follows[:, phones])
    pairs = last_phones[sources] * count + phones[places]
    firsts, ends = (np.searchsorted(keys >> 32, pairs, side) for side in ("left", "right"))
    rows = np.repeat(ends - np.cumsum(ends - firsts), ends - firsts) + np.arange((ends - firsts).sum())
    arcs = [fst_arcs(np.repeat(sources, ends - firsts), targets[rows] + 1, units[rows], centres[rows] + 1)]
    if sees_next:
        chosen, nexts = np.nonzero(follows[arcs[0]["target"]])
        arcs.append(arcs[0][chosen])
        arcs[1]["olabel"] += _NEXT * (nexts + 1)
    at_edge, states = np.flatnonzero(follows[:, 0]), np.arange(len(follows))
    for label in (PAUSE, CALL, BACK_OFF, WORD_END):
        is_transparent = label == BACK_OFF or (label == WORD_END and inventory.cross_word)
        arcs.append(
            fst_arcs(states, states, label, label) if is_transparent else fst_arcs(at_edge, 0, label, label)
        )
    return to_fst(Transducer(np.concatenate(arcs), np.where(follows[:, 0], 0, np.inf)), "olabel")
