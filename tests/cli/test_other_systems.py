"""What a Mac, a Raspberry Pi or Windows lacks, hidden from the command."""

import json
import subprocess
import sys

import pytest

from recognizer import Recognizer
from recognizer.support.files import bundled

SAMPLES, COFFEE = bundled("data", "samples"), bundled("grammars", "coffee.gram")
# Libraries may use these modules where they exist, so only our own imports of them fail.
WITHOUT = """
import builtins, sys
sys.modules["pynini"] = None
plain_import = builtins.__import__

def checked_import(name, importer=None, *rest, **named):
    if name in ("fcntl", "resource") and (importer or {}).get("__name__", "").startswith("recognizer"):
        raise ImportError(name)
    return plain_import(name, importer, *rest, **named)

builtins.__import__ = checked_import
from recognizer.cli.main import main
main()
"""


def run(*arguments):
    return subprocess.run([sys.executable, "-c", WITHOUT, *arguments], capture_output=True, text=True)


def test_what_needs_no_compiling_works(tmp_path):
    Recognizer(COFFEE).save_graph(graph := tmp_path / "coffee.graph")
    assert run("decode", "--graph", graph, SAMPLES / "latte.flac").stdout == "a large latte\n"
    (tmp_path / "set.jsonl").write_text(
        json.dumps({"audio": str(SAMPLES / "latte.flac"), "text": "a large latte"})
    )
    assert (
        json.loads(run("evaluate", "--graph", graph, tmp_path / "set.jsonl", "--format", "json").stdout)[
            "wer"
        ]
        == 0
    )
    assert (
        run("enroll", "--word", "tisa", SAMPLES / "nine.flac", "-o", tmp_path / "m").stdout
        == "tisa\t1 take\n"
    )
    assert "drink = latte" in run("grammar", "parse", COFFEE, "a large latte").stdout
    assert run("grammar", "check", COFFEE).returncode == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ("decode", "--model", "compact", "--grammar", COFFEE, SAMPLES / "yes.flac"),
        ("pronounce", "yes"),
        ("align", "--model", "compact", SAMPLES / "yes.flac", "never compiled before"),
        ("train", SAMPLES / "samples.jsonl", "-o", "unwritten.model"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_compiling_says_in_one_line_how_to_get_pynini(arguments, tmp_path, monkeypatch):
    monkeypatch.setenv("RECOGNIZER_CACHE", str(tmp_path))
    failed = run(*arguments)
    (line,) = failed.stderr.splitlines()
    assert failed.returncode == 1 and "conda-forge pynini" in line
