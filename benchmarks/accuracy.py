"""Accuracy, false accepts and calibration of a bundled model, or of PocketSphinx, on real speech."""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import CORPORA, print_table
from recognizer import Recognizer, Result, load_model
from recognizer.audio import read_audio
from recognizer.corpus import Recording, normalized_words, read_corpus
from recognizer.evaluation import add_noise, score
from recognizer.evaluation.answer import check_meaning
from recognizer.grammar import phrase_grammar, read_grammar
from recognizer.ngram import train_ngram

BARISTA = CORPORA / "barista/barista.gram"
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
Row = tuple[str, str]
Decode = Callable[[Recording, float | None], Result]


def corpus(*names: str) -> list[Recording]:
    return [recording for name in names for recording in read_corpus(CORPORA / f"{name}.jsonl")]


def said(recording: Recording) -> str:
    return " ".join(normalized_words(recording.text or ""))


def write_an4_bigram(path: Path) -> Path:
    train_ngram(map(said, corpus("an4/train", "an4/dev")), order=2).write(path)
    return path


@cache
def kitchen() -> np.ndarray:
    return read_audio(CORPORA / "barista/kitchen.flac")


def heard(audio: Path, id: str, snr: float | None) -> np.ndarray:
    return read_audio(audio) if snr is None else add_noise(read_audio(audio), kitchen(), snr, id)


class Ours:
    def __init__(self, model: str) -> None:
        self.model = load_model(model)
        self._frames = cache(lambda *source: self.model.front_end.frames(heard(*source)))

    def open(self, grammar: Path | None = None, phrases: Sequence[str] = (), **options: Any) -> Decode:
        recognizer = Recognizer(phrase_grammar(phrases) if phrases else grammar, model=self.model, **options)
        return lambda recording, snr: recognizer.decode_frames(
            self._frames(recording.audio, recording.id, snr)
        )


class Peer:
    """PocketSphinx has no rejection to switch: any words that the grammar accepts are a match."""

    def open(self, grammar: Path | None = None, phrases: Sequence[str] = (), **options: Any) -> Decode:
        from benchmarks.peers.pocketsphinx import PocketSphinx

        peer = PocketSphinx(grammar, phrases=phrases or None, lm=options.get("lm"))
        tree = phrase_grammar(phrases) if phrases else grammar and read_grammar(grammar)

        def decode(recording: Recording, snr: float | None) -> Result:
            text = peer.decode(heard(recording.audio, recording.id, snr))
            parse = tree.parse(text) if tree and text else None
            if tree and not parse:
                return Result("no_match")
            return Result("match", text, intent=parse and parse.intent, slots=parse.slots if parse else {})

        return decode


def share(outcomes: Sequence[bool]) -> str:
    return f"{100 * np.mean(outcomes):.1f}% ({sum(outcomes)} of {len(outcomes)})"


