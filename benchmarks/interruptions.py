"""What dropping frames does to AN4 with a 300 ms burst of noise inserted inside a word, and without.

Dev speech gets bursts from noise/train, and is for choosing; test speech gets them from noise/test.
A burst is a clip's loudest 300 ms, as loud as the speech's loudest, put in the middle half of a random word.
"""

import argparse
import math
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from recipes.places import CORPORA
from recognizer import Recognizer
from recognizer.alignment import Finder
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import read_corpus
from recognizer.evaluation import score
from recognizer.grammar import phrase_grammar
from recognizer.ngram import train_ngram

BURST = round(0.3 * SAMPLE_RATE)
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def loudest(samples: np.ndarray) -> np.ndarray:
    energy = np.cumsum(np.square(samples, dtype=np.float64))
    start = int((energy[BURST:] - energy[:-BURST]).argmax())
    return samples[start : start + BURST]


def interrupted(
    samples: np.ndarray, word: tuple[float, float], burst: np.ndarray, share: float
) -> np.ndarray:
    cut = round(SAMPLE_RATE * (word[0] + share * (word[1] - word[0])))
    return np.concatenate([samples[:cut], burst * (loudest(samples).std() / burst.std()), samples[cut:]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--drop-costs", type=float, nargs="+", help="Default: the model's.")
    parser.add_argument("--repeats", type=int, default=3, help="Interrupted copies of each recording.")
    options = parser.parse_args()
    an4, random = options.corpora / "an4", np.random.default_rng(0)
    bigram = train_ngram([str(r.text) for r in read_corpus(an4 / "train.jsonl")], order=2)
    recognizer = Recognizer(lm=bigram, model=options.model, reject=False)
    clips = read_corpus(options.corpora / f"noise/{'train' if options.split == 'dev' else 'test'}.jsonl")
    bursts = [loudest(read_audio(clip.audio)) for clip in clips]

    clean, noisy = [], []
    for recording in read_corpus(an4 / f"{options.split}.jsonl"):
        samples, text = read_audio(recording.audio), str(recording.text)
        finder = Finder(samples, model=recognizer.model)
        words = [(word.start or 0, word.end or 0) for word in finder.align(text) if word.found]
        clean.append((text, finder.frames))
        for _ in range(options.repeats if words else 0):
            word, burst = words[random.integers(len(words))], bursts[random.integers(len(bursts))]
            noisy.append(
                (text, recognizer.frames(interrupted(samples, word, burst, random.uniform(0.25, 0.75))))
            )

    # To be rejected: noises and other speech under a one-word grammar, where dropping could hide most.
    digits = Recognizer(phrase_grammar(DIGITS), model=recognizer.model)
    others = [frames for text, frames in clean if text.lower() not in DIGITS]
    others += [digits.frames(clip.audio) for clip in clips[:80]]
    others += [digits.frames(r.audio) for r in read_corpus(options.corpora / "arabic/test.jsonl")[::2]]

    def measure(drop_cost: float) -> tuple[float, float, int]:
        dropping, judging = (r.with_settings(drop_cost=drop_cost) for r in (recognizer, digits))
        rates = [
            score([(text, dropping.decode_frames(f).text) for text, f in part]).wer for part in (clean, noisy)
        ]
        return rates[0], rates[1], sum(judging.decode_frames(frames).status == "match" for frames in others)

    plain = measure(math.inf)

    def row(drop_cost: float) -> list[str]:
        quiet, loud, false = plain if drop_cost == math.inf else measure(drop_cost)
        removed = (plain[1] - loud) / (plain[1] - plain[0])
        return [
            f"{drop_cost:g}",
            f"{quiet:.2%}",
            f"{loud:.2%}",
            f"{removed:.0%}",
            f"{false} of {len(others)}",
        ]

    header = ["drop cost", "clean WER", "WER with bursts", "added errors removed", "false accepts"]
    print_table(header, map(row, [math.inf, *(options.drop_costs or [recognizer.settings.drop_cost])]))


if __name__ == "__main__":
    main()
