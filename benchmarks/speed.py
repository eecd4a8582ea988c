"""CPU time beside error rate on AN4, for us, PocketSphinx and Kaldi: python -m benchmarks.speed"""

import argparse
import tempfile
import wave
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, timed
from benchmarks.stages import print_stages
from recipes.places import CORPORA
from recognizer import Recognizer
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording, read_corpus
from recognizer.evaluation import score
from recognizer.ngram import train_ngram
from recognizer.support.files import atomic_write, cache_folder

System = Callable[[Sequence[Path]], list[str]]
KALDI, POCKETSPHINX = "Kaldi monophone", "PocketSphinx"
# The systems take turns on batches of files, so that a busy spell of the machine slows them all.
_BATCH = 270


def as_wav(recording: Recording, work: Path) -> Path:
    """Kaldi reads only WAV, so every system gets WAV."""
    path = work / "audio" / f"{recording.id}.wav"
    if not path.exists():
        with atomic_write(path) as file, wave.open(file, "wb") as wav:
            wav.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            wav.writeframes(np.rint(read_audio(recording.audio) * 32768).astype("<i2").tobytes())
    return path


def ours(recognizer: Recognizer, files: Sequence[Path]) -> list[str]:
    return [recognizer.decode(file).text for file in files]


def peers(
    options: argparse.Namespace, lm: Path, training: list[Recording], test: list[Recording]
) -> dict[str, System]:
    systems: dict[str, System] = {}
    dictionary = options.corpora / "an4" / "an4.dic"
    if "kaldi" in options.peers:
        from benchmarks.peers.kaldi import Kaldi

        speakers = {as_wav(each, options.work): str(each.speaker) for each in training + test}
        kaldi = Kaldi(options.work / "kaldi", speakers, options.kaldi)
        if not kaldi.trained:
            kaldi.train({as_wav(each, options.work): each.text or "" for each in training}, dictionary)
        kaldi.compile(lm)
        systems[KALDI] = kaldi.decode
    if "pocketsphinx" in options.peers:
        from benchmarks.peers.pocketsphinx import PocketSphinx

        sphinx = PocketSphinx(lm=lm, dictionary=dictionary)
        systems[POCKETSPHINX] = lambda files: list(map(sphinx.decode, files))
    return systems


def race(systems: dict[str, System], files: list[Path], references: list[str]) -> None:
    """`references` are the texts of the first files."""
    seconds: Counter[str] = Counter()
    texts: dict[str, list[str]] = {name: [] for name in systems}
    for system in systems.values():
        system(files[:1])  # loads the kernels, and brings the programs into memory
    for first in range(0, len(files), _BATCH):
        for name, system in systems.items():
            found, spent = timed(partial(system, files[first : first + _BATCH]))
            texts[name] += found
            seconds[name] += spent
    duration = sum(len(read_audio(file)) for file in files) / SAMPLE_RATE
    print(f"{len(files):,} files, {duration / 60:.1f} minutes; WER from {len(references)} test files\n")
    rivals = [name for name in (KALDI, POCKETSPHINX) if name in systems]
    header = ["system", "WER", "CPU s", "CPU ms for a second of audio"]
    print_table(
        header + [f"times faster than {rival}" for rival in rivals],
        (
            [
                name,
                f"{score(list(zip(references, texts[name], strict=False))).wer:.1%}",
                f"{seconds[name]:.1f}",
                f"{1000 * seconds[name] / duration:.2f}",
                *(f"{seconds[rival] / seconds[name]:.2f}" for rival in rivals),
            ]
            for name in systems
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--model", action="append", help="repeatable; default: compact and accurate")
    parser.add_argument(
        "--peers", nargs="*", choices=["kaldi", "pocketsphinx"], default=["kaldi", "pocketsphinx"]
    )
    parser.add_argument("--kaldi", type=Path, help="the folder of Kaldi's binaries, if not on the PATH")
    parser.add_argument("--work", type=Path, default=cache_folder() / "speed", help="keeps Kaldi's model")
    parser.add_argument("--parts", nargs="+", choices=["race", "stages"], default=["race", "stages"])
    parser.add_argument("--test-only", action="store_true", help="time only the test files")
    options = parser.parse_args()
    train, dev, test = (
        read_corpus(options.corpora / "an4" / f"{part}.jsonl") for part in ("train", "dev", "test")
    )
    files = [as_wav(each, options.work) for each in (test if options.test_only else test + dev + train)]

    with tempfile.TemporaryDirectory() as folder:
        train_ngram([each.text or "" for each in train + dev], 2).write(lm := Path(folder, "bigram.lm"))
        recognizers = {
            model: Recognizer(lm=lm, model=model) for model in options.model or ["compact", "accurate"]
        }
        named = {Path(model).stem: recognizer for model, recognizer in recognizers.items()}
        if "race" in options.parts:
            systems: dict[str, System] = {name: partial(ours, each) for name, each in named.items()}
            name, first = next(iter(named.items()))
            systems[f"{name}, 10-best"] = partial(ours, first.with_settings(nbest=10))
            race(systems | peers(options, lm, train + dev, test), files, [each.text or "" for each in test])
        if "stages" in options.parts:
            print_stages(named, files[: len(test)])


if __name__ == "__main__":
    main()
