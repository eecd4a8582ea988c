"""The values of a replaceable rule: what is said, what is returned, and how likely it is."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from recognizer.acceptor import Acceptor, AcceptorBuilder
from recognizer.errors import InputError
from recognizer.files import PathLike
from recognizer.grammar import limits
from recognizer.grammar.spoken import spoken_words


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
            weights[words, returned] = max(weight, weights.get((words, returned), 0))
    log_total = math.log(sum(weights.values()) or 1)
    return [SlotValue(*key, log_total - math.log(weight)) for key, weight in weights.items()]


def values_acceptor(values: Iterable[SlotValue]) -> Acceptor:
    """A prefix tree. Each state has paid for the likeliest value that it can still become."""
    builder = AcceptorBuilder()
    following: dict[tuple[int, int], int] = {}
    paid = [0.0]
    for words, _, cost in sorted(values, key=lambda value: value.cost):
        state = 0
        for label in map(builder.word, words):
            if (state, label) not in following:
                following[state, label] = builder.state()
                builder.arc(state, following[state, label], label, cost - paid[state])
                paid.append(cost)
            state = following[state, label]
        builder.final(state, cost - paid[state])
    return builder.build()
