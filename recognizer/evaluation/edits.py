"""The fewest edits from a reference to a hypothesis, and their counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

Column = tuple[str | None, str | None]
"""A reference word over a hypothesis word. None marks an insertion or a deletion."""


@dataclass(slots=True)
class Counts:
    length: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def rate(self) -> float:
        """With no reference at all this is the number of insertions, as in jiwer."""
        return self.errors / max(1, self.length)

    def add(self, length: int, substitutions: int, deletions: int, insertions: int) -> None:
        self.length += length
        self.substitutions += substitutions
        self.deletions += deletions
        self.insertions += insertions


def wrong_columns(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Column]:
    """Only the errors. Ties are broken as in jiwer, which calls the same aligner."""
    edits: list = Levenshtein.editops(reference, hypothesis).as_list()  # its stub gives the wrong tuples
    return [
        (None if kind == "insert" else reference[i], None if kind == "delete" else hypothesis[j])
        for kind, i, j in edits
    ]


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Column]:
    columns: list[Column] = []
    for kind, i, end_i, j, end_j in Levenshtein.opcodes(reference, hypothesis).as_list():
        above = [None] * (end_j - j) if kind == "insert" else reference[i:end_i]
        below = [None] * (end_i - i) if kind == "delete" else hypothesis[j:end_j]
        columns.extend(zip(above, below, strict=True))
    return columns


def character_edits(reference: str, hypothesis: str) -> tuple[int, int, int]:
    """(substitutions, deletions, insertions)"""
    edits = Levenshtein.editops(reference, hypothesis).as_list()
    deletions = [edit[0] for edit in edits].count("delete")
    insertions = deletions + len(hypothesis) - len(reference)
    return len(edits) - deletions - insertions, deletions, insertions
