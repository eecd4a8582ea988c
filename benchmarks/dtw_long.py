"""Time, memory and accuracy of `recognizer dtw` on two one-hour recordings.

The first is LibriSpeech utterances end to end. In the second each is played up to 10% faster or slower,
with a pause of up to a second after it and noise at 20 dB, so the true path is known.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np
import soxr

from benchmarks.common import peak_megabytes, print_table, timed
from recipes.places import CORPORA
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import read_corpus


def write_recordings(corpora: Path, paths: list[Path], seconds: float) -> np.ndarray:
    """Returns the time of each utterance's middle in both."""
    random = np.random.default_rng(0)
    middles = []
    with wave.open(str(paths[0]), "wb") as plain, wave.open(str(paths[1]), "wb") as changed:
        for file in (plain, changed):
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for recording in read_corpus(corpora / "librispeech/train.jsonl"):
            if plain.tell() >= seconds * SAMPLE_RATE:
                break
            samples = read_audio(recording.audio)
            other = soxr.resample(samples, SAMPLE_RATE, round(SAMPLE_RATE * random.uniform(0.9, 1.1)))
            middles.append((plain.tell() + len(samples) / 2, changed.tell() + len(other) / 2))
            other = np.pad(other, (0, random.integers(SAMPLE_RATE)))
            other += random.normal(0, samples.std() / 10, len(other))
            for file, sound in ((plain, samples), (changed, other)):
                file.writeframes((sound.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return np.array(middles) / SAMPLE_RATE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--front-end", default="compact")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("a.wav", "b.wav")]
        middles = write_recordings(options.corpora, paths, 60 * options.minutes)
        command = [sys.executable, "-m", "recognizer", "dtw", *paths, "--front-end", options.front_end]
        output, seconds = timed(lambda: subprocess.check_output([*command, "--format", "json"]))
    found = json.loads(output)
    path = (np.array(found["path"]) + 0.5) * found["frame_seconds"]
    errors = np.abs(np.interp(middles[:, 0], *path.T) - middles[:, 1])
    row = ["{:,} and {:,}".format(*found["frames"]), f"{seconds:.0f}", f"{peak_megabytes():.0f}"]
    row.append(f"{(errors <= 0.3).sum()} of {len(errors)}")
    print_table(["frames", "CPU seconds", "peak MB", "utterance middles within 0.3 s"], [row])


if __name__ == "__main__":
    main()
