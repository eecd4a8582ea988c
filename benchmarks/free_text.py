"""The decoder's own words: `heard`, and three free words inside a sentence."""

import argparse
import random
from collections.abc import Iterator

from benchmarks.common import print_table
from benchmarks.conditions import across_a_room
from benchmarks.systems import HALVES, Ours, Row, corpus, in_half, said, share
from recognizer.corpus import Recording
from recognizer.evaluation import score
from recognizer.grammar import Grammar
from recognizer.grammar.tags import SLOT
from recognizer.grammar.tree import Action, Rule, Tagged, sequence
from recognizer.graph.acceptor import DICTATION

_FREE, _LONGEST = 3, 16  # words


def _rate(pairs: list[tuple[str, str]]) -> str:
    words = score(pairs).words
    return f"{100 * words.rate:.1f}% ({words.errors} of {words.length:,})"


def heard_rows(system: Ours, recordings: list[Recording]) -> Iterator[Row]:
    decode = system.open("yes_no")
    for name, condition in {"": None, ", across a room": across_a_room}.items():
        yield (
            f"`heard`{name}, WER",
            _rate([(said(each), decode(each, condition).heard or "") for each in recordings]),
        )


def dictation_rows(system: Ours, recordings: list[Recording]) -> Iterator[Row]:
    """A refusal counts as three words lost."""
    generator, pairs, refused, others = random.Random(0), [], [], []
    sentences = [each for each in recordings if _FREE + 2 <= len(said(each).split()) <= _LONGEST]
    for each, other in zip(sentences, sentences[1:] + sentences[:1], strict=True):
        words = said(each).split()
        at = generator.randint(1, len(words) - _FREE - 1)
        body = sequence([*words[:at], Tagged(DICTATION, (Action(SLOT, "free"),)), *words[at + _FREE :]])
        decode = system.open(Grammar({"sentence": Rule("sentence", body, True)}, ("sentence",)))
        result = decode(each)
        pairs.append((" ".join(words[at : at + _FREE]), result.slots.get("free", "")))
        refused.append(result.status != "match")
        others.append(decode(other).status == "match")
    yield "three free words in a sentence, WER", _rate(pairs)
    yield "such sentences refused", share(refused)
    yield "other sentences accepted", share(others)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="accurate")
    parser.add_argument("--half", choices=HALVES, default="report", help="of the speakers")
    options = parser.parse_args()
    system, recordings = Ours(options.model), in_half(corpus("librispeech/dev"), options.half)
    rows = (row for part in (heard_rows, dictation_rows) for row in part(system, recordings))
    print_table(["LibriSpeech dev", options.model], rows)


if __name__ == "__main__":
    main()
