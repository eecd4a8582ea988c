"""No command writes over an input, or over enrolled words."""

import errno
import json
import shutil
import signal
import subprocess
import sys
import types
from pathlib import Path

import pytest
from typer.testing import CliRunner

from recognizer import InputError, Recognizer, load_model
from recognizer.cli.main import app
from recognizer.live.sources import open_microphone
from recognizer.support.files import bundled
from recognizer.training.enrolment import Take, enroll

SAMPLES = bundled("data", "samples")


@pytest.fixture(scope="module")
def taught():
    return enroll("compact", [Take("tisa", SAMPLES / "nine.flac")]).model


@pytest.fixture
def folder(tmp_path, monkeypatch, taught):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES / "yes.flac", "yes.flac")
    for name in ("words.txt", "yes.txt", "words.html", "words.png"):
        Path(name).write_text("yes\nno\n")
    Path("main.gram").write_text("import <lib.*>; public <a> = <b>;")
    Path("lib.gram").write_text("public <b> = yes | no;")
    Path("extra.dict").write_text("yes y ae s\n")
    Path("set.jsonl").write_text(json.dumps({"audio": "yes.flac", "text": "yes"}))
    Path("settings.json").write_text('{"version": 1, "settings": {}}')
    Path("link.txt").symlink_to("words.txt")
    load_model("compact").save("plain.model")
    taught.save("mine.model")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train set.jsonl -o mine.model", "enrolled words"),
        ("compile --grammar words.txt -o mine.model", "enrolled words"),
        ("lm train words.txt -o mine.model", "enrolled words"),
        ("tune --grammar words.txt set.jsonl -o mine.model", "enrolled words"),
        ("align yes.flac yes -o mine.model", "enrolled words"),
        ("spot yes.flac yes --model plain.model -o plain.model", "also an input"),
        ("align yes.flac yes --lexicon extra.dict -o extra.dict", "also an input"),
        ("align yes.flac yes.txt -o ./yes.txt", "also an input"),
        ("compile --grammar words.txt -o link.txt", "also an input"),
        ("compile --grammar main.gram -o lib.gram", "also an input"),
        ("compile --grammar main.gram --slot b=words.txt -o words.txt", "also an input"),
        ("train set.jsonl -o yes.flac", "also an input"),
        ("tune --grammar words.txt set.jsonl --settings settings.json -o settings.json", "also an input"),
        ("evaluate --grammar main.gram --slot b=words.html set.jsonl --report words.html", "also an input"),
        ("decode --grammar yes.txt --lattices . yes.flac", "also an input"),
        ("grammar draw main.gram --slot b=words.png -o words.png", "also an input"),
        ("dtw yes.flac words.png --plot words.png", "also an input"),
        ("compile --grammar words.txt -o .", "is a folder"),
    ],
)
def test_the_output_is_refused_and_nothing_changes(folder, command, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run = CliRunner().invoke(app, command.split())
    assert run.exit_code != 0
    assert cause in f"{run.output} {run.exception}"
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_python_cannot_lose_enrolled_words_either(folder, taught):
    before = Path("mine.model").read_bytes()
    with pytest.raises(InputError, match="enrolled words"):
        Recognizer("words.txt", model="compact").save_graph("mine.model")
    assert taught.save("mine.model") is None
    assert load_model("compact").save("mine.model") == Path("mine.model.1.bak")
    assert Path("mine.model.1.bak").read_bytes() == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    "command", ["decode --model compact --grammar words.txt yes.flac", "grammar sample words.txt"]
)
def test_a_full_disk_is_one_line(folder, run_cli, command):
    with Path("/dev/full").open("w") as full:
        run = run_cli(*command.split(), capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert f"[Errno {errno.ENOSPC}]" in run.stderr


def test_a_microphone_that_fails_to_start_is_one_line(monkeypatch):
    def fail():
        raise OSError("Error starting stream:\nUnanticipated host error")

    card = types.SimpleNamespace(
        RawInputStream=lambda *_, **__: types.SimpleNamespace(start=fail), PortAudioError=OSError
    )
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    with pytest.raises(InputError, match="^no microphone .Error starting stream: Unanticipated"):
        open_microphone(None, 16000, 1, print)


def test_ctrl_c_inside_a_kernel_exits_with_130(folder):
    program = """
import signal
from recognizer.search import kernels
from recognizer.cli.main import main
import numpy as np

advance = kernels.advance

def interrupted(costs, *rest):
    advance(costs[:0], *rest)  # loaded, so that the signal comes while it runs
    many = np.tile(costs, (2000, 1))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.002)
    return advance(many, *rest)

kernels.advance = interrupted
main()
"""
    run = subprocess.run(
        [sys.executable, "-c", program, "align", "--model", "compact", "yes.flac", "yes"],
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr.strip()) == (128 + signal.SIGINT, "")
