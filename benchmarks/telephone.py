"""For telephone dialogues: dates as callers say them, no false keys, and knowing when speech begins."""

import argparse
from collections.abc import Iterator

import numpy as np

from benchmarks.common import print_table
from benchmarks.conditions import CONDITIONS
from benchmarks.interruptions import loudest
from benchmarks.systems import BARISTA, Ours, Row, corpus, in_half, said, share
from recipes.places import CORPORA
from recognizer import Recognizer, Stream
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.audio.tones import find_keys
from recognizer.grammar import read_grammar

_PACKET = 320


def dates(system: Ours) -> Iterator[Row]:
    """A date is right if it has the value that `dates` gives its transcript. One that has none is not."""
    decode, grammar = system.open("dates"), read_grammar("dates")
    births = [each for each in corpus("an4/dev", "an4/test") if "cen8" in each.id]
    wanted = [(parse := grammar.parse(said(each))) and parse.slots for each in births]
    for name in ("clean", "over a telephone"):
        results = [
            (decode(each, CONDITIONS[name]).slots, slots) for each, slots in zip(births, wanted, strict=True)
        ]
        yield (
            f"AN4's dates of birth right and accepted, {name}",
            share([got == slots for got, slots in results]),
        )
        yield f"wrong and accepted, {name}", share([got not in ({}, slots) for got, slots in results])


def _first_speaking(recognizer: Recognizer, samples: np.ndarray) -> float:
    stream = Stream(recognizer)
    for at in range(0, len(samples), _PACKET):
        if stream.push(samples[at : at + _PACKET]) or stream.in_turn:
            return (at + _PACKET) / SAMPLE_RATE
    return np.inf


def prompts(system: Ours) -> Iterator[Row]:
    """Speech begins with the first word that decoding the whole recording finds."""
    recognizer, delays = Recognizer(BARISTA, model=system.model, reject=False), []
    for order in in_half(corpus("barista/orders"), "report"):
        samples = read_audio(order.audio)
        delays.append(_first_speaking(recognizer, samples) - recognizer.decode(samples).words[0].start)
    yield (
        "speech is known to have begun after: median, 95%",
        ", ".join(f"{each:.2f} s" for each in np.percentile(delays, [50, 95])),
    )
    hiss = np.random.default_rng(0).normal(0, 3e-4, 2 * SAMPLE_RATE).astype("f")
    bursts = [loudest(read_audio(clip.audio)) for clip in corpus("noise/test")]
    stops = [
        _first_speaking(recognizer, np.insert(hiss, SAMPLE_RATE, burst / 3 / np.abs(burst).max())) < np.inf
        for burst in bursts
    ]
    yield "sneezes, barks and other bursts of 0.3 s taken for speech", share(stops)


def keys(system: Ours) -> Iterator[Row]:
    manifests = [each for each in CORPORA.glob("*/*.jsonl") if each.parent.name not in ("noise", "ambience")]
    count = seconds = 0.0
    for recording in corpus(*(f"{each.parent.name}/{each.stem}" for each in manifests)):
        samples = read_audio(recording.audio)
        count, seconds = count + len(find_keys(samples)), seconds + len(samples) / SAMPLE_RATE
    yield "keys found in all our speech corpora", f"{count:.0f} in {seconds / 3600:.1f} hours"


def main() -> None:
    parts = {each.__name__: each for each in (dates, prompts, keys)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="accurate")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    system = Ours(options.model)
    print_table(["what", options.model], (row for name in options.only for row in parts[name](system)))


if __name__ == "__main__":
    main()
