"""Accuracy in the conditions that people speak in: across a room, clipped, in noise, over a telephone."""

import argparse
import zlib
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import oaconvolve

from benchmarks.common import print_table
from benchmarks.systems import (
    BARISTA,
    COMMANDS,
    DIGITS,
    HALVES,
    Condition,
    Ours,
    Peer,
    Row,
    corpus,
    digit_loop,
    digit_strings,
    in_half,
    kitchen,
    open_system,
    right_words,
    share,
    word_errors,
)
from recipes.networks.channels import through_codec
from recipes.places import CORPORA
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.evaluation import add_noise

_CLICK = np.tile(np.array([1, -1], np.float32), 20)  # 2.5 ms at full scale


def at_peak(samples: np.ndarray, peak: float) -> np.ndarray:
    return samples * np.float32(peak / np.abs(samples).max())


@cache
def _places() -> list[tuple[np.ndarray, np.ndarray]]:
    rooms = [read_audio(path) for path in sorted((CORPORA / "rooms").glob("*.flac"))]
    return [(room, read_audio(each.audio)) for room in rooms for each in corpus("ambience/dev")]


def across_a_room(samples: np.ndarray, seed: str) -> np.ndarray:
    room, ambience = _places()[zlib.adler32(seed.encode()) % len(_places())]
    return at_peak(add_noise(oaconvolve(samples, room), ambience, 12, seed), 0.5)


def in_the_kitchen(snr: float, samples: np.ndarray, seed: str) -> np.ndarray:
    return add_noise(samples, kitchen(), snr, seed)


def _from_first_sound(samples: np.ndarray) -> np.ndarray:
    """From the first 10 ms that are within 20 dB of the loudest, and stay so for 50 ms."""
    levels = median_filter(samples[: len(samples) // 160 * 160].reshape(-1, 160).var(axis=1), 9)
    return samples[160 * int(np.argmax(levels > levels.max() / 100)) :]


def with_its_start_lost(samples: np.ndarray, seed: str) -> np.ndarray:
    return _from_first_sound(samples)[SAMPLE_RATE * 150 // 1000 :]


def after_a_wake_word(samples: np.ndarray, seed: str) -> np.ndarray:
    """After the last 250 ms of one, and a pause of up to 0.3 s."""
    takes, number = corpus("wake/dev"), zlib.adler32(seed.encode())
    word = at_peak(read_audio(takes[number % len(takes)].audio), np.abs(samples).max())
    tail = _from_first_sound(word[::-1])[: SAMPLE_RATE // 4][::-1]
    start = len(samples) - len(_from_first_sound(samples))
    return np.concatenate([tail, samples[max(start - 800 - number % 4000, 0) :]])


def quiet(samples: np.ndarray, seed: str) -> np.ndarray:
    return at_peak(samples, 0.02)


def with_a_click(latest: float, samples: np.ndarray, seed: str) -> np.ndarray:
    """Quiet, with a click somewhere in the share `latest` of the recording."""
    clicked = quiet(samples, seed)
    at = zlib.adler32(seed.encode()) * 7919 % int(latest * (len(samples) - SAMPLE_RATE // 100))
    clicked[at : at + len(_CLICK)] = _CLICK
    return clicked


CONDITIONS: dict[str, Condition] = {
    "clean": lambda samples, seed: samples,
    "across a room": across_a_room,
    "clipped": lambda samples, seed: at_peak(samples, 30).clip(-1, 1),
    "over a telephone": lambda samples, seed: through_codec(at_peak(samples, 0.5), "pcm_mulaw"),
    "in the kitchen at 6 dB": partial(in_the_kitchen, 6),
    "in the kitchen at 0 dB": partial(in_the_kitchen, 0),
}
CLICKS: dict[str, Condition] = {
    "quiet": quiet,
    "quiet, after a click": partial(with_a_click, 0.05),
    "quiet, with a click anywhere": partial(with_a_click, 1.0),
}


class Measurements:
    def __init__(self, system: Ours | Peer, half: str) -> None:
        self.system, self.half = system, half

    def _orders(self, title: str, conditions: dict[str, Condition], reject: bool) -> Iterator[Row]:
        decode = self.system.open(BARISTA, reject=reject)
        orders = [(read_audio(each.audio), each) for each in in_half(corpus("barista/orders"), self.half)]
        for name, condition in conditions.items():
            right = [decode(condition(samples, order.id)).slots == order.slots for samples, order in orders]
            yield f"{title}, {name}", share(right)

    def orders(self) -> Iterator[Row]:
        return self._orders("orders exactly right", CONDITIONS, reject=False)

    def clicks(self) -> Iterator[Row]:
        return self._orders("orders right and accepted", CLICKS, reject=True)

    def words(self) -> Iterator[Row]:
        commands = in_half([each for each in corpus("commands/dev") if each.text], self.half)
        for name, measure, language in (
            ("Speech Commands, ten typed words", right_words(commands), {"phrases": COMMANDS}),
            ("FSDD digits, 8 kHz", right_words(in_half(corpus("fsdd/test"), self.half)), {"phrases": DIGITS}),
            (
                "learners' digits, WER",
                word_errors(in_half(digit_strings(), self.half)),
                {"grammar": digit_loop()},
            ),
        ):
            yield name, measure(self.system.open(reject=False, **language))


def main() -> None:
    parts = ["orders", "words", "clicks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "systems", nargs="*", default=["accurate", "compact", "pocketsphinx", "faster-whisper"]
    )
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--half", choices=HALVES, default="report", help="of each dev set")
    options = parser.parse_args()
    columns = [Measurements(open_system(name), options.half) for name in options.systems]
    rows = (
        [cells[0][0], *(figure for _, figure in cells)]
        for part in options.only
        for cells in zip(*(getattr(column, part)() for column in columns), strict=True)
    )
    print_table(["what", *options.systems], rows)


if __name__ == "__main__":
    main()
