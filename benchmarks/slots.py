"""What compiling and swapping cost, and how it grows. Each row runs in a new process with an empty cache.

python -m benchmarks.slots [--model M] [--corpora FOLDER]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import peak_megabytes, print_table, timed
from recipes.places import CORPORA

TASKS = [
    ("barista", 1),
    ("values", 1000),
    ("values", 10_000),
    ("values", 100_000),
    ("trigram", 1),
    ("rules", 1000),
    ("rules", 10_000),
]
DESCRIPTIONS = {
    "barista": "compile `barista.gram`, loading the model, the lexicon and pynini",
    "values": "swap in {:,} two-word values",
    "trigram": "compile a trigram of LibriSpeech's training text",
    "rules": "read and compile {:,} rules of two two-word phrases each",
}


def random_phrases(count: int) -> list[str]:
    from recognizer.lexicon import english_lexicon

    words = sorted(word for word in english_lexicon().words() if word.isalpha())
    generator = random.Random(0)
    return [" ".join(generator.sample(words, 2)) for _ in range(count)]


def run_task(kind: str, count: int, arguments: argparse.Namespace) -> None:
    from recognizer import Recognizer

    grammar = Path(os.environ["RECOGNIZER_CACHE"], "task.gram")
    if kind == "barista":
        before = peak_megabytes()
        recognizer, seconds = timed(
            lambda: Recognizer(arguments.corpora / "barista/barista.gram", model=arguments.model)
        )
    elif kind == "trigram":
        from benchmarks.systems import corpus, said
        from recognizer.ngram import train_ngram

        trigram = train_ngram(map(said, corpus("librispeech/train")))
        before = peak_megabytes()
        recognizer, seconds = timed(lambda: Recognizer(lm=trigram, model=arguments.model))
    else:
        phrases = random_phrases(count if kind == "values" else 2 * count)
        grammar.write_text("public <call> = call <name> {name} [please]; <name> = <VOID>;")
        first = Recognizer(grammar, model=arguments.model, slots={"name": ["home"]})
        before = peak_megabytes()
        if kind == "values":
            recognizer, seconds = timed(lambda: first.with_slots({"name": phrases}))
        else:
            rules = [
                f"public <r{n}> = ({phrases[2 * n]} | {phrases[2 * n + 1]}) {{s}};" for n in range(count)
            ]
            grammar.write_text("\n".join(rules), encoding="utf-8")
            recognizer, seconds = timed(lambda: Recognizer(grammar, model=first.model))
    memory = f"{peak_megabytes():.0f} MB (+{peak_megabytes() - before:.0f})"
    arcs = len(recognizer.decoder.space.arcs)
    print(f"| {DESCRIPTIONS[kind].format(count)} | {seconds:.2f} s | {memory} | {arcs:,} |")


def scripted_parse_milliseconds() -> float:
    from recognizer.grammar import read_grammar

    grammar = read_grammar("builtin:currency")
    first, *sentences = grammar.sample(501, seed=0)
    grammar.parse(first)
    started = time.perf_counter()  # on the clock, since scripts run in another process
    for sentence in sentences:
        grammar.parse(sentence)
    return 1000 * (time.perf_counter() - started) / len(sentences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--task", type=int, choices=range(len(TASKS)), help="run one row, in this process")
    arguments = parser.parse_args()
    if arguments.task is not None:
        run_task(*TASKS[arguments.task], arguments)
        return
    print_table(["task", "CPU time", "largest process (growth)", "arcs"], [])
    for task in range(len(TASKS)):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", "benchmarks.slots", *sys.argv[1:], "--task", str(task)]
            subprocess.run(command, env=os.environ | {"RECOGNIZER_CACHE": cache}, check=True)
    milliseconds = scripted_parse_milliseconds()
    job = "parse a sentence of `builtin:currency`, running its scripts, on the clock"
    print(f"| {job} | {milliseconds:.2f} ms |  |  |")


if __name__ == "__main__":
    main()
