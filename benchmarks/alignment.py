"""Ordered steps, spotting and forced alignment in long recordings made of LibriSpeech dev utterances."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from benchmarks.common import peak_megabytes, print_table, timed
from recipes.places import CORPORA
from recognizer import Recognizer
from recognizer.alignment import Finder, Span
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import read_corpus
from recognizer.grammar import phrase_grammar
from recognizer.model import Model, load_model

TOLERANCE = 0.3
Spoken = tuple[str, np.ndarray]


class Place(NamedTuple):
    text: str
    start: float
    end: float

    def holds(self, start: float | None, end: float | None) -> bool:
        return (
            start is not None
            and end is not None
            and max(abs(start - self.start), abs(end - self.end)) <= TOLERANCE
        )


def spoken(manifest: Path) -> list[Spoken]:
    return [(str(r.text).lower(), read_audio(r.audio)) for r in read_corpus(manifest)]


def joined(parts: list[Spoken]) -> tuple[np.ndarray, list[Place]]:
    ends = np.cumsum([len(samples) for _, samples in parts]) / SAMPLE_RATE
    places = [
        Place(text, end - len(x) / SAMPLE_RATE, end) for (text, x), end in zip(parts, ends, strict=True)
    ]
    return np.concatenate([samples for _, samples in parts]), places


def cut_by_loudness(samples: np.ndarray) -> np.ndarray:
    """So that a phrase's true times owe nothing to the model.

    AN4 recordings often start with a click or a breath, so this finds vowels and adds room for consonants.
    """
    blocks = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    levels = median_filter(blocks.std(1), 9)
    loud = np.flatnonzero(levels > levels.max() / 8)
    return blocks[max(0, loud[0] - 15) : loud[-1] + 20].ravel()


def steps_row(model: Model, talk: list[Spoken], phrases: list[Spoken], trials: int) -> list[str]:
    """AN4 phrases of one to five words go between the utterances of ten minutes of other speech."""
    random = np.random.default_rng(0)
    usable = list({text: samples for text, samples in phrases if len(text.split()) <= 5}.items())
    found = plain = invented = 0
    for _ in range(trials):
        parts = [talk[index] for index in random.permutation(len(talk))]
        parts = parts[: np.searchsorted(np.cumsum([len(x) for _, x in parts]), 600 * SAMPLE_RATE) + 1]
        *chosen, absent = (usable[index] for index in random.choice(len(usable), 6, replace=False))
        slots = np.sort(random.choice(len(parts), 5, replace=False)) + np.arange(5)
        for slot, (text, samples) in zip(slots, chosen, strict=True):
            phrase = cut_by_loudness(samples)
            parts.insert(slot, (text, phrase * (parts[slot - 1][1].std() / phrase.std())))
        samples, places = joined(parts)
        truth, texts = [places[slot] for slot in slots], [text for text, _ in chosen]
        finder = Finder(samples, model=model)
        found += sum(place.holds(s.start, s.end) for place, s in zip(truth, finder.steps(texts), strict=True))
        invented += finder.steps([*texts[:2], absent[0], *texts[2:]])[2].found

        # Plain DTW: the same templates in the same order, with nothing but silence between the words.
        settings = {"reject": False, "beam": np.inf, "max_active": 10**6, "drop_cost": np.inf}
        words = (
            Recognizer(phrase_grammar([" ".join(texts)]), model=model, **settings)
            .decode_frames(finder.frames)
            .words
        )
        lasts = np.cumsum([len(text.split()) for text in texts])
        for place, first, last in zip(truth, [0, *lasts], lasts, strict=False):
            plain += place.holds(words[first].start, words[last - 1].end)
    return [f"{found} of {5 * trials}", f"{plain} of {5 * trials}", f"{invented} of {trials}"]


def spotting_rows(finder: Finder, places: list[Place], thresholds: list[float]) -> Iterator[list[str]]:
    """A detection is right if its utterance's transcript has the phrase's letters, as "walked" has "walk"."""
    random = np.random.default_rng(0)
    for length, letters in ((1, 6), (2, 9)):
        runs = [
            [" ".join(words[i : i + length]) for i in range(len(words) - length + 1)]
            for words in (place.text.split() for place in places)
        ]
        phrases = random.choice(
            sorted({r for run in runs for r in run if len(r) >= letters}), 40, replace=False
        )
        spans, seconds = timed(lambda wanted=phrases: finder.spot(wanted.tolist(), min(thresholds)))
        ends, hours = [place.end for place in places], finder.seconds / 3600 * len(phrases)
        said = {(p, index): run.count(p) for p in phrases for index, run in enumerate(runs) if p in run}
        for threshold in thresholds:
            hits = [
                (s.text, int(np.searchsorted(ends, s.start or 0)))
                for s in spans
                if (s.score or 0) >= threshold
            ]
            right = sum(min(count, hits.count(key)) for key, count in said.items())
            false = sum(phrase not in places[index].text for phrase, index in hits)
            found = f"{right} of {sum(said.values())}"
            yield [str(length), f"{threshold:g}", found, f"{false / hours:.2f}", f"{seconds / hours:.2f}"]


def unsaid_pairs(finder: Finder, places: list[Place]) -> str:
    """Pairs of the recording's own words that it never has together."""
    random, text = np.random.default_rng(0), " ".join(place.text for place in places)
    words = [word for word in text.split() if len(word) > 3]
    pairs = {" ".join(random.choice(words, 2)) for _ in range(300)}
    unsaid = sorted(pair for pair in pairs if pair not in text)
    return f"{len({span.text for span in finder.spot(unsaid)})} of {len(unsaid)}"


