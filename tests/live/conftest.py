import pytest

from recognizer import Recognizer
from recognizer.support.files import bundled


@pytest.fixture(scope="session")
def coffee():
    return Recognizer(bundled("grammars", "coffee.gram"), model="compact")


@pytest.fixture(scope="session")
def pcm():
    return lambda samples: (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()
