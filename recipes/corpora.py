"""The training corpora, and the speakers who are kept out of networks and templates to calibrate on."""

import zlib
from functools import cache
from pathlib import Path

from recognizer.corpus import Recording, read_corpus

ENGLISH = ("an4", "librispeech", "voices", "accented")
FOREIGN = "languages"
TRANSCRIBED = (*ENGLISH, FOREIGN)
# Taught the labels of `commands`, a network hears its few phones in every word that is said alone.
SPEECH = (*TRANSCRIBED, "commands")
NOISES = ("noise", "ambience")

_HELD_OUT_SPEAKERS = {
    "librispeech": {"1737", "32", "669", "4507", "8224", "672"},
    "an4": {"fash", "mcsc", "mblw", "ftal", "fkdo", "mjbh"},
}
_HELD_OUT_PERCENT = {
    "voices": 18,
    "accented": 14,
    "commands": 15,
    "languages": 10,
    "noise": 15,
    "ambience": 15,
}
# A network knows the three words of `commands` better than any that a user will type, so it never hears one.
_UNHEARD_WORD = "bed"


def manifest(corpora: Path, name: str) -> Path:
    return corpora / name / "train.jsonl"


def _is_held_out(name: str, recording: Recording) -> bool:
    if name in _HELD_OUT_SPEAKERS:
        return recording.speaker in _HELD_OUT_SPEAKERS[name]
    return zlib.crc32((recording.speaker or recording.id).encode()) % 100 < _HELD_OUT_PERCENT[name]


@cache
def held_out_recordings(corpora: Path, name: str) -> list[Recording]:
    return [each for each in read_corpus(manifest(corpora, name)) if _is_held_out(name, each)]


@cache
def training_recordings(corpora: Path, name: str) -> list[Recording]:
    kept = [each for each in read_corpus(manifest(corpora, name)) if not _is_held_out(name, each)]
    return [each for each in kept if name != "commands" or each.text != _UNHEARD_WORD]
