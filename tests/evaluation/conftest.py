import dataclasses
import json

import pytest

from recognizer import Recognizer
from recognizer.corpus import read_corpus


@pytest.fixture(scope="session")
def an4_lm(shared):
    return shared / "corpora/an4/an4.lm"


@pytest.fixture(scope="session")
def an4(an4_lm):
    return Recognizer(lm=an4_lm, model="compact")


@pytest.fixture(scope="session")
def speech(shared):
    return read_corpus(shared / "corpora/an4/dev.jsonl")[::4]


@pytest.fixture(scope="session")
def noises(shared):
    clips = read_corpus(shared / "corpora/noise/test.jsonl")[::10]
    return [dataclasses.replace(clip, text="") for clip in clips]


@pytest.fixture
def manifest_of(tmp_path):
    def write(recordings):
        path = tmp_path / "set.jsonl"
        path.write_text("".join(json.dumps(dataclasses.asdict(r), default=str) + "\n" for r in recordings))
        return path

    return write