class Measurements:
    """`outcomes` collects (confidence, right) for each accepted utterance and each dictated word."""

    def __init__(self, system: Ours | Peer) -> None:
        self.system = system
        self.outcomes: dict[str, list[tuple[float, bool]]] = {"utterances": [], "words": []}

    def orders(self) -> Iterator[Row]:
        decode, orders = self.system.open(BARISTA), corpus("barista/orders")
        for snr in (None, 24, 12, 6):
            results = [decode(order, snr) for order in orders]
            checks = [check_meaning(o, r.intent, r.slots, True) for o, r in zip(orders, results, strict=True)]
            condition = "clean" if snr is None else f"at {snr} dB"
            yield f"barista orders right, {condition}", share([check.right for check in checks])
            exact = [
                c.right and len(r.slots) == len(o.slots or {})
                for c, r, o in zip(checks, results, orders, strict=True)
            ]
            yield "the same, with no extra slot", share(exact)
            yield "rejected", share([result.status != "match" for result in results])

    def false_accepts(self) -> Iterator[Row]:
        decode = self.system.open(BARISTA)
        others = corpus("librispeech/dev", "noise/test")
        yield (
            "false accepts, barista grammar",
            share([decode(each, None).status == "match" for each in others]),
        )
        decode = self.system.open(phrases=["yes", "no", "stop", "go"])
        for names in (["librispeech/dev"], ["noise/test"], ["fsdd/test"], ["arabic/enroll", "arabic/test"]):
            accepted = [decode(each, None).status == "match" for each in corpus(*names)]
            yield f"false accepts, yes/no/stop/go, {names[0].split('/')[0]}", share(accepted)

    def short_phrases(self) -> Iterator[Row]:
        short = [each for each in corpus("an4/dev", "an4/test") if len(said(each).split()) <= 2]
        decode = self.system.open(phrases=sorted(set(map(said, short))))
        yield "AN4 phrases of one or two words, right and accepted", share(self._right(decode, short))
        digits = corpus("fsdd/test")
        yield (
            "fsdd digits, no rejection",
            share(self._right(self.system.open(phrases=DIGITS, reject=False), digits)),
        )
        decode = self.system.open(phrases=DIGITS)
        yield (
            "fsdd digits, right and accepted",
            share([decode(each, None).text == said(each) for each in digits]),
        )

    def dictation(self) -> Iterator[Row]:
        with tempfile.TemporaryDirectory() as folder:
            bigram = write_an4_bigram(Path(folder, "an4.arpa"))
            decoders = {
                "no rejection": self.system.open(lm=bigram, reject=False),
                "rejection on": self.system.open(lm=bigram),
            }
        for name, decode in decoders.items():
            total = score([(said(each), decode(each, None).text) for each in corpus("an4/test")])
            yield f"AN4 test WER, bigram, {name}", f"{100 * total.wer:.2f}%"

    def calibration(self) -> Iterator[Row]:
        """Dictation with a small language model, which errs often enough to fill every bin."""
        from rapidfuzz.distance import Levenshtein

        for train, test in (("librispeech/train", "librispeech/dev"), ("an4/train", "an4/test")):
            decode = self.system.open(lm=train_ngram(map(said, corpus(train)), order=1))
            results = [(said(each).split(), decode(each, None)) for each in corpus(test)]
            yield f"{test} dictation accepted", share([result.status == "match" for _, result in results])
            for truth, result in results:
                words = result.text.split()
                wrong = {edit.dest_pos for edit in Levenshtein.editops(truth, words) if edit.tag != "delete"}
                self.outcomes["words"] += [(w.confidence, n not in wrong) for n, w in enumerate(result.words)]
                self.outcomes["utterances"] += [(result.confidence, words == truth)] * bool(words)
        for kind, outcomes in self.outcomes.items():
            stated, right, counts = reliability(outcomes)
            error = np.average(np.abs(stated - right), weights=counts)
            yield f"calibration error, {len(outcomes)} {kind}", f"{100 * error:.1f} points"

    def _right(self, decode: Decode, recordings: Sequence[Recording]) -> list[bool]:
        results = [(decode(each, None), said(each)) for each in recordings]
        self.outcomes["utterances"] += [(r.confidence, r.text == text) for r, text in results if r.text]
        return [result.text == text for result, text in results]


def reliability(outcomes: Sequence[tuple[float, bool]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the confidence scale that was used: mean confidence, share right, and count."""
    confidences, right = np.array(outcomes).T
    bins = np.minimum(confidences * 10, 9).astype(int)
    counts = np.bincount(bins)
    used = counts > 0
    return (
        np.bincount(bins, confidences)[used] / counts[used],
        np.bincount(bins, right)[used] / counts[used],
        counts[used],
    )


def plot_calibration(outcomes: dict[str, list[tuple[float, bool]]], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((4.4, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for kind, listed in outcomes.items():
        stated, right, counts = reliability(listed)
        spread = np.sqrt((right * (1 - right) + 0.25 / counts) / counts)
        axes.errorbar(stated, right, spread, marker="o", markersize=4, label=f"{len(listed):,} {kind}")
    axes.set(title=title, xlabel="confidence", ylabel="share right, with standard error", ylim=(0, 1.02))
    axes.legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parts = ["orders", "false_accepts", "short_phrases", "dictation", "calibration"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", help="compact, accurate, a model file, or pocketsphinx")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--plot", type=Path, help="where to draw the calibration")
    options = parser.parse_args()
    is_peer = options.system == "pocketsphinx"
    measurements = Measurements(Peer() if is_peer else Ours(options.system))
    chosen = [part for part in options.only if not (is_peer and part == "calibration")]
    print_table(["what", options.system], (row for part in chosen for row in getattr(measurements, part)()))
    if options.plot:
        plot_calibration(measurements.outcomes, options.system, options.plot)


if __name__ == "__main__":
    main()
