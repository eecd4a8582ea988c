"""Synthesise the sample recordings with Piper's LJ Speech voice, which no model here is trained on."""

import json
import re

import numpy as np
import soundfile
import soxr

from examples.addresses import speech as synthetic
from recognizer.audio import SAMPLE_RATE
from recognizer.support.files import bundled, write_text

SAMPLES = {
    "coffee": "can i get a small cappuccino with oat milk",
    "latte": "a large latte",
    "hesitant": "um, can i get a large, um, latte",
    "digits": "four one five nine two six",
    "yes": "yes?",  # before a full stop the voice says "ess"
    "nine": "nine",
    "open-window": "open window",
    "reading-lamp": "turn on the reading lamp",
    "soy-milk": "soy milk?",  # and here it swallows the end
    "weather": "the weather is going to be lovely this afternoon",
}


def main() -> None:
    voice, folder = synthetic.voice(), bundled("data", "samples")
    from piper import SynthesisConfig

    # Without its random terms the voice says a sentence the same way every time.
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    for name, text in SAMPLES.items():
        chunks = voice.synthesize(text if text.endswith("?") else f"{text}.", steady)
        speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
        samples = np.pad(0.7 * soxr.resample(speech, voice.config.sample_rate, SAMPLE_RATE), SAMPLE_RATE // 4)
        soundfile.write(folder / f"{name}.flac", samples, SAMPLE_RATE, subtype="PCM_16")
    entries = [
        {"id": name, "audio": f"{name}.flac", "text": re.sub("[,?]", "", text), "speaker": "synthetic"}
        for name, text in SAMPLES.items()
    ]
    write_text(folder / "samples.jsonl", "".join(json.dumps(entry) + "\n" for entry in entries))


if __name__ == "__main__":
    main()
