"""Train on AN4's train and dev parts, and report test error rates, pruning losses and training cost."""

import argparse
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import peak_megabytes, print_table, timed
from benchmarks.systems import Ours, corpus, said, write_an4_bigram
from recipes.places import CORPORA
from recognizer.evaluation import score

AN4 = CORPORA / "an4"
UNPRUNED = {"beam": math.inf, "max_active": 10**9, "band": math.inf}


def rows(model: Path, training: list[str], folder: Path) -> Iterator[tuple[str, str]]:
    manifests = [AN4 / "train.jsonl", AN4 / "dev.jsonl"]
    command = [
        sys.executable,
        "-m",
        "recognizer",
        "train",
        *manifests,
        "--lexicon",
        AN4 / "an4.dic",
        *training,
    ]
    _, seconds = timed(lambda: subprocess.run([*command, "-o", model], check=True, stdout=sys.stderr))
    yield "training", f"{seconds:.0f} s of CPU, {peak_megabytes():.0f} MB"
    system, bigram = Ours(str(model)), write_an4_bigram(folder / "bigram.arpa")

    def wer(parts: list[str], lm: Path, reject: bool = False, **settings: float) -> str:
        decode = system.open(lm=lm, reject=reject, **settings)
        total = score([(said(each), decode(each, None).text) for each in corpus(*parts)])
        return f"{100 * total.wer:.2f}%"

    yield "test WER, bigram", wer(["an4/test"], bigram)
    yield "the same, rejection on", wer(["an4/test"], bigram, reject=True)
    yield "test WER, flat unigram", wer(["an4/test"], AN4 / "an4.lm")
    yield "dev and test WER, default beams and band", wer(["an4/dev", "an4/test"], bigram)
    yield "dev and test WER, no beams, no band", wer(["an4/dev", "an4/test"], bigram, **UNPRUNED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `recognizer train`.")
    parser.add_argument("--keep", type=Path, help="save the model here")
    options, training = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(
            ["what", " ".join(training) or "mfcc"],
            rows(options.keep or folder / "an4.model", training, folder),
        )


if __name__ == "__main__":
    main()
