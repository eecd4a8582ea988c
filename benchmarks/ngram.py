"""Perplexity by smoothing beside KenLM, and how time and memory grow: python -m benchmarks.ngram"""

import argparse
import importlib.util
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.common import print_table, timed
from recipes.places import CORPORA
from recognizer.corpus import read_corpus
from recognizer.ngram import Smoothing, perplexity, read_arpa, train_ngram


def texts(manifest: Path) -> list[str]:
    return [recording.text for recording in read_corpus(manifest) if recording.text]


def kenlm_perplexity(path: Path, sentences: list[str]) -> str:
    if not importlib.util.find_spec("kenlm"):
        return "not installed"
    import kenlm

    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    model = kenlm.Model(str(path), config)
    scores = [score for text in sentences for score, _, unknown in model.full_scores(text) if not unknown]
    return f"{10 ** -np.mean(scores):.3f}"


def perplexity_row(corpus: Path, order: int, smoothing: Smoothing, path: Path) -> list[object]:
    train_ngram(texts(corpus / "train.jsonl"), order, smoothing=smoothing).write(path)
    dev = texts(corpus / "dev.jsonl")
    ours = perplexity(read_arpa(path), dev).perplexity
    return [corpus.name, order, smoothing, f"{ours:.3f}", kenlm_perplexity(path, dev)]


def resident_peak() -> float:
    """In MB. Unlike getrusage's figure, this one does not start from the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def train_random_text(word_count: int, path: Path) -> list[str]:
    """Words drawn independently from a Zipf distribution."""
    before = resident_peak()
    numbers = np.random.default_rng(0).zipf(1.1, (word_count // 10, 10)) % 20_000
    sentences = ([f"w{number}" for number in row.tolist()] for row in numbers)
    model, seconds = timed(lambda: train_ngram(sentences, 3))
    seconds += timed(lambda: model.write(path))[1]
    return [f"{sum(model.counts):,}", f"{seconds:.1f} s, {resident_peak() - before:.0f} MB"]


def load(path: Path) -> list[str]:
    before = resident_peak()
    seconds = timed(lambda: read_arpa(path).acceptor())[1]
    return [f"{seconds:.1f} s, {resident_peak() - before:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    corpora = parser.parse_args().corpora
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
    ):
        path = Path(folder, "model.lm")
        print_table(
            ["dev text", "order", "smoothing", "perplexity", "KenLM on the same file"],
            (
                perplexity_row(corpora / name, order, smoothing, path)
                for name in ("an4", "librispeech")
                for order in (2, 3)
                for smoothing in get_args(Smoothing)
            ),
        )
        print()
        print_table(
            ["n-grams", "train and write", "read and build G"],
            (
                fresh.submit(train_random_text, words, path).result() + fresh.submit(load, path).result()
                for words in (150_000, 1_750_000)
            ),
        )


if __name__ == "__main__":
    main()
