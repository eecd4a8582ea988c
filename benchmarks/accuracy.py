"""Accuracy without rejection on real speech, for a model or PocketSphinx; and what the default beams lose."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import WIDE, print_table
from benchmarks.systems import (
    BARISTA,
    COMMANDS,
    DIGITS,
    Decode,
    Ours,
    Peer,
    Row,
    corpus,
    digit_loop,
    digit_strings,
    open_system,
    right_words,
    said,
    share,
    system_parser,
    word_errors,
    write_an4_bigram,
)
from recipes.places import CORPORA

CHILDREN_BELOW = 13


class Measurements:
    def __init__(self, system: Ours | Peer, wide: bool) -> None:
        self.system, self.wide = system, wide

    def _rows(
        self, measures: dict[str, Callable[[Decode], str]], *language: Any, **options: Any
    ) -> Iterator[Row]:
        beams = [{}, WIDE] if self.wide else [{}]
        decoders = [self.system.open(*language, reject=False, **options, **each) for each in beams]
        return ((name, " | ".join(map(measure, decoders))) for name, measure in measures.items())

    def words(self) -> Iterator[Row]:
        spoken = [each for each in corpus("commands/dev") if each.text]
        yield from self._rows({"Speech Commands, ten typed words": right_words(spoken)}, phrases=COMMANDS)
        yield from self._rows({"FSDD digits, 8 kHz": right_words(corpus("fsdd/test"))}, phrases=DIGITS)

    def accents(self) -> Iterator[Row]:
        lines = (CORPORA / "accented/dev.jsonl").read_text().splitlines()
        children = {entry["id"] for entry in map(json.loads, lines) if entry["age"] < CHILDREN_BELOW}
        strings = digit_strings()
        sentences = [each for each in corpus("accented/dev") if each not in strings]
        yield from self._rows({"accented digit strings, WER": word_errors(strings)}, digit_loop())
        measures = {
            "accented sentences, as one phrase list": right_words(sentences),
            "those by children": right_words([each for each in sentences if each.id in children]),
        }
        yield from self._rows(measures, phrases=sorted(set(map(said, sentences))))

    def orders(self) -> Iterator[Row]:
        orders = corpus("barista/orders")

        def exact(snr: float | None) -> Callable[[Decode], str]:
            return lambda decode: share([decode(order, snr).slots == order.slots for order in orders])

        conditions = {"clean": None, "at 12 dB": 12, "at 6 dB": 6, "at 0 dB": 0}
        yield from self._rows(
            {f"barista orders exactly right, {name}": exact(snr) for name, snr in conditions.items()}, BARISTA
        )

    def an4(self) -> Iterator[Row]:
        flat = {"AN4 dev, flat unigram, WER": word_errors(corpus("an4/dev"))}
        yield from self._rows(flat, lm=CORPORA / "an4/an4.lm")

    def an4_test(self) -> Iterator[Row]:
        measure = word_errors(corpus("an4/test"))
        yield from self._rows({"AN4 test, flat unigram, WER": measure}, lm=CORPORA / "an4/an4.lm")
        with tempfile.TemporaryDirectory() as folder:
            yield from self._rows(
                {"AN4 test, bigram, WER": measure}, lm=write_an4_bigram(Path(folder, "an4.arpa"))
            )


def main() -> None:
    parser = system_parser(__doc__, ["words", "accents", "orders", "an4", "an4_test"])
    parser.add_argument("--wide", action="store_true", help="add a column for very wide beams")
    options = parser.parse_args()
    measurements = Measurements(open_system(options.system), options.wide)
    rows = (row for part in options.only for row in getattr(measurements, part)())
    print_table(["what", options.system, *["very wide beams"] * options.wide], rows)


if __name__ == "__main__":
    main()
