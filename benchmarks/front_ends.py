"""Front ends on their own: CPU time, and how well one recording of a word finds another by plain DTW."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, timed
from recipes.networks.store import read_front_end
from recipes.places import CORPORA
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording, read_corpus
from recognizer.dtw import distance
from recognizer.evaluation.noise import add_noise
from recognizer.frontend.base import FrontEnd
from recognizer.frontend.registry import named_front_end

Take = tuple[Recording, np.ndarray]
CHUNK = SAMPLE_RATE // 10


def share_right(templates: Sequence[Take], queries: Sequence[Take], same_speaker: bool) -> str:
    """Each query picks the nearest of one speaker's templates, of which there is one for each word."""
    right = []
    for speaker in {recording.speaker for recording, _ in templates}:
        words = {recording.text: frames for recording, frames in templates if recording.speaker == speaker}
        for recording, frames in queries:
            if (recording.speaker == speaker) == same_speaker:
                costs = {
                    text: distance(frames, other, metric="squared", steps="symmetric2")
                    / (len(frames) + len(other))
                    for text, other in words.items()
                }
                right.append(min(costs, key=costs.__getitem__) == recording.text)
    return f"{np.mean(right):.1%}"


def accuracy(front_end: FrontEnd, corpora: Path) -> list[str]:
    def takes(recordings: Sequence[Recording], noise: np.ndarray | None = None) -> list[Take]:
        audio = [(recording, read_audio(recording.audio)) for recording in recordings]
        if noise is not None:
            audio = [(recording, add_noise(samples, noise, 6, recording.id)) for recording, samples in audio]
        return [(recording, front_end.frames(samples)) for recording, samples in audio]

    digits = read_corpus(corpora / "fsdd/test.jsonl")
    templates = takes([recording for recording in digits if recording.id.endswith("_0")])
    enrolled = takes(
        [take for take in read_corpus(corpora / "arabic/enroll.jsonl") if take.id.endswith("-1")]
    )
    return [
        share_right(templates, takes(digits), same_speaker=False),
        share_right(
            templates, takes(digits, read_audio(corpora / "barista/kitchen.flac")), same_speaker=False
        ),
        share_right(enrolled, takes(read_corpus(corpora / "arabic/test.jsonl")), same_speaker=True),
    ]


def speed(front_end: FrontEnd, audio: Sequence[np.ndarray]) -> list[str]:
    def in_chunks(samples: np.ndarray) -> np.ndarray:
        stream = front_end.stream()
        for start in range(0, len(samples), CHUNK):
            stream.push(samples[start : start + CHUNK])
        return stream.finish()

    def rate(work: Callable[[np.ndarray], np.ndarray]) -> str:
        work(audio[0])
        _, seconds = timed(lambda: [len(work(samples)) for samples in audio])
        return f"{seconds * SAMPLE_RATE / sum(map(len, audio)):.4f}"

    return [rate(front_end.frames), rate(in_chunks)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("front_ends", nargs="*", default=["compact", "whisper"], help="names or .npz files")
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    options = parser.parse_args()
    audio = [read_audio(recording.audio) for recording in read_corpus(options.corpora / "an4/dev.jsonl")]
    chosen = {n: read_front_end(n) if n.endswith(".npz") else named_front_end(n) for n in options.front_ends}
    print_table(
        ["front end", "digits", "digits at 6 dB", "Arabic", "CPU s per s", "in 100 ms chunks"],
        ([name, *accuracy(one, options.corpora), *speed(one, audio)] for name, one in chosen.items()),
    )


if __name__ == "__main__":
    main()
