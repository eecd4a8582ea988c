import subprocess
import sys

CALLER = """
from package.callee import OFFSET, inner
from recognizer.support.jit import kernel

@kernel
def outer():
    return inner() + OFFSET

print(outer(), sum(outer.stats.cache_hits.values()))
"""
CALLEE = """
from package.constants import OFFSET
from recognizer.support.jit import kernel

@kernel
def inner():
    return {}
"""


def test_the_cache_follows_callees_and_constants_in_other_files(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "caller.py").write_text(CALLER)

    def result_and_hits(returned, offset):
        (package / "callee.py").write_text(CALLEE.format(returned))
        (package / "constants.py").write_text(f"OFFSET = {offset}")
        command = [sys.executable, "-B", "-c", "import package.caller"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split()

    assert result_and_hits(1, 10) == ["11", "0"]
    assert result_and_hits(1, 10) == ["11", "1"]
    assert result_and_hits(2, 10) == ["12", "0"]
    assert result_and_hits(2, 20) == ["22", "0"]
