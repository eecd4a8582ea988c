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
def run_cli():
    """Run the real command in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "recognizer", *map(str, arguments)]
        return subprocess.run(command, **{"capture_output": True, "text": True, "timeout": 300, **options})

    return run
