"""Alignment as NIST's sclite does it: weighted edits, and ``{ a / b c / @ }`` alternatives on both sides."""

import re
from typing import NamedTuple

import numpy as np

from recognizer.evaluation.edits import Column
from recognizer.support.errors import InputError
from recognizer.support.jit import inlined, kernel

MAX_CELLS = 200_000_000  # 800 MB: about 14,000 words on each side
_SUBSTITUTION, _GAP = np.float32(4), np.float32(3)
_NULL_GAP = np.float32(0.001)  # passing an @ is nearly free; sclite's ties turn on the remainder
_NULL = 0
_TAGS = re.compile(r"(?<!\\);.*")


class _Network(NamedTuple):
    """Arc ``a`` follows one of ``before[offsets[a]:offsets[a + 1]]``. Arc 0 starts, and one more ends."""

    labels: np.ndarray
    offsets: np.ndarray
    before: np.ndarray


def align(reference: str, hypothesis: str) -> list[Column]:
    labels = {"@": _NULL}
    above, below = _network(reference, labels), _network(hypothesis, labels)
    if len(above.labels) * len(below.labels) > MAX_CELLS:
        raise InputError("too long for --sclite (about 14,000 words); cut it up or score it without")
    words = [None, *list(labels)[1:]]
    columns = _align(*above, *below)[::-1].tolist()
    return [(words[first], words[second]) for first, second in columns if first or second]


def _network(text: str, labels: dict[str, int]) -> _Network:
    arc_labels, offsets = [_NULL], [0, 0]
    before: list[int] = []
    latest = [0]
    groups: list[tuple[list[int], list[int]]] = []  # for each open brace: the arcs into it and out of it
    for piece in _pieces(text):
        if piece == "{":
            groups.append((latest, []))
        elif piece == "}" and not groups:
            raise InputError("a } closes nothing")
        elif groups and piece in "/}":
            entries, exits = groups[-1]
            exits.extend(latest)
            latest = entries if piece == "/" else list(dict.fromkeys(groups.pop()[1]))
        else:
            before.extend(latest)
            offsets.append(len(before))
            latest = [len(arc_labels)]
            arc_labels.append(labels.setdefault(_TAGS.sub("", piece) or piece, len(labels)))
    if groups:
        raise InputError("a { is never closed")
    before.extend(latest)
    return _Network(*(np.array(column, np.int64) for column in (arc_labels, [*offsets, len(before)], before)))


def _pieces(text: str) -> list[str]:
    """Words and braces. A slash divides words only between braces."""
    pieces, depth = [], 0
    for piece in re.findall(r"[{}]|[^\s{}]+", text):
        depth += (piece == "{") - (piece == "}")
        pieces.extend(re.findall(r"/|[^/]+", piece) if depth else [piece])
    return pieces


@inlined
def _cheapest(costs: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> tuple[np.float32, int, int]:
    best, best_row, best_column = np.float32(np.inf), 0, 0
    for row in rows:
        for column in columns:
            if costs[row, column] < best:
                best, best_row, best_column = np.float32(costs[row, column]), row, column
    return best, best_row, best_column


@kernel
def _align(
    labels_a: np.ndarray,
    offsets_a: np.ndarray,
    before_a: np.ndarray,
    labels_b: np.ndarray,
    offsets_b: np.ndarray,
    before_b: np.ndarray,
) -> np.ndarray:
    """Pairs of labels, last first. A tie goes to a substitution, then to an insertion."""
    count_a, count_b = len(labels_a), len(labels_b)
    costs = np.zeros((count_a, count_b), np.float32)
    itself = np.arange(max(count_a, count_b))

    def step(a: int, b: int) -> tuple[np.float32, int, int]:
        rows, columns = before_a[offsets_a[a] : offsets_a[a + 1]], before_b[offsets_b[b] : offsets_b[b + 1]]
        best, best_a, best_b = np.float32(np.inf), 0, 0
        if labels_a[a] != _NULL and labels_b[b] != _NULL:
            best, best_a, best_b = _cheapest(costs, rows, columns)
            if labels_a[a] != labels_b[b]:
                best += _SUBSTITUTION
        cost, from_a, from_b = _cheapest(costs, itself[a : a + 1], columns)
        cost += _NULL_GAP if labels_b[b] == _NULL else _GAP
        if cost < best:
            best, best_a, best_b = cost, from_a, from_b
        cost, from_a, from_b = _cheapest(costs, rows, itself[b : b + 1])
        cost += _NULL_GAP if labels_a[a] == _NULL else _GAP
        return (cost, from_a, from_b) if cost < best else (best, best_a, best_b)

    for a in range(count_a):
        for b in range(0 if a else 1, count_b):
            costs[a, b] = step(a, b)[0]

    _, a, b = _cheapest(costs, before_a[offsets_a[count_a] :], before_b[offsets_b[count_b] :])
    path = np.zeros((count_a + count_b, 2), np.int64)
    length = 0
    while a or b:
        _, from_a, from_b = step(a, b)
        path[length, 0] = labels_a[a] if from_a != a else _NULL
        path[length, 1] = labels_b[b] if from_b != b else _NULL
        length += 1
        a, b = from_a, from_b
    return path[:length]
