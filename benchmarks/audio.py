"""CPU time to read audio as 16 kHz mono, beside libsndfile with the same resampler."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.common import print_table, timed
from recipes.places import CORPORA
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import read_corpus

SETS = {"AN4, FLAC": "an4/dev", "barista, Opus": "barista/orders", "FSDD, 8 kHz FLAC": "fsdd/test"}


def with_libsndfile(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32")
    return samples if rate == SAMPLE_RATE else soxr.resample(samples, rate, SAMPLE_RATE)


def cost(read: Callable[[Path], np.ndarray], paths: list[Path]) -> str:
    samples, seconds = min(timed(lambda: sum(len(read(path)) for path in paths)) for _ in range(3))
    return f"{seconds / samples * SAMPLE_RATE:.5f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    corpora = parser.parse_args().corpora
    files = {
        name: [r.audio for r in read_corpus(corpora / f"{stem}.jsonl")[:100]] for name, stem in SETS.items()
    }
    print_table(
        ["CPU s for a second of audio", "read_audio", "libsndfile"],
        ((name, cost(read_audio, paths), cost(with_libsndfile, paths)) for name, paths in files.items()),
    )


if __name__ == "__main__":
    main()
