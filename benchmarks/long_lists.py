"""Finding the spoken phrase among 10,000 two-word slot values, in real speech, with no rejection.

python -m benchmarks.long_lists [--model M] [--corpora FOLDER]
"""

import argparse
import random
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, timed
from benchmarks.systems import in_half, share
from recipes.places import CORPORA
from recognizer import Model, Recognizer, Result, load_model
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording, read_corpus
from recognizer.grammar import phrase_grammar

VALUES = 10_000
SHORTEST_WORD = 4
MARGIN_SECONDS = 0.03

Trial = tuple[np.ndarray, str]


def is_long(*words: str) -> bool:
    return all(word.isalpha() and len(word) >= SHORTEST_WORD for word in words)


def cut_pairs(recordings: list[Recording], model: Model) -> Iterator[Trial]:
    """One pair of neighbouring words from each recording, cut out where a forced alignment puts it."""
    generator = random.Random(0)
    for recording in recordings:
        samples = read_audio(recording.audio, recording.start, recording.end)
        aligner = Recognizer(phrase_grammar([str(recording.text).lower()]), model=model, reject=False)
        pairs = [(a, b) for a, b in pairwise(aligner.decode(samples).words) if is_long(a.word, b.word)]
        if pairs:
            first, second = generator.choice(pairs)
            start, end = max(first.start - MARGIN_SECONDS, 0), second.end + MARGIN_SECONDS
            yield samples[int(start * SAMPLE_RATE) : int(end * SAMPLE_RATE)], f"{first.word} {second.word}"


def padded_list(wanted: list[str], texts: list[str]) -> list[str]:
    """`wanted`, and other pairs of neighbouring words from the same kind of text."""
    others = sorted(
        {" ".join(pair) for text in texts for pair in pairwise(text.lower().split()) if is_long(*pair)}
    )
    random.Random(0).shuffle(others)
    return list(dict.fromkeys([*wanted, *others]))[:VALUES]


def _found(results: list[Result], slot: str, trials: list[Trial]) -> str:
    return share([result.slots.get(slot) == said for result, (_, said) in zip(results, trials, strict=True)])


def row(name: str, recognizer: Recognizer, slot: str, trials: list[Trial]) -> list[str]:
    recognizer.decode(trials[0][0])
    results, seconds = timed(lambda: [recognizer.decode(samples) for samples, _ in trials])
    speed = seconds * SAMPLE_RATE / sum(len(samples) for samples, _ in trials)
    return [name, _found(results, slot, trials), f"{1000 * speed:.0f}"]


def rows(corpora: Path, model: Model) -> Iterator[list[str]]:
    texts = [str(recording.text) for recording in read_corpus(corpora / "librispeech/train.jsonl")]

    trials = list(cut_pairs(read_corpus(corpora / "librispeech/dev.jsonl"), model))
    values = padded_list([said for _, said in trials], texts)
    recognizer = Recognizer(phrase_grammar(["none"]), slots={"phrase": values}, model=model, reject=False)
    yield row(
        f"two words cut from a LibriSpeech dev sentence, among {len(values):,}", recognizer, "phrase", trials
    )

    orders = in_half(read_corpus(corpora / "barista/orders.jsonl"), "report")
    drinks = [(order.audio, order.slots["coffeeDrink"]) for order in orders if order.slots]
    trials = [(read_audio(audio), drink) for audio, drink in drinks if len(drink.split()) == 2]
    values = padded_list([drink for _, drink in trials], texts)
    recognizer = Recognizer(
        corpora / "barista/barista.gram", slots={"coffeeDrink": values}, model=model, reject=False
    )
    yield row(
        f"the two-word drink in a barista order, among {len(values):,}", recognizer, "coffeeDrink", trials
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    arguments = parser.parse_args()
    print_table(
        ["speech", "found", "CPU ms a second"],
        rows(arguments.corpora, load_model(arguments.model)),
    )


if __name__ == "__main__":
    main()
