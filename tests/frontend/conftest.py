import pytest

from recognizer.audio import read_audio


@pytest.fixture(scope="session")
def speech(shared):
    return read_audio(shared / "corpora/an4/audio/an36-fejs-b.flac")
