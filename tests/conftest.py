import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_graph_cache(tmp_path_factory):
    os.environ["RECOGNIZER_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder with corpora/ and formats/, which are not part of the repository."""
    folder = Path(os.environ.get("RECOGNIZER_SHARED", ROOT.parent / "shared"))
    if not (folder / "corpora").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no corpora in {folder}")
    return folder


@pytest.fixture(scope="session")
def weights_file():
    """Tests of the accurate model ask for this, and are skipped where the hub cannot be reached."""
    from recognizer.frontend.registry import named_front_end
    from recognizer.frontend.whisper.weights import NoWeights, weights_path, whisper_named_in

    try:
        return weights_path(whisper_named_in(named_front_end("whisper").arrays))
    except NoWeights as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=["compact", "accurate"])
def each_model(request):
    from recognizer import load_model

    if request.param == "accurate":
        request.getfixturevalue("weights_file")
    return load_model(request.param)


@pytest.fixture(scope="session")
def run_cli():
    """Run the real command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "recognizer", *map(str, arguments)]
        return subprocess.run(command, **{"capture_output": True, "text": True, "timeout": 300, **options})

    return run


@pytest.fixture(scope="session")
def say():
    """Join bundled samples (synthetic speech) by name, arrays, and pauses in seconds, over a faint hiss."""

    import numpy as np

    from recognizer.audio import read_audio
    from recognizer.support.files import bundled

    def part(item):
        if isinstance(item, str):
            return read_audio(bundled("data", "samples", f"{item}.flac"))
        return item if isinstance(item, np.ndarray) else np.zeros(round(item * 16000), np.float32)

    def join(*items):
        samples = np.concatenate([part(item) for item in items])
        return samples + np.random.default_rng(0).standard_normal(len(samples), np.float32) / 3000

    return join


@pytest.fixture(scope="session")
def coffee():
    from recognizer import Recognizer
    from recognizer.support.files import bundled

    return Recognizer(bundled("grammars", "coffee.gram"), model="compact")


@pytest.fixture(scope="session")
def pcm():
    return lambda samples: (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


@pytest.fixture(scope="session")
def press():
    """A telephone's tones for these keys, at 16 kHz. Levels are in dBm0, where a full-scale sine is +3.14."""
    import numpy as np

    def tones(keys, on=0.1, off=0.1, row_level=-10, column_level=-10, row_shift=1.0, column_shift=1.0):
        time, parts = np.arange(round(on * 16000)) / 16000, []
        for key in keys:
            row, column = divmod("123A456B789C*0#D".index(key), 4)
            pairs = (
                ((697, 770, 852, 941)[row] * row_shift, row_level),
                (
                    (1209, 1336, 1477, 1633)[column] * column_shift,
                    column_level,
                ),
            )
            parts += [
                sum(10 ** ((level - 3.14) / 20) * np.sin(2 * np.pi * hertz * time) for hertz, level in pairs),
                np.zeros(round(off * 16000)),
            ]
        return np.concatenate(parts).astype(np.float32)

    return tones
