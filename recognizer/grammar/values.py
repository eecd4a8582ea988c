"""The values of a replaceable rule: what is said, what is returned, and how likely it is."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from recognizer.grammar import limits
from recognizer.grammar.spoken import spoken_words
from recognizer.graph.acceptor import Acceptor, AcceptorBuilder
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike
from recognizer.support.text import fold


class SlotValue(NamedTuple):
    """`cost` is the negative natural logarithm of the value's probability in its list."""

    words: tuple[str, ...]
    value: str
    cost: float


class Entry(NamedTuple):
    """A value as it was typed."""

    spoken: str
    returned: str
    weight: float = 1.0
    line: int | None = None


def slot_values(values: Iterable[Any] | Mapping[str, Any]) -> list[SlotValue]:
    """Values from strings, ``(spoken, returned[, weight])`` tuples, or a mapping from spoken to returned."""
    if isinstance(values, str):
        raise InputError(f"expected a list of values, not the single string {values!r}")
    return weigh(_entries(values.items() if isinstance(values, Mapping) else values))


def _entries(values: Iterable[Any]) -> Iterator[Entry]:
    for value in values:
        match value:
            case str() | int():
                yield Entry(str(value).strip(), str(value).strip())
            case SlotValue(words, returned, cost):
                yield Entry(" ".join(words), returned, math.exp(-cost))
            case (str(spoken), returned) | {"spoken": str(spoken), "value": returned}:
                yield Entry(spoken, str(returned))
            case (str(spoken), returned, int(weight) | float(weight)):
                yield Entry(spoken, str(returned), weight)
            case _:
                raise InputError(f"a value is a string or (spoken, returned[, weight]), not {value!r}")


def weigh(entries: Iterable[Entry], path: PathLike | None = None) -> list[SlotValue]:
    """Split into words, merge repeats, and turn weights into costs."""
    weights: dict[tuple[tuple[str, ...], str], float] = {}
    meanings: dict[str, tuple[str, int | None]] = {}
    for count, (spoken, returned, weight, line) in enumerate(entries):
        if count == limits.VALUES:
            raise InputError(f"more than the limit of {limits.VALUES:,} values", path, line)
        if not 0 <= weight < 1e300:
            raise InputError(f"the weight of {spoken!r} must be a number, zero or more", path, line)
        words = spoken_words(spoken)
        if not words and returned:
            raise InputError(f"the value {returned!r} has no words to say", path, line)
        if len(words) > limits.PHRASE_WORDS:
            raise InputError(f"more than the limit of {limits.PHRASE_WORDS:,} words in a line", path, line)
        if words and weight:
            other, other_line = meanings.setdefault(said := fold(" ".join(words)), (returned, line))
            if other != returned and {fold(" ".join(spoken_words(each))) for each in (other, returned)} != {
                said
            }:
                where = f" on line {other_line}" if other_line else ""
                cause = f"{spoken!r} stands for {returned!r} here and for {other!r}{where}"
                raise InputError(f"{cause}; give each a spoken form of its own", path, line)
            weights[words, returned] = max(weight, weights.get((words, returned), 0))
    log_total = math.log(sum(weights.values()) or 1)
    return [SlotValue(*key, log_total - math.log(weight)) for key, weight in weights.items()]


def values_acceptor(values: Iterable[SlotValue]) -> Acceptor:
    """A prefix tree with one leaf. Each state has paid for the likeliest value that it can still become."""
    builder, values = AcceptorBuilder(prefers_capitals=True), sorted(values, key=lambda value: value.cost)
    labelled = [tuple(map(builder.word, value.words)) for value in values]
    continued = {first for first, second in pairwise(sorted(set(labelled))) if second[: len(first)] == first}
    builder.final(leaf := builder.state())
    following: dict[tuple[int, int], int] = {}
    paid = [0.0, 0.0]
    for labels, (_, _, cost) in zip(labelled, values, strict=True):
        state = 0
        for length, label in enumerate(labels, 1):
            if (state, label) not in following:
                following[state, label] = leaf
                if length < len(labels) or labels in continued:
                    following[state, label] = builder.state()
                    paid.append(cost)
                builder.arc(state, following[state, label], label, cost - paid[state])
            state = following[state, label]
        if state != leaf:
            builder.final(state, cost - paid[state])
    return builder.build()
