import json
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from recognizer.audio import read_audio
from recognizer.corpus import read_corpus, read_pairs
from recognizer.evaluation import score
from recognizer.support.errors import InputError
from recognizer.support.files import bundled

SAMPLES = bundled("data", "samples")


def random_files(generator):
    stm, ctm = [';; LABEL "O" "Overall" "all"'], []
    for file, channel in [("f1", "A"), ("f1", "B"), ("f2", "A")]:
        now = 1.0
        for _ in range(generator.randint(1, 6)):
            words = [
                generator.choice(["a", "b", "C", "{ a / b }", "{ c / @ }"])
                for _ in range(generator.randrange(5))
            ]
            text = "IGNORE_TIME_SEGMENT_IN_SCORING" if generator.random() < 0.15 else " ".join(words)
            start = now + generator.choice([0, 0, 1])
            now = start + generator.randint(1, 3)
            stm.append(f"{file} {channel} s{generator.randrange(2)} {start:.2f} {now:.2f} <O> {text}")
        for quarter in sorted(generator.sample(range(4 * int(now) + 6), int(now) + 1)):
            length, word = generator.choice([0.25, 0.5]), generator.choice("abc")
            ctm.append(f"{file} {channel} {quarter / 4:.2f} {length} {word} 0.9")
    return "\n".join(stm) + "\n", "\n".join(ctm) + "\n"


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs Debian's sctk")
@pytest.mark.parametrize("seed", range(30))
def test_counts_equal_sclites(tmp_path, seed):
    paths = tmp_path / "ref.stm", tmp_path / "hyp.ctm"
    for path, text in zip(paths, random_files(random.Random(seed)), strict=True):
        path.write_text(text)
    command = ["sctk", "sclite", "-r", paths[0], "stm", "-h", paths[1], "ctm", "-o", "pra", "stdout"]
    found = re.findall(
        r"Scores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)",
        subprocess.run(command, capture_output=True, text=True, check=True).stdout,
    )
    right, *errors = np.array(found, int).sum(axis=0).tolist()
    words = score(read_pairs(*paths)[0], sclite=True).words
    assert (words.length, words.substitutions, words.deletions, words.insertions) == (
        right + sum(errors[:2]),
        *errors,
    )


def test_a_file_that_the_reference_lacks_is_named(tmp_path):
    (tmp_path / "r.stm").write_text("f 1 ann 0 1 yes\n")
    (tmp_path / "h.ctm").write_text("f A 0 1 yes\ng 1 0 1 no\n")
    with pytest.raises(InputError, match="h.ctm:2: the file 'g'"):
        read_pairs(tmp_path / "r.stm", tmp_path / "h.ctm")


@pytest.fixture
def call(tmp_path):
    """One speaker on each channel."""
    sides = [
        np.resize(np.pad(read_audio(SAMPLES / f"{name}.flac"), (0, 32000)), 32000) for name in ("yes", "nine")
    ]
    soundfile.write(tmp_path / "call.wav", np.column_stack(sides), 16000)
    (tmp_path / "words.txt").write_text("yes\nnine\n")
    return tmp_path


def test_an_stm_test_set_keeps_its_channels_apart(call, run_cli):
    (call / "set.stm").write_text(
        "call A ann 0 2 <O> { yes / yeah }\ncall B bob 0 2 nine\n"
        "call B x 2 3 ignore_time_segment_in_scoring\n"
    )
    report = json.loads(
        run_cli("evaluate", call / "set.stm", "--grammar", call / "words.txt", "--format", "json").stdout
    )
    assert (report["words"], report["wer"], list(report["speakers"])) == (2, 0, ["ann", "bob"])


def test_kaldi_segments_may_name_a_channel(call):
    (call / "wav.scp").write_text("call call.wav\n")
    (call / "segments").write_text("a call 0 1.5 0\nb call 0 1.5 1\nc call 0 1.5\n")
    assert [recording.channel for recording in read_corpus(call)] == [0, 1, None]
    with pytest.raises(InputError, match="no channel 2"):
        read_audio(call / "call.wav", channel=2)


def test_decoded_ctm_is_sorted_and_scores(call, run_cli):
    lines = run_cli(
        "decode",
        "--grammar",
        call / "words.txt",
        "--format",
        "ctm",
        SAMPLES / "yes.flac",
        SAMPLES / "nine.flac",
    ).stdout
    assert [line.split()[0] for line in lines.splitlines()] == ["nine", "yes"]
    (call / "h.ctm").write_text(lines)
    (call / "r.stm").write_text("nine 1 ann 0 2 nine\nyes 1 ann 0 2 { yes / yeah } please\n")
    figures = json.loads(run_cli("score", call / "r.stm", call / "h.ctm", "--format", "json").stdout)
    assert (figures["words"], figures["deletions"], figures["substitutions"]) == (3, 1, 0)


def test_noise_marks_are_words_only_for_sclite():
    pair = [("<unk> go [noise] left [laughter].", "go left")]
    assert (score(pair).words.length, score(pair).wer, score(pair, normalize=False).words.deletions) == (
        2,
        0,
        1,
    )
    assert score(pair, sclite=True).words.deletions == 3


def test_channels_a_and_1_differ_as_in_sclite(tmp_path):
    paths = tmp_path / "r.stm", tmp_path / "h.ctm"
    paths[1].write_text("f A 0 1 a\nf A 1 1 b\nf 1 0 1 c\n")
    paths[0].write_text("f A s 0 3 a b\nf 1 s 0 3 c\n")
    assert score(read_pairs(*paths)[0], sclite=True).words.errors == 0
    paths[0].write_text("f A s 0 3 a b\n")
    with pytest.raises(InputError, match="h.ctm:3: the reference has channel A of 'f', and no 1"):
        read_pairs(*paths)


def test_evaluate_takes_any_of_a_references_alternatives(call, run_cli):
    (call / "set.stm").write_text(
        "call A ann 0 2 { { yeah / yep } / { yes / @ } } { @ / sir }\ncall B bob 0 2 nine\n"
    )
    assert read_corpus(call / "set.stm")[0].text == "yeah"
    run = run_cli("evaluate", call / "set.stm", "--grammar", call / "words.txt", "--format", "json")
    assert (json.loads(run.stdout)["words"], json.loads(run.stdout)["wer"]) == (2, 0)


def test_a_set_whose_audio_is_all_missing_has_no_error_rate(call, run_cli):
    (call / "set.stm").write_text("lost A ann 0 2 yes\ngone A bob 0 2 nine\n")
    run = run_cli("evaluate", call / "set.stm", "--grammar", call / "words.txt", "--model", "compact")
    assert (run.returncode, run.stdout) == (1, "") and "none of the 2 recordings" in run.stderr


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors"),
    [
        ("-5", "5", 1),
        ("it is −5.", "it is -5", 0),
        (".5", "5", 1),
        ("go - 5", "go 5", 0),
        ("so...5", "so 5", 0),
    ],
)
def test_a_numbers_sign_and_point_count(reference, hypothesis, errors):
    assert score([(reference, hypothesis)]).words.errors == errors
