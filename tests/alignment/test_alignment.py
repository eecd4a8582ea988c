"""AN4 utterances end to end, so that each one's place is known."""

import json
import re

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread
from typer.testing import CliRunner

from recognizer import Recognizer
from recognizer.alignment import Finder, Span
from recognizer.alignment.formats import ctm, textgrid
from recognizer.alignment.recordings import recording_frames
from recognizer.alignment.spotting import read_phrase_list
from recognizer.audio import read_audio
from recognizer.cli.main import app
from recognizer.corpus import read_corpus
from recognizer.grammar import phrase_grammar
from recognizer.plots.decoding import plot_decoding
from recognizer.support.errors import InputError
from recognizer.support.files import bundled

COFFEE = bundled("data", "samples", "coffee.flac")
ORDER = "Can I get a small cappuccino, with oat milk?"


class Talk:
    def __init__(self, recordings):
        parts = [read_audio(recording.audio) for recording in recordings]
        self.texts = [recording.text.lower() for recording in recordings]
        self.ends = np.cumsum([len(part) for part in parts]) / 16000
        self.samples = np.concatenate(parts)
        self.finder = Finder(self.samples)

    def owners(self, spans):
        """The utterance in which each span lies."""
        return [int(np.searchsorted(self.ends, (s.start + s.end) / 2)) if s.found else None for s in spans]


@pytest.fixture(scope="module")
def talk(shared):
    return Talk(read_corpus(shared / "corpora/an4/dev.jsonl")[:14])


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_frames_read_in_blocks_equal_the_whole(talk):
    front_end = talk.finder.model.front_end
    np.testing.assert_array_equal(recording_frames(talk.samples, front_end), front_end.frames(talk.samples))


def test_words_lie_in_their_utterances_and_phones_fill_them(talk):
    words = talk.finder.align(" ".join(talk.texts))
    assert talk.owners(words) == [index for index, text in enumerate(talk.texts) for _ in text.split()]
    for word in words:
        assert [word.start, *(p.end for p in word.parts)] == [*(p.start for p in word.parts), word.end]
    seven = next(word for word in words if word.text == "seven")
    assert [phone.text for phone in seven.parts][:3] == ["s", "eh", "v"]


def test_speech_that_the_transcript_lacks_is_dropped(talk):
    words = talk.finder.align(f"{talk.texts[1]} {talk.texts[8]}")
    assert talk.owners(words) == [index for index in (1, 8) for _ in talk.texts[index].split()]


def test_words_that_were_never_said_have_no_times(talk):
    words = talk.finder.align(
        " ".join([*talk.texts[:4], "purple hippopotamus", *talk.texts[4:], "marmalade"])
    )
    assert [word.text for word in words if not word.found] == ["purple", "hippopotamus", "marmalade"]


@pytest.mark.parametrize(("before", "after"), [(0, 60), (0, 150), (150, 0), (60, 60)])
def test_a_transcript_may_run_past_the_recording(each_model, before, after):
    unsaid = ["we", "walked", "along", "the", "river", "until", "the", "evening", "bells", "rang"] * 15
    words = Finder(COFFEE, model=each_model).align(" ".join([*unsaid[:before], ORDER, *unsaid[:after]]))
    assert [place for place, word in enumerate(words) if word.found] == list(range(before, before + 9))


def test_a_recording_may_run_past_the_transcript(talk):
    assert talk.owners(talk.finder.align(talk.texts[4])) == [4] * len(talk.texts[4].split())


def test_a_textgrid_is_not_taken_for_a_transcript(tmp_path):
    run("align", COFFEE, ORDER, "-o", grid := tmp_path / "order.TextGrid")
    assert "is a Praat TextGrid" in str(run("align", COFFEE, grid).exception)


def test_of_similar_phrases_one_is_found_at_one_place(each_model):
    spans = Finder(COFFEE, model=each_model).spot(["goat milk", "oat milk", "oat meal"], threshold=0.01)
    assert [span.text for span in spans] == ["oat milk"]


def test_a_keyword_list_may_have_thresholds(tmp_path):
    (tmp_path / "keywords.list").write_text("small cappuccino /1e-15/\n")
    assert run("spot", COFFEE, "--phrases", tmp_path / "keywords.list").stdout.endswith(
        "\tsmall cappuccino\n"
    )


def test_steps_are_found_in_order_and_a_missing_one_is_left_out(talk):
    steps = [talk.texts[1], "open the purple window", talk.texts[4], talk.texts[9]]
    assert talk.owners(talk.finder.steps(steps)) == [1, None, 4, 9]
    assert talk.owners(talk.finder.steps([talk.texts[9], talk.texts[1], talk.texts[4]])) == [None, 1, 4]


