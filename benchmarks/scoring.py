"""Scoring beside jiwer: many utterances, and one very long pair.

The texts are LibriSpeech's transcripts, with one word in ten replaced, dropped or added at random.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jiwer

from benchmarks.common import print_table, timed
from benchmarks.process import run_recognizer
from recipes.places import CORPORA
from recognizer.corpus import read_corpus
from recognizer.evaluation import score

UTTERANCES = 100_000
LONG_PAIR_WORDS = 50_000


def corrupted(text: str, vocabulary: list[str], generator: random.Random) -> str:
    words = []
    for word in text.split():
        if generator.random() < 0.1:
            other = generator.choice(vocabulary)
            words += generator.choice([[other], [other], [], [word, other]])
        else:
            words.append(word)
    return " ".join(words)


def beside_jiwer(references: list[str], hypotheses: list[str]) -> Iterator[tuple[str, ...]]:
    def ours() -> tuple[int, ...]:
        figures = score(zip(references, hypotheses, strict=True)).to_json()
        return tuple(figures[key] for key in ("substitutions", "deletions", "insertions"))

    def theirs() -> tuple[int, ...]:
        output = jiwer.process_words(references, hypotheses)
        return output.substitutions, output.deletions, output.insertions

    work = {"score(): words, characters, confusions, interval": ours, "jiwer.process_words: words": theirs}
    rounds = [{name: timed(function) for name, function in work.items()} for _ in range(3)]
    for name in work:
        counts, seconds = min((times[name] for times in rounds), key=lambda run: run[1])
        yield name, f"{seconds:.1f}", " / ".join(map(str, counts))


def command_row(name: str, references: list[str], hypotheses: list[str]) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "ref.trn"), Path(folder, "hyp.trn")
        for path, texts in zip(paths, (references, hypotheses), strict=True):
            path.write_text("".join(f"{text} (u{number})\n" for number, text in enumerate(texts)))
        run = run_recognizer("score", *paths, "--format", "json")
    return name, f"{run.cpu_seconds:.1f}", f"{run.megabytes:.0f}", f"{json.loads(run.output)['wer']:.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    texts = [r.text or "" for r in read_corpus(parser.parse_args().corpora / "librispeech/train.jsonl")]
    words = " ".join(texts).split()
    generator = random.Random(0)
    references = generator.choices(texts, k=UTTERANCES)
    hypotheses = [corrupted(text, words, generator) for text in references]
    long_text = " ".join(words[:LONG_PAIR_WORDS])
    commands = [
        (f"{UTTERANCES:,} utterances", references, hypotheses),
        (f"one pair of {LONG_PAIR_WORDS:,} words", [long_text], [corrupted(long_text, words, generator)]),
    ]
    print_table(["`recognizer score`", "CPU s", "peak MB", "WER"], (command_row(*row) for row in commands))
    print()
    print_table(
        [f"{UTTERANCES:,} utterances", "CPU s", "sub / del / ins"], beside_jiwer(references, hypotheses)
    )


if __name__ == "__main__":
    main()
