"""Accuracy without rejection on learners' sentences and AN4; and what the default beams lose."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import WIDE, print_table
from benchmarks.systems import (
    Decode,
    Ours,
    Peer,
    Row,
    corpus,
    digit_strings,
    in_half,
    open_system,
    right_words,
    said,
    system_parser,
    word_errors,
    write_an4_bigram,
)
from recipes.places import CORPORA

CHILDREN_BELOW = 13


class Measurements:
    def __init__(self, system: Ours | Peer, half: str, wide: bool) -> None:
        self.system, self.half, self.wide = system, half, wide

    def _rows(
        self, measures: dict[str, Callable[[Decode], str]], *language: Any, **options: Any
    ) -> Iterator[Row]:
        beams = [{}, WIDE] if self.wide else [{}]
        decoders = [self.system.open(*language, reject=False, **options, **each) for each in beams]
        return ((name, " | ".join(map(measure, decoders))) for name, measure in measures.items())

    def accents(self) -> Iterator[Row]:
        lines = (CORPORA / "accented/dev.jsonl").read_text().splitlines()
        children = {entry["id"] for entry in map(json.loads, lines) if entry["age"] < CHILDREN_BELOW}
        strings = digit_strings()
        sentences = [each for each in corpus("accented/dev") if each not in strings]
        spoken = in_half(sentences, self.half)
        measures = {
            "learners' sentences, as one phrase list": right_words(spoken),
            "those by children": right_words([each for each in spoken if each.id in children]),
        }
        yield from self._rows(measures, phrases=sorted(set(map(said, sentences))))

    def an4(self) -> Iterator[Row]:
        measure = word_errors(corpus("an4/test"))
        yield from self._rows({"AN4 test, flat unigram, WER": measure}, lm=CORPORA / "an4/an4.lm")
        with tempfile.TemporaryDirectory() as folder:
            yield from self._rows(
                {"AN4 test, bigram, WER": measure}, lm=write_an4_bigram(Path(folder, "an4.arpa"))
            )


def main() -> None:
    parser = system_parser(__doc__, ["accents", "an4"])
    parser.add_argument("--wide", action="store_true", help="add a column for very wide beams")
    options = parser.parse_args()
    measurements = Measurements(open_system(options.system), options.half, options.wide)
    rows = (row for part in options.only for row in getattr(measurements, part)())
    print_table(["what", options.system, *["very wide beams"] * options.wide], rows)


if __name__ == "__main__":
    main()
