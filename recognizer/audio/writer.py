"""Samples as a WAV file."""

import io
import wave

import numpy as np

from recognizer.audio.samples import SAMPLE_RATE


def wav_bytes(samples: np.ndarray) -> bytes:
    """In 16 bits. Samples beyond full scale turn the whole recording down."""
    scaled = np.rint(samples * 32768 / np.abs(samples).max(initial=1.0)).clip(-32768, 32767)
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(scaled.astype(np.int16).tobytes())
    return content.getvalue()
