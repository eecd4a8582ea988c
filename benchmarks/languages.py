"""Typed grammars in the seven dev languages: a loop of each one's words, and its sentences as a list."""

import argparse

import numpy as np

from benchmarks.common import print_table
from benchmarks.rejection import Measurements, by_language
from benchmarks.systems import HALVES, Ours, corpus, in_half
from recognizer.corpus import Recording
from recognizer.evaluation import score
from recognizer.grammar import Grammar
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import Repeat, Rule, choice
from recognizer.support.text import fold


def word_loop_errors(system: Ours, language: str, everything: list[Recording], half: str) -> float:
    """The loop has the words of both halves."""
    words = {fold(word): word for each in everything for word in spoken_words(each.text or "")}
    loop = Grammar({"words": Rule("words", Repeat(choice(words.values()), 1, None))}, ("words",))
    decode = system.open(loop, language=language, reject=False)
    return (
        100 * score([(each.text or "", decode(each).text) for each in in_half(everything, half)]).words.rate
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="accurate")
    parser.add_argument("--half", choices=HALVES, default="report", help="of the speakers")
    options = parser.parse_args()
    system, rows = Ours(options.model), []
    measurements = Measurements(system, options.half)
    for language, everything in by_language(corpus("languages/dev")).items():
        own = in_half(everything, options.half)
        shares = [
            float(figure.partition("%")[0])
            for _, figure in measurements.listed_sentences("", {language: own})
        ]
        rows.append(
            [language, len(own), word_loop_errors(system, language, everything, options.half), *shares]
        )
    rows.append(["mean", "", *np.mean([row[2:] for row in rows], axis=0)])
    header = [
        "language",
        "sentences",
        "word loop, WER",
        "listed, right and accepted",
        "a word swapped, accepted",
    ]
    print_table(header, ([*row[:2], *(f"{figure:.1f}%" for figure in row[2:])] for row in rows))


if __name__ == "__main__":
    main()
