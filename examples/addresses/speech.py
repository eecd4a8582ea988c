"""Synthetic speech, from Piper's LJ Speech voice, which no bundled model was trained on."""

import hashlib
import json
import wave
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from num2words import num2words

from examples.addresses.directory import Address
from recognizer.frontend.whisper.sessions import open_session
from recognizer.support.files import atomic_write

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def spoken_number(number: int) -> str:
    """As house numbers are said: 1205 is "twelve oh five"."""
    front, back = divmod(number, 100)
    if not front or number % 1000 == 0:
        return num2words(number)
    return f"{num2words(front)} {'hundred' if not back else 'oh ' * (back < 10) + num2words(back)}"


def answers(address: Address) -> list[str]:
    """What a caller says in the three turns of the directed dialogue."""
    number, street, (city, state) = address
    return [f"{state}.", f"{city}.", f"{spoken_number(int(number))} {street}."]


def request(address: Address) -> str:
    return f"I need directions to {spoken_number(int(address.number))} {address.street} in {address.place}."


def synthesize(text: str, folder: Path) -> Path:
    """A WAV file in `folder`. It is made once, since the voice never says a thing the same way twice."""
    path = folder / f"synthetic-{hashlib.sha256(text.encode()).hexdigest()[:16]}.wav"
    if not path.exists():
        sound = BytesIO()
        with wave.open(sound, "wb") as writer:
            voice().synthesize_wav(text, writer)
        with atomic_write(path) as file:
            file.write(sound.getvalue())
    return path


@cache
def voice() -> Any:
    from huggingface_hub import hf_hub_download

    weights, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
    session = open_session(
        Path(weights).read_bytes()
    )  # before Piper imports onnxruntime with its telemetry on
    from piper import PiperConfig, PiperVoice

    return PiperVoice(session=session, config=PiperConfig.from_dict(json.loads(Path(config).read_bytes())))
