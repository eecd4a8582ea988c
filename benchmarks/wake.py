"""A typed wake phrase: misses, false alarms, commands after it over other talk, and CPU while waiting."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from benchmarks.common import print_table, timed
from benchmarks.systems import BARISTA, Row, corpus, heard, share, system_parser
from recognizer import Recognizer
from recognizer.alignment.spotting import SPOT_THRESHOLD
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording
from recognizer.evaluation import add_noise
from recognizer.live import Stream, Turn
from recognizer.live.wake import WakeListener, WakePhrases

TALK = ["librispeech/dev", "accented/dev", "an4/dev", "commands/dev", "barista/orders"]
THRESHOLDS = sorted({0.3, 0.5, 0.7, 0.9, SPOT_THRESHOLD})
BLOCK = SAMPLE_RATE * 4 // 25
TALK_BELOW_DB = 15


def hiss(seconds: float, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(round(seconds * SAMPLE_RATE), np.float32) / 3000


def spoken_part(samples: np.ndarray) -> np.ndarray:
    """Without the silence at its ends."""
    powers = samples[: len(samples) // 320 * 320].reshape(-1, 320).var(axis=1)
    loud = np.flatnonzero(powers > powers.max() / 1000)
    return samples[max(loud[0] - 3, 0) * 320 : (loud[-1] + 4) * 320]


def at_one_level(samples: np.ndarray) -> np.ndarray:
    """By the loudest frame, as the barista benchmark measures levels."""
    return samples * np.float32(
        0.1 / samples[: len(samples) // 2048 * 2048].reshape(-1, 2048).std(axis=1).max()
    )


class Measurements:
    def __init__(self, model: str, phrase: str) -> None:
        self.recognizer = Recognizer(BARISTA, model=model)
        self.phrases = WakePhrases(phrase, self.recognizer.model)
        self.lenient = WakePhrases(phrase, self.recognizer.model, threshold=THRESHOLDS[0])
        self.takes = [each for each in corpus("wake/dev") if each.text == phrase]
        self.phrase = phrase
        prose = [at_one_level(spoken_part(read_audio(each.audio))) for each in corpus("librispeech/dev")]
        self.prose = np.concatenate(prose)

    def _scores(self, samples: np.ndarray) -> list[float]:
        listener = WakeListener(self.lenient)
        blocks = range(0, len(samples), BLOCK)
        return [
            woke.score for at in blocks for woke in listener.push(samples[at : at + BLOCK], at == blocks[-1])
        ]

    def detection(self) -> Iterator[Row]:
        best = {
            snr: np.array(
                [max(self._scores(heard(each.audio, each.id, snr)), default=0) for each in self.takes]
            )
            for snr in (None, 10)
        }
        talk = [each for each in corpus(*TALK, "wake/dev") if self.phrase not in (each.text or "").lower()]
        alarms, hours = [], 0.0
        for first in range(0, len(talk), 50):
            samples = np.concatenate([read_audio(each.audio) for each in talk[first : first + 50]])
            alarms += self._scores(samples)
            hours += len(samples) / SAMPLE_RATE / 3600
        for threshold in THRESHOLDS:
            clean, noisy = (f"{np.mean(scores < threshold):.0%}" for scores in best.values())
            count = sum(score >= threshold for score in alarms)
            yield (
                f"threshold {threshold:g}{' (the default)' * (threshold == SPOT_THRESHOLD)}",
                f"{clean} missed, {noisy} at 10 dB; {count} false alarms in {hours:.1f} hours",
            )

    def _turns(self, samples: np.ndarray, wake: WakePhrases | tuple[()]) -> list[Turn]:
        blocks = (samples[at : at + BLOCK] for at in range(0, len(samples), BLOCK))
        return list(Stream(self.recognizer, wake=wake).turns(blocks))

    def _over_talk(self, takes: Iterable[Recording | None], what: str) -> Iterator[Row]:
        generator, right, wrong, waits = np.random.default_rng(0), [], [], []
        for take, order in zip(takes, corpus("barista/orders")[::3], strict=False):
            parts = [at_one_level(spoken_part(read_audio(each.audio))) for each in (take, order) if each]
            pause = np.zeros(round(generator.uniform(0, 1) * SAMPLE_RATE), "f")
            speech = np.pad(
                np.concatenate([*parts[:-1], pause, parts[-1]]), (3 * SAMPLE_RATE, 4 * SAMPLE_RATE)
            )
            turns = self._turns(
                add_noise(speech, self.prose, TALK_BELOW_DB, order.id), self.phrases if take else ()
            )
            matches = [turn for turn in turns if turn.result.status == "match"]
            wrong.append(any(turn.result.slots != order.slots for turn in matches))
            right.append(bool(matches) and not wrong[-1])
            waits += [turn.decided - (len(speech) / SAMPLE_RATE - 4) for turn in matches]
        yield f"{what}, over talk {TALK_BELOW_DB} dB below: right", share(right)
        yield "wrong", share(wrong)
        yield "median wait for the result", f"{np.median(waits):.2f} s"

    def commands(self) -> Iterator[Row]:
        return self._over_talk(self.takes, "the phrase and an order")

    def unwoken(self) -> Iterator[Row]:
        return self._over_talk(itertools.repeat(None), "an order with no wake phrase")

    def waiting(self) -> Iterator[Row]:
        self._turns(read_audio(self.takes[0].audio), self.phrases)  # loads the kernels
        for name, samples in {"a quiet room": hiss(300), "talk": self.prose[: 600 * SAMPLE_RATE]}.items():
            _, seconds = timed(lambda samples=samples: self._turns(samples, self.phrases))
            yield (
                f"CPU while waiting, in {name}",
                f"{1000 * seconds * SAMPLE_RATE / len(samples):.2f} ms a second",
            )


def main() -> None:
    parser = system_parser(__doc__, ["detection", "commands", "unwoken", "waiting"])
    parser.add_argument("--phrase", choices=["jarvis", "computer"], default="jarvis")
    options = parser.parse_args()
    measurements = Measurements(options.system, options.phrase)
    rows = (row for part in options.only for row in getattr(measurements, part)())
    print_table(["what", options.system], rows)


if __name__ == "__main__":
    main()
