import numpy as np
import pytest

from recognizer import Recognizer
from recognizer.audio import read_audio
from recognizer.files import bundled


@pytest.fixture(scope="session")
def coffee():
    return Recognizer(bundled("grammars", "coffee.gram"))


@pytest.fixture(scope="session")
def say():
    """Join bundled samples (synthetic speech) by name, arrays, and pauses in seconds, over a faint hiss."""

    def part(item):
        if isinstance(item, str):
            return read_audio(bundled("data", "samples", f"{item}.flac"))
        return item if isinstance(item, np.ndarray) else np.zeros(round(item * 16000), np.float32)

    def join(*items):
        samples = np.concatenate([part(item) for item in items])
        return samples + np.random.default_rng(0).standard_normal(len(samples), np.float32) / 3000

    return join


@pytest.fixture(scope="session")
def pcm():
    return lambda samples: (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()
