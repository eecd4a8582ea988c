"""The `Finder` class."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from recognizer.alignment.formats import Span
from recognizer.alignment.recordings import Audio, recording_rows
from recognizer.alignment.spotting import SPOT_THRESHOLD, STEP_THRESHOLD, find_in_order, find_occurrences
from recognizer.alignment.transcript import align_words, transcript_words
from recognizer.audio import SAMPLE_RATE
from recognizer.compiler.compiler import Compiler, read_lexicons
from recognizer.model import Model, load_model
from recognizer.support.files import PathLike


class Finder:
    """Finds words and phrases, typed or enrolled, in one recording of any length: a file, or samples."""

    def __init__(
        self,
        audio: Audio,
        sample_rate: int = SAMPLE_RATE,
        *,
        model: PathLike | Model | None = None,
        lexicons: PathLike | Iterable[PathLike] = (),
        language: str | None = None,
    ) -> None:
        self.model = load_model(model).speaking(language)
        paths = [lexicons] if isinstance(lexicons, str | os.PathLike) else lexicons
        self._compiler = Compiler(self.model, read_lexicons(paths, self.model))
        self._rows = recording_rows(audio, self.model, sample_rate)

    @property
    def frames(self) -> np.ndarray:
        """The front end's, without their powers and states."""
        return self._rows[:, : self.model.front_end.dimension]

    @property
    def seconds(self) -> float:
        return round(len(self._rows) * self.model.front_end.frame_seconds, 3)

    @property
    def guessed(self) -> list[str]:
        """The words whose pronunciations have been guessed so far."""
        return list(self._compiler.vocabulary.guessed)

    def align(self, transcript: str) -> list[Span]:
        """Each word of the transcript, with its phones. A word that was not said has no times."""
        return align_words(self._compiler, self._rows, transcript_words(transcript))

    def steps(self, phrases: Sequence[str], threshold: float = STEP_THRESHOLD) -> list[Span]:
        """One occurrence of each phrase, in the order given. One that is not in its place has no times."""
        return find_in_order(self._compiler, self._rows, _listed(phrases), threshold)

    def spot(self, phrases: str | Sequence[str], threshold: float = SPOT_THRESHOLD) -> list[Span]:
        """Every occurrence of the phrases, in order of time."""
        return find_occurrences(self._compiler, self._rows, _listed(phrases), threshold)


def _listed(phrases: str | Sequence[str]) -> list[str]:
    return [phrases] if isinstance(phrases, str) else list(phrases)