def test_a_repeated_step_takes_another_occurrence(talk):
    first, second = talk.finder.steps(["seven", "Seven"])
    assert first.end <= second.start


def test_spot_finds_every_occurrence(talk):
    expected = [index for index, text in enumerate(talk.texts) for word in text.split() if word == "seven"]
    assert len(expected) > 1
    assert talk.owners(talk.finder.spot("seven")) == expected
    assert talk.finder.spot(["cappuccino", "open the window"]) == []


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(16000)], ids=["empty", "silent"])
def test_nothing_is_found_in_nothing(samples):
    assert Finder(samples).spot("seven") == []
    assert Finder(samples).steps(["seven"]) == [Span("seven")]


def test_a_transcript_needs_words(talk):
    with pytest.raises(InputError, match="no words"):
        talk.finder.align(" ... ")


def test_the_three_formats_agree(tmp_path):
    (tmp_path / "order.txt").write_text(ORDER)
    words = json.loads(run("align", COFFEE, ORDER, "--format", "json").stdout)["words"]
    assert " ".join(word["word"] for word in words) == "Can I get a small cappuccino with oat milk"
    lines = [
        line.split()
        for line in run("align", COFFEE, tmp_path / "order.txt", "--format", "ctm").stdout.splitlines()
    ]
    assert [(line[0], float(line[2]), line[4]) for line in lines] == [
        ("coffee", w["start"], w["word"]) for w in words
    ]
    run("align", COFFEE, ORDER, "-o", tmp_path / "order.TextGrid")
    tiers = (tmp_path / "order.TextGrid").read_text().split("IntervalTier")[1:]
    found = [re.findall(r'xmin = (\S+)\s+xmax = \S+\s+text = "(.+)"', tier) for tier in tiers]
    assert found[0] == [(str(word["start"]), word["word"]) for word in words]
    assert found[1] == [(str(phone["start"]), phone["phone"]) for word in words for phone in word["phones"]]


def test_a_mistyped_file_name_or_a_silent_recording_is_an_error(tmp_path):
    assert "No such file" in str(run("align", COFFEE, "ordr.txt").exception)
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 16000)
    assert "none of the transcript's words" in str(
        run("align", tmp_path / "silent.wav", "open window").exception
    )


def test_spot_and_steps_from_the_command_line(tmp_path):
    (tmp_path / "steps.txt").write_bytes(
        b"\xef\xbb\xbf# an order\r\n1. Small cappuccino\r\n\r\n2) oat  milk.\r\n"
    )
    assert read_phrase_list(tmp_path / "steps.txt") == ["Small cappuccino", "oat milk."]
    steps = json.loads(run("align", COFFEE, "--steps", tmp_path / "steps.txt", "--format", "json").stdout)[
        "steps"
    ]
    assert steps[0]["end"] < steps[1]["start"]
    start, _, _, text = run("spot", COFFEE, "oat milk", "orange juice").stdout.strip().split("\t")
    assert (float(start), text) == (steps[1]["start"], "oat milk")


def test_text_stays_text_in_textgrid_and_ctm():
    spans = [Span('say "hi"', 0.5, 1.0, 0.25), Span("unsaid")]
    assert re.findall("text = (.*)", textgrid({"words": spans}, 2.0)) == ['""', '"say ""hi"""', '""']
    assert ctm("my file", spans) == 'my_file 1 0.50 0.50 say_"hi" 0.250\n'


def test_two_recordings_are_warped_onto_each_other(tmp_path):
    samples = read_audio(COFFEE)
    soundfile.write(
        tmp_path / "late.wav",
        np.concatenate([read_audio(COFFEE.with_name("nine.flac"))[:8000], samples]),
        16000,
    )
    found = json.loads(run("dtw", COFFEE, tmp_path / "late.wav", "--format", "json").stdout)
    assert np.median(np.diff(found["path"])) * found["frame_seconds"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("length", "has_path"), [(None, True), (0, False)])
def test_the_decoding_picture(tmp_path, length, has_path):
    recognizer, samples = Recognizer(phrase_grammar([ORDER])), read_audio(COFFEE)[:length]
    plot_decoding(recognizer, samples, recognizer.decode(samples), tmp_path / "a.png")
    on_path = np.abs(imread(tmp_path / "a.png")[..., :3] - np.array([0xE8, 0x26, 0x2D]) / 255).max(2) < 0.01
    assert (on_path.sum() > 500) == has_path