def transcript_rows(finder: Finder, places: list[Place]) -> Iterator[list[str]]:
    """The only true times are the utterances' own, so a word is right if it lies in its utterance."""
    for name, left_out, unsaid in (
        ("exact", 0, 0),
        ("lacks every tenth utterance", 10, 0),
        ("ten extra sentences", 0, 10),
    ):
        owners: list[Place | None] = []
        text: list[str] = []
        for index, place in enumerate(places):
            if unsaid and index % (len(places) // unsaid + 1) == 5:
                extra = places[index - 100].text.split()
                text, owners = text + extra, owners + [None] * len(extra)
            if not left_out or index % left_out:
                text, owners = text + place.text.split(), owners + [place] * len(place.text.split())
        spans, seconds = timed(lambda words=text: finder.align(" ".join(words)))
        pairs = list(zip(spans, owners, strict=True))
        inside = [_inside(span, place) for span, place in pairs if place]
        refused = [not span.found for span, place in pairs if not place]
        marked = f"{sum(refused)} of {len(refused)}" if refused else ""
        yield [name, f"{sum(inside):,} of {len(inside):,}", marked, f"{seconds:.1f}"]


def _inside(span: Span, place: Place) -> bool:
    return span.found and place.start - 0.1 <= (span.start or 0) and (span.end or 0) <= place.end + 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="Of AN4, for the steps.")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--thresholds", type=float, nargs="+", default=[0.7, 0.9, 0.99])
    parser.add_argument("--parts", nargs="+", default=["steps", "spot", "transcript"])
    options = parser.parse_args()
    model, talk = load_model(options.model), spoken(options.corpora / "librispeech/dev.jsonl")
    if "steps" in options.parts:
        row = steps_row(model, talk, spoken(options.corpora / f"an4/{options.split}.jsonl"), options.trials)
        print_table(["steps found within 0.3 s", "by plain DTW", "absent steps reported as found"], [row])
    if {"spot", "transcript"} & set(options.parts):
        samples, places = joined(talk)
        finder = Finder(samples, model=model)
    if "spot" in options.parts:
        header = [
            "words",
            "threshold",
            "found",
            "false alarms a phrase an hour",
            "CPU seconds a phrase an hour",
        ]
        print_table(header, spotting_rows(finder, places, options.thresholds))
        print("pairs that were never said, found:", unsaid_pairs(finder, places))
    if "transcript" in options.parts:
        header = ["transcript", "words in their utterance", "unsaid words reported", "CPU seconds"]
        print_table(header, transcript_rows(finder, places))
        print(
            f"{finder.seconds / 60:.0f} minutes; peak memory {peak_megabytes():.0f} MB, with all the samples"
        )


if __name__ == "__main__":
    main()
