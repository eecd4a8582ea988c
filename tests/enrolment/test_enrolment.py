"""Real Arabic speech: takes 1 to 3 of a word are enrolled, and takes 7 and 10 are recognised."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from recognizer import Recognizer
from recognizer.alignment import Finder
from recognizer.audio import read_audio
from recognizer.cli.main import app
from recognizer.grammar import phrase_grammar
from recognizer.model import load_model
from recognizer.support.errors import InputError
from recognizer.support.files import bundled
from recognizer.training.enrolment import Take, enroll, remove_words
from recognizer.training.enrolment.takes import spoken_frames, stored_take

WORDS = {"للخلف": "backward", "إلغاء": "cancel", "zoom in": "zoom_in", "Qeyarat": "options"}


@pytest.fixture(scope="module")
def said(shared):
    return lambda word, take: shared / f"corpora/arabic/audio/s01/s01-ar_{word}-{take}.opus"


@pytest.fixture(scope="module")
def base():
    return load_model()


@pytest.fixture(scope="module")
def taught(base, said):
    enrolment = enroll(base, [Take(text, said(word, n)) for text, word in WORDS.items() for n in (1, 2, 3)])
    assert enrolment.warnings == []
    return enrolment.model


def command(*arguments):
    return CliRunner().invoke(app, ["enroll", *map(str, arguments)])


def listed(path):
    return {word.text: len(word.takes) for word in load_model(path).enrolled}


def hiss(seconds, level=0.001):
    return np.random.default_rng(0).normal(0, level, int(16000 * seconds)).astype(np.float32)


def test_enrolled_words_are_recognised_and_others_rejected(taught, said, tmp_path):
    taught.save(tmp_path / "a.model")
    recognizer = Recognizer(phrase_grammar(WORDS), model=tmp_path / "a.model")
    assert [recognizer.decode(said(word, 7)).text for word in WORDS.values()] == list(WORDS)
    assert {recognizer.decode(said(word, 7)).status for word in ("left", "six", "open")} == {"no_match"}
    assert recognizer.decode(hiss(1)).status == "no_match"
    assert recognizer.notices == []


def test_an_enrolled_word_fills_a_slot_among_typed_words(taught, said, tmp_path):
    (tmp_path / "g.gram").write_text("grammar g; public <a> = a large latte <who> {who} yes; <who> = x;")
    recognizer = Recognizer(tmp_path / "g.gram", model=taught, slots={"who": [*WORDS, "nine", "maria"]})
    latte, nine, yes = (read_audio(bundled("data", "samples", f"{n}.flac")) for n in ("latte", "nine", "yes"))
    for middle, expected in [(read_audio(said("cancel", 10)), "إلغاء"), (nine, "nine")]:
        assert recognizer.decode(np.concatenate([latte, middle, yes])).slots == {"who": expected}


def test_an_enrolled_phrase_is_spotted(taught, said):
    order = [("left", 7), ("zoom_in", 7), ("six", 7), ("open", 7), ("zoom_in", 10)]
    found = Finder(np.concatenate([read_audio(said(*take)) for take in order]), model=taught).spot("Zoom in")
    assert [int((span.start + span.end) / 2) for span in found] == [1, 4]


def test_silence_and_a_click_are_trimmed(base, said):
    samples = read_audio(said("cancel", 1))
    padded = np.concatenate([hiss(2, samples[:1000].std()), samples, hiss(2, samples[:1000].std())])
    padded[8000:8080] = hiss(0.005, 0.3)
    tight, loose = (len(spoken_frames(base, stored_take(x))[0]) for x in (samples, padded))
    assert 0.3 < tight * base.front_end.frame_seconds < 0.9
    assert loose == pytest.approx(tight, abs=4)


@pytest.mark.parametrize(
    "samples",
    [np.zeros(16000), np.zeros(0), hiss(1), hiss(1, 0.1), hiss(0.02, 0.1), np.pad(hiss(1), 8000)],
    ids=["zeros", "empty", "quiet hiss", "loud hiss", "20 ms", "hiss between zeros"],
)
def test_a_silent_take_is_refused(base, samples):
    with pytest.raises(InputError, match="take 1 of 'word': the take is silent"):
        enroll(base, [Take("word", samples)])


def test_a_word_is_not_taken_for_a_second_talker_amid_other_talk(each_model, said):
    heard = [spoken_frames(each_model, stored_take(read_audio(said(word, 1)))) for word in WORDS.values()]
    alone, amid = np.mean([[frames.var(0).sum() for frames in pair] for pair in heard], axis=0)
    assert amid > 0.6 * alone  # a flat template would fit any word


def test_a_take_of_another_word_is_named(base, said):
    takes = [Take("back", said(*take)) for take in [("backward", 1), ("six", 1), ("backward", 2)]]
    assert enroll(base, takes).warnings == [f"{said('six', 1)} disagrees with the other takes of 'back'"]


def test_a_word_that_sounds_like_another_is_named(taught, said):
    assert enroll(taught, [Take("twin", said("cancel", 7))]).warnings == ["'twin' sounds like 'إلغاء'"]


def test_removing_every_word_gives_the_first_model_back(base, taught):
    assert remove_words(taught, [text.upper() for text in WORDS]).units_digest == base.units_digest
    with pytest.raises(InputError, match="'nobody' is not enrolled"):
        remove_words(taught, "nobody")


def test_add_extend_replace_list_and_remove(said, tmp_path):
    path = tmp_path / "my.model"
    command("--word", "back", said("backward", 1), "-o", path)
    command("--word", "six", said("six", 1), "-o", path)
    command("--word", "Back", said("backward", 1), said("backward", 2), "--model", path, "-o", path)
    assert command("--list", "--model", path).stdout == "Back\t2 takes\nsix\t1 take\n"
    command("--word", "back", said("backward", 3), "--replace", "--remove", "six", "-o", path)
    assert listed(path) == {"back": 1}
    assert list(tmp_path.iterdir()) == [path]


def test_a_manifest_and_a_move_to_another_model(said, tmp_path):
    lines = [
        {"id": f"{word}{n}", "audio": str(said(word, n)), "text": word, "speaker": speaker}
        for word, n, speaker in [("six", 1, "a"), ("six", 2, "a"), ("left", 1, "b")]
    ]
    (tmp_path / "takes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command(tmp_path / "takes.jsonl", "--speaker", "a", "-o", tmp_path / "a.model")
    command("--words-from", tmp_path / "a.model", "-o", tmp_path / "b.model")
    [first], [second] = (load_model(tmp_path / name).enrolled for name in ("a.model", "b.model"))
    assert (second.text, len(second.takes)) == ("six", 2)
    np.testing.assert_array_equal(first.variants[0][0].frames, second.variants[0][0].frames)


def test_nothing_is_lost_to_a_bad_take_or_an_overwrite(taught, said, tmp_path):
    path, silent = tmp_path / "my.model", tmp_path / "silent.wav"
    taught.save(path)
    soundfile.write(silent, np.zeros(16000), 16000)
    before = path.read_bytes()
    failure = command("--word", "six", said("six", 1), silent, "-o", path).exception
    assert "silent.wav: the take is silent" in str(failure)
    assert path.read_bytes() == before

    failure = command("--word", "six", said("six", 1), "--model", "compact", "-o", silent).exception
    assert "will not overwrite" in str(failure)
    command("--word", "six", said("six", 1), "--model", "compact", "-o", path)
    assert listed(path) == {"six": 1}
    assert (tmp_path / "my.model.1.bak").read_bytes() == before


def test_two_writers_both_keep_their_word(run_cli, said, tmp_path):
    path = tmp_path / "my.model"
    with ThreadPoolExecutor() as threads:
        list(
            threads.map(
                lambda word: run_cli("enroll", "--word", word, said(word, 1), "-o", path), ["six", "up"]
            )
        )
    assert listed(path) == {"six": 1, "up": 1}


def test_a_kill_while_writing_leaves_the_model_whole(taught, said, tmp_path):
    path = tmp_path / "my.model"
    taught.save(path)
    before = path.read_bytes()
    stalling = (
        "import os, time; os.fsync = lambda _: time.sleep(60); from recognizer.cli.main import main; main()"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", stalling, "enroll", "--word", "six", said("six", 1), "-o", path]
    )
    while process.poll() is None and len(list(tmp_path.iterdir())) == 1:
        time.sleep(0.01)
    assert process.poll() is None
    process.kill()
    process.wait()
    assert path.read_bytes() == before
    command_run = subprocess.run(
        [sys.executable, "-m", "recognizer", "enroll", "--word", "six", said("six", 1), "-o", path]
    )
    assert (command_run.returncode, list(tmp_path.iterdir())) == (0, [path])  # and the draft is gone
