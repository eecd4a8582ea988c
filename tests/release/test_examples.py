"""Every example in the docs runs: today's, and those of earlier releases, which are read from git."""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from recognizer import Recognizer
from recognizer.audio import read_audio
from recognizer.cli.main import app
from recognizer.ngram import train_ngram

ROOT = Path(__file__).parents[2]
FIRST_RELEASE, LATEST_RELEASE = "8f1c235", "4bea554"
RELEASED_PAGES = (
    "alignment audio birdsong decoding dtw enrolment evaluation grammars "
    "language-models live pronunciation scoring slots training tuning"
)
LATER_PAGES = f"{RELEASED_PAGES} addresses home-assistant models rejection test-sets"
# These wait for a microphone, a client or a cluster. Their own tests run them; here the options are checked.
WAITING = re.compile(r"^recognizer (listen|serve|workbench)|--scheduler")
# What the pages say that their examples print.
PRINTED = {
    "README.md": [
        "match {'action': 'open', 'thing': 'window'}",
        '"slots": {"size": "small", "drink": "cappuccino", "milk": "oat milk"}',
    ],
    "docs/decoding.md": [
        "match a large latte order {'size': 'large', 'drink': 'latte'}",
        "four one five nine two six",
    ],
    "docs/enrolment.md": ["tisa"],
    "docs/grammars.md": ["intent: start\n  seconds = 5400"],
    "docs/home-assistant.md": ["turn on the Reading Lamp"],
    "docs/live.md": ["can i get a small cappuccino with oat milk {'size': 'small'"],
    "docs/rejection.md": ["no_match ['milk']", "'drink': 'cappuccino', 'milk': 'soy milk'}"],
    "docs/pronunciation.md": ["0.00  m ih s # y uw\n0.92  m ih sh # y uw\n1.43  m ih sh # uw"],
}
TEXTS = {
    "phone.gram": "public <call> = call <contact> {contact}; <contact> = siobhan; public <confirm> = yes;",
    "contacts.csv work.csv": "name,value\nAda,1\n",
    "cities.txt other-cities.txt": "boston\nnew york\n",
    "sentences.csv": "text,intent\na large latte,order\n",
    "rooms.txt": "kitchen\n",
    "names.csv": "name,domain\nReading Lamp,light\n",
    "requests.txt held-out.txt": "fly to boston\nfly to new york at nine\n",
    "transcript.txt": "can I get a small cappuccino with oat milk",
    "recipe.txt": "small\nmilk\n",
    "a.csv b.csv query.csv templates/one.csv": "1\n2\n3\n",
    "matrix.csv": "1,2\n3,4\n",
    "ref.trn hyp.trn old.trn new.trn": "go left (a)\nstop (b)\n",
    "ref.stm": "a 1 ann 0 2 go left\n",
    "hyp.ctm": "a 1 0.5 0.2 go\n",
    "data/test/wav.scp": "a data/samples/digits.flac\n",
    "data/test/text": "a four one five nine two six\n",
}
SOUNDS = {
    "coffee": "talk.wav lesson.wav order.wav request.wav all-day.wav all-day.opus b.wav kitchen.flac",
    "latte": "a.wav antwort.wav pin.wav word.wav call.wav",
    "nine": "take1.wav take2.wav take3.wav",
}


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    """The checkout's own examples, and a file for each name that the docs make up."""
    folder = tmp_path_factory.mktemp("examples")
    for name in ("grammars", "data/samples"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("coffee.gram", "numbers.gram"):
        shutil.copy(ROOT / "grammars" / name, folder)
    for names, text in TEXTS.items():
        for name in names.split():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
    for sample, names in SOUNDS.items():
        for name in names.split():
            soundfile.write(
                folder / name, read_audio(ROOT / f"data/samples/{sample}.flac"), 16000, format="WAV"
            )
    soundfile.write(folder / "call.flac", np.zeros(71 * 16000), 16000)
    samples = [json.loads(line) for line in (ROOT / "data/samples/samples.jsonl").read_text().splitlines()]
    for name, part in {
        "train": samples,
        "test": samples[:2],
        "dev": samples[:2],
        "decoded": samples[:2],
        "names": samples[3:5],
    }.items():
        lines = (json.dumps(entry | {"audio": f"data/samples/{entry['audio']}"}) + "\n" for entry in part)
        (folder / f"{name}.jsonl").write_text("".join(lines))
    # A model trained on the samples alone has too few phones for more.
    (folder / "digits.gram").write_text("public <digits> = (one | two | four | five | six | nine)+;")
    train_ngram([entry["text"] for entry in samples], order=2).write(folder / "digits.arpa")
    return folder


def run_command(line):
    words = shlex.split(re.sub(r"^(\$ |arecord .*\| )?(\.venv/bin/)?", "", line), comments=True)
    if words[:1] == ["cd"]:
        os.chdir(words[1])
    if words[:1] != ["recognizer"]:
        return
    arguments = [str(name) for word in words[1:] for name in (Path().glob(word) if "*" in word else [word])]
    run = CliRunner().invoke(app, arguments + ["--help"] * bool(WAITING.search(" ".join(words))))
    assert run.exit_code == 0, f"{line}: {run.output} {run.exception!r}"
    print(run.stdout)


def run_page(page, text, capsys):
    # The pages leave some imports, and one array, to the reader.
    names = {"Recognizer": Recognizer, "array": np.zeros(44100)}
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)
    for language, code in blocks:
        if named := re.search(r"(?m)^grammar (\w+);", code):
            Path(f"{named[1]}.gram").write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "pycon":
            examples = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            assert not doctest.DocTestRunner().run(examples, clear_globs=False).failed
            names = examples.globs
        elif language in ("", "sh"):
            here = Path.cwd()
            for line in code.splitlines():
                if re.match(r"(\$ |\.venv/bin/)?recognizer |arecord |cd ", line):
                    run_command(line)
            os.chdir(here)
    printed = capsys.readouterr().out
    for expected in PRINTED.get(page, ()):
        assert expected in printed


@pytest.fixture
def in_a_copy(users_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(users_files, tmp_path / "copy"))


def released_text(page, release=FIRST_RELEASE):
    shown = subprocess.run(
        ["git", "-C", ROOT, "show", f"{release}:{page}"], capture_output=True, encoding="utf-8"
    )
    if shown.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "the release is not in this checkout's history"
        )
    return shown.stdout


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in RELEASED_PAGES.split())])
def test_the_released_examples(page, in_a_copy, capsys):
    run_page(page, released_text(page), capsys)


def examples_in(text):
    return re.findall(r"(?ms)^```.*?^```", text)


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in LATER_PAGES.split())])
def test_the_latest_releases_examples(page, in_a_copy, capsys):
    text, today = released_text(page, LATEST_RELEASE), ROOT / page
    if today.exists() and examples_in(text) == examples_in(today.read_text(encoding="utf-8")):
        pytest.skip("they are today's")
    run_page(page, text, capsys)


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
)
def test_todays_examples(page, in_a_copy, capsys):
    run_page(page, (ROOT / page).read_text(encoding="utf-8"), capsys)
