"""What streaming costs, how soon it answers, and its memory over hours: python -m benchmarks.streaming"""

import argparse
import itertools
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import cpu_seconds, print_table, timed
from benchmarks.systems import in_half
from recipes.places import CORPORA
from recognizer import Recognizer, Result
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording, read_corpus
from recognizer.evaluation.answer import check_meaning
from recognizer.evaluation.noise import add_noise
from recognizer.live import Stream, Turn

_CHUNK = SAMPLE_RATE // 10
# A turn that ends this many seconds before the last word of the whole recording does was cut short.
_CUT = 0.2


def chunks(samples: np.ndarray) -> Iterator[np.ndarray]:
    return (samples[at : at + _CHUNK] for at in range(0, len(samples), _CHUNK))


def streamed(recognizer: Recognizer, samples: np.ndarray) -> list[Turn]:
    return list(Stream(recognizer).turns(chunks(samples)))


def is_right(order: Recording, results: list[Result]) -> bool:
    matches = [result for result in results if result.status == "match"]
    return len(matches) == 1 and check_meaning(order, matches[0].intent, matches[0].slots, True).right


def compare(recognizer: Recognizer, orders: list[Recording], sounds: list[np.ndarray]) -> list[str]:
    """Speech ends where the last word of the whole recording's best path does."""
    streamed(recognizer, sounds[0])
    whole_cpu = stream_cpu = 0.0
    same = cut = whole_right = stream_right = 0
    delays = []
    for order, samples in zip(orders, sounds, strict=True):
        whole, spent = timed(partial(recognizer.decode, samples))
        whole_cpu += spent
        turns, spent = timed(partial(streamed, recognizer, samples))
        stream_cpu += spent
        matches = [turn for turn in turns if turn.result.status == "match"]
        same += " | ".join(turn.result.text for turn in matches) == whole.text
        whole_right += is_right(order, [whole])
        stream_right += is_right(order, [turn.result for turn in turns])
        if whole.words:
            start, end = whole.words[0].start, whole.words[-1].end
            during = [turn for turn in turns if turn.end > start + _CUT]
            if during and during[0].end < end - _CUT and during[0].result.text != whole.text:
                cut += 1
            elif during:
                delays.append(during[0].decided - end)
    count = len(orders)
    return [
        f"{stream_cpu / whole_cpu:.2f}",
        f"{same} of {count}",
        f"{whole_right / count:.1%}, {stream_right / count:.1%}",
        f"{cut} ({cut / count:.1%})",
        ", ".join(f"{delay:.2f}" for delay in np.percentile(delays, [50, 95, 100])),
    ]


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def endure(
    recognizer: Recognizer, orders: list[Recording], sounds: list[np.ndarray], hours: float
) -> Iterator[list[object]]:
    """One stream hears the orders over and over."""
    stream, started = Stream(recognizer), cpu_seconds()
    marks = sorted({minutes for minutes in (10, 60, 300) if minutes < 60 * hours} | {60 * hours})
    heard = right = 0
    for order, samples in itertools.cycle(zip(orders, sounds, strict=True)):
        results = [turn.result for chunk in chunks(samples) for turn in stream.push(chunk)]
        heard, right = heard + 1, right + is_right(order, results)
        if stream.seconds >= 60 * marks[0]:
            spent = cpu_seconds() - started
            yield [
                f"{marks.pop(0):g}",
                f"{resident_megabytes():.1f}",
                f"{right:,} of {heard:,}",
                f"{spent:.0f}",
            ]
            if not marks:
                return


def overhear(recognizer: Recognizer, kitchen: np.ndarray) -> Iterator[list[object]]:
    generator = np.random.default_rng(0)
    hiss = (generator.standard_normal(_CHUNK, np.float32) / 1000 for _ in range(36_000))
    for name, sound in {"white noise at -60 dB": hiss, "the kitchen": chunks(kitchen)}.items():
        stream = Stream(recognizer)
        statuses = [turn.result.status for turn in stream.turns(sound)]
        yield [name, f"{stream.seconds / 60:.0f}", statuses.count("no_match"), statuses.count("match")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--every", type=int, default=1, help="use only every Nth order")
    parser.add_argument("--snr", type=float, nargs="*", default=[6], help="kitchen noise levels, in dB")
    parser.add_argument("--hours", type=float, default=1, help="the length of the long stream")
    parts = ["orders", "noise", "long"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    folder = options.corpora / "barista"
    recognizer = Recognizer(folder / "barista.gram", model=options.model)
    orders = in_half(read_corpus(folder / "orders.jsonl"), "report")[:: options.every]
    sounds, kitchen = [read_audio(order.audio) for order in orders], read_audio(folder / "kitchen.flac")

    def conditions() -> Iterator[list[str]]:
        yield ["clean", *compare(recognizer, orders, sounds)]
        for snr in options.snr:
            noisy = [
                add_noise(sound, kitchen, snr, order.id) for order, sound in zip(orders, sounds, strict=True)
            ]
            yield [f"kitchen, {snr:g} dB", *compare(recognizer, orders, noisy)]

    if "orders" in options.parts:
        header = ["orders", "CPU against whole files", "same words", "right: whole, streamed", "cut short"]
        print_table([*header, "delay in s: median, 95%, most"], conditions())
    if "noise" in options.parts:
        print()
        print_table(["no speech", "minutes", "rejected turns", "matches"], overhear(recognizer, kitchen))
    if "long" in options.parts:
        print()
        header = ["minutes", "resident MB", "orders right", "CPU s"]
        print_table(header, endure(recognizer, orders, sounds, options.hours))


if __name__ == "__main__":
    main()
