"""The training corpora, and the speakers who are kept out of networks and templates to calibrate on."""

import zlib
from functools import cache
from pathlib import Path

import numpy as np

from recognizer.corpus import Recording, read_corpus

TRANSCRIBED = {
    "an4": "an4/train.jsonl",
    "librispeech": "librispeech/train.jsonl",
    "voices": "voices/train.jsonl",
    "accented": "accented/train.jsonl",
}
# Taught the labels of `commands`, a network hears its few phones in every word that is said alone.
UNLABELLED = {"commands": "commands/train.jsonl", "untranscribed": "voices/untranscribed.jsonl"}
MANIFESTS = TRANSCRIBED | UNLABELLED | {"noise": "noise/train.jsonl"}

_HELD_OUT_SPEAKERS = {
    "librispeech": {"1737", "32", "669", "4507", "8224", "672"},
    "an4": {"fash", "mcsc", "mblw", "ftal", "fkdo", "mjbh"},
}
_HELD_OUT_PERCENT = {"voices": 18, "accented": 14, "commands": 15, "noise": 15}
# A network knows the three words of `commands` better than any that a user will type, so it never hears one.
_UNHEARD_WORD = "bed"


def _is_held_out(name: str, recording: Recording) -> bool:
    if name in _HELD_OUT_SPEAKERS:
        return recording.speaker in _HELD_OUT_SPEAKERS[name]
    return zlib.crc32((recording.speaker or recording.id).encode()) % 100 < _HELD_OUT_PERCENT[name]


@cache
def held_out_recordings(corpora: Path, name: str) -> list[Recording]:
    return [each for each in read_corpus(corpora / MANIFESTS[name]) if _is_held_out(name, each)]


@cache
def training_recordings(corpora: Path, name: str) -> list[Recording]:
    recordings = read_corpus(corpora / MANIFESTS[name])
    if name == "untranscribed":
        # These name no speaker, but Common Voice numbers one sitting's clips closely together.
        named = read_corpus(corpora / MANIFESTS["voices"])
        numbers = np.array([int(each.id) for each in named])
        nearest = (named[np.abs(numbers - int(each.id)).argmin()] for each in recordings)
        return [
            each for each, other in zip(recordings, nearest, strict=True) if not _is_held_out("voices", other)
        ]
    kept = [each for each in recordings if not _is_held_out(name, each)]
    return [each for each in kept if name != "commands" or each.text != _UNHEARD_WORD]
