"""Wake phrases: the compact model listens all the time, and the command's model confirms."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from recognizer.alignment.detector import Detecting, Detection, Detector
from recognizer.alignment.spotting import SPOT_THRESHOLD
from recognizer.audio import SAMPLE_RATE
from recognizer.compiler.compiler import Compiler
from recognizer.decoding.frames import HeardStream, heard_frames
from recognizer.grammar.spoken import spoken_words
from recognizer.live.history import History
from recognizer.model import Model, load_model
from recognizer.support.errors import InputError
from recognizer.support.text import fold

MOST_PHRASES = 32
_LEAST_PHONES = 6
# The score from the listening model that is worth a second opinion.
_CANDIDATE = 0.02
# In seconds: the audio kept, the context that confirming gets, and the quiet after which listening sleeps.
_KEPT, _BEFORE, _AFTER, _AWAKE = 8.0, 0.7, 0.4, 0.8
# A sound is a frame with this many times the power of the room's quietest, whose estimate may rise so fast.
_ABOVE_FLOOR, _FLOOR_RISE = 4.0, 1.3
_FRAME = SAMPLE_RATE // 50


class Woke(NamedTuple):
    phrase: str
    start: float
    end: float
    score: float


class WakePhrases:
    """Typed, or enrolled in `model`. Any number of listeners may share them."""

    def __init__(
        self, phrases: str | Iterable[str], model: Model, lexicon: str = "", threshold: float = SPOT_THRESHOLD
    ) -> None:
        self.phrases = list(dict.fromkeys([phrases] if isinstance(phrases, str) else phrases))
        self.threshold, words = threshold, list(map(spoken_words, self.phrases))
        if not 0 < len(words) <= MOST_PHRASES or not all(words):
            raise InputError(f"give from 1 to {MOST_PHRASES} wake phrases, each with something to say")
        compiler, self.language = Compiler(model, lexicon), model.language
        self.confirming = Detector(compiler, words)
        self.listening = (
            self.confirming
            if model.front_end.streams
            else Detector(Compiler(_listener(model, words), lexicon), words)
        )
        self.warnings = [
            f'the wake phrase "{phrase}" is short, so other talk may set it off; three syllables are safer'
            for phrase, each in zip(self.phrases, words, strict=True)
            if _phone_count(compiler, each) < _LEAST_PHONES
        ]
        self.warnings += [f'the pronunciation of "{word}" is guessed' for word in compiler.vocabulary.guessed]


def _listener(model: Model, phrases: list[tuple[str, ...]]) -> Model:
    """The compact model, with those enrolled words of `model` that the phrases use."""
    said = {fold(word) for words in phrases for word in words}
    needed = tuple(word for word in model.enrolled if said.issuperset(word.key))
    if not needed:
        return load_model("compact").speaking(model.language)
    from recognizer.training.enrolment import enroll, stored_takes

    return enroll("compact", stored_takes(dataclasses.replace(model, enrolled=needed))).model.speaking(
        model.language
    )


def _phone_count(compiler: Compiler, words: tuple[str, ...]) -> int:
    """The pieces of an enrolled word are about as long as phones."""
    taught = compiler.model.enrolled_units
    if chains := taught.get(tuple(map(fold, words))):
        return len(chains[0])
    parts = {word for key in taught for word in key}
    return sum(
        _LEAST_PHONES // 2 if fold(word) in parts else len(compiler.vocabulary.sounds(word)[0][0])
        for word in words
    )


class WakeListener:
    """One stream of 16 kHz samples, in blocks of whole 20 ms frames. In a quiet room no network runs."""

    def __init__(self, phrases: WakePhrases) -> None:
        self._phrases = phrases
        self.audio = History(0.0)
        self._samples, self._floor, self._last_sound, self._woken_until = 0, 0.0, 0.0, 0.0
        self._running: tuple[float, HeardStream, Detecting] | None = None
        self._waiting: list[Detection] = []

    @property
    def heard(self) -> float:
        return self._samples / SAMPLE_RATE

    def push(self, samples: np.ndarray, last: bool = False) -> list[Woke]:
        before = self.heard
        self._samples += len(samples)
        self.audio.add(samples)
        self.audio.forget(self.heard - _KEPT)
        if self._has_sound(samples):
            self._last_sound = self.heard
            if self._running is None:
                origin, listening = max(before - 0.2, 0), self._phrases.listening
                self._running = origin, HeardStream(listening.model.front_end), Detecting(listening)
                samples = self.audio.between(origin)
        if self._running is None:
            return []
        origin, stream, detecting = self._running
        if stopping := last or self.heard - self._last_sound >= _AWAKE:
            self._running = None
        frames = stream.push(samples, stopping)
        found = [each for each in detecting.push(frames, stopping) if each.score >= _CANDIDATE]
        earlier = self._waiting
        self._waiting = earlier + [
            each._replace(start=origin + each.start, end=origin + each.end) for each in found
        ]
        # Of similar phrases one may end a little later, so it is waited for.
        if stopping or earlier or len(self._phrases.phrases) == 1:
            candidates, self._waiting = self._waiting, []
            return list(self._confirmed(candidates))
        return []

    def _has_sound(self, samples: np.ndarray) -> bool:
        """Differences leave out hum and offset."""
        whole = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
        if not len(whole):
            return False
        steps = whole[:, 1:] - np.float32(0.9) * whole[:, :-1]
        powers = np.einsum("ij,ij->i", steps, steps)
        quietest = max(float(powers.min()), 1e-10)
        self._floor = min(self._floor * _FLOOR_RISE ** (len(samples) / SAMPLE_RATE), quietest) or quietest
        return bool(powers.max() > _ABOVE_FLOOR * self._floor)

    def _confirmed(self, candidates: list[Detection]) -> Iterator[Woke]:
        phrases = self._phrases
        candidates = [each for each in candidates if (each.start + each.end) / 2 > self._woken_until]
        if candidates and phrases.confirming is not phrases.listening:
            first, last = min(each.start for each in candidates), max(each.end for each in candidates)
            origin = max(first - _BEFORE, self.heard - _KEPT, 0)
            frames = heard_frames(phrases.confirming.model, self.audio.between(origin, last + _AFTER))
            again = (
                each._replace(start=origin + each.start, end=origin + each.end)
                for each in Detecting(phrases.confirming).push(frames, last=True)
            )
            candidates = [
                each for each in again if max(first, self._woken_until) < (each.start + each.end) / 2 < last
            ]
        if passed := [each for each in candidates if each.score >= phrases.threshold]:
            best = max(passed, key=lambda each: each.fit)
            self._woken_until = best.end
            yield Woke(phrases.phrases[best.phrase], best.start, best.end, best.score)
