"""Classes and multi-word units, carried in comment lines before an ARPA file's ``\\data\\``.

Each line is ``#recognizer`` and a JSON list, so other toolkits pass over it.
"""

import json
from collections.abc import Iterable, Iterator

import numpy as np

from recognizer.graph.acceptor import EPSILON, Acceptor, AcceptorBuilder
from recognizer.ngram.tables import NgramTables, class_name
from recognizer.support.errors import InputError

FORMAT_VERSION = 1
_PREFIX = "#recognizer ["


def declaration_lines(model: NgramTables) -> Iterator[str]:
    records = list(_records(model))
    for record in [["version", FORMAT_VERSION], *records] if records else []:
        yield f"#recognizer {json.dumps(record, ensure_ascii=False)}\n"


def _records(model: NgramTables) -> Iterator[list[object]]:
    for unit, words in model.compounds.items():
        yield ["unit", unit, *words]
    for name, members in model.classes.items():
        columns = (members.sources, members.targets, members.labels, members.costs)
        for source, target, label, cost in zip(*(column.tolist() for column in columns), strict=True):
            yield ["arc", name, source, target, members.symbols[label] if label else "", round(cost, 6)]
        for state in np.flatnonzero(np.isfinite(members.final_costs)).tolist():
            yield ["final", name, state, round(float(members.final_costs[state]), 6)]


class _ClassBuilder(AcceptorBuilder):
    def __init__(self) -> None:
        super().__init__()
        self._states = {0: 0}

    def numbered(self, number: int) -> int:
        if number not in self._states:
            self._states[number] = self.state()
        return self._states[number]


class Declarations:
    """Collects the declarations in a file's opening lines."""

    def __init__(self) -> None:
        self.compounds: dict[str, tuple[str, ...]] = {}
        self._classes: dict[str, _ClassBuilder] = {}

    def read(self, line: str) -> None:
        if not line.startswith(_PREFIX):
            return
        try:
            record = json.loads(line[len(_PREFIX) - 1 :])
        except (ValueError, RecursionError):
            record = None
        match record:
            case ["version", version]:
                if version != FORMAT_VERSION:
                    raise InputError(f"declarations of format {version}; this release reads {FORMAT_VERSION}")
            case ["unit", str(unit), *words] if words and all(isinstance(word, str) for word in words):
                self.compounds[unit] = tuple(words)
            case ["arc", str(name), int(source), int(target), str(word), cost] if _is_cost(cost):
                members = self._class(name)
                label = members.word(word) if word else EPSILON
                members.arc(members.numbered(source), members.numbered(target), label, cost)
            case ["final", str(name), int(state), cost] if _is_cost(cost):
                members = self._class(name)
                members.final(members.numbered(state), cost)
            case _:
                raise InputError("a damaged #recognizer declaration")

    def classes(self, words: Iterable[str]) -> dict[str, Acceptor]:
        """The members of each class among `words`."""
        return {name: self._class(name).build() for name in filter(None, map(class_name, words))}

    def _class(self, name: str) -> _ClassBuilder:
        if name not in self._classes:
            self._classes[name] = _ClassBuilder()
        return self._classes[name]


def _is_cost(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e6
