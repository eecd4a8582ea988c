"""Wake phrases. "open window" and the orders are synthetic speech; "jarvis" and "computer" are real."""

import asyncio
import json

import numpy as np
import pytest
import soundfile
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.wake import Detect

from recognizer import InputError, Recognizer
from recognizer.audio import read_audio
from recognizer.corpus import read_corpus
from recognizer.grammar import phrase_grammar
from recognizer.live import Stream, WakePhrases
from recognizer.service.server import Address, Server
from recognizer.training.enrolment import Take, enroll

LATTE, WAKE = "a large latte", "open window"


def woken(recognizer, samples, wake=WAKE, size=1600):
    chunks = (samples[at : at + size] for at in range(0, len(samples), size))
    return list(Stream(recognizer, wake=wake).turns(chunks))


@pytest.mark.parametrize("pause", [None, 0.3, 2.5])
def test_only_the_command_after_the_phrase_is_a_turn(each_model, say, pause):
    coffee = Recognizer("coffee", model=each_model)
    phrase, command = say("open-window"), say("latte")
    before = say("coffee", 1.0, *([phrase[:-5000]] if pause is None else [phrase, pause]))
    command = command[3600:] if pause is None else command
    (turn,) = woken(coffee, say(before, command, 2.0, "coffee", 1.0))
    assert (turn.result.text, turn.wake) == (LATTE, WAKE)
    assert turn.start == pytest.approx(len(before) / 16000 + coffee.decode(command).words[0].start, abs=0.12)


def test_quieter_talk_between_the_phrase_and_the_command_is_not_the_turn(each_model, say):
    asked = say(1.0, "open-window", 1.0, "latte", 3.0)
    talk = np.resize(say("weather")[4000:-4800], len(asked))
    (turn,) = woken(Recognizer("coffee", model=each_model), asked + talk / 8)
    assert turn.result.text == LATTE


def test_a_phrase_with_no_command_is_no_input_and_then_it_sleeps(coffee, say):
    (turn,) = woken(coffee, say("open-window", 7.0, "latte", 1.0))
    assert (turn.result.status, turn.result.reason) == ("no_match", "no_input")


def test_of_similar_phrases_the_best_fires_once(each_model, say):
    phrases = ["open widow", WAKE, "oven window"]
    (turn,) = woken(Recognizer("coffee", model=each_model), say("open-window", "latte", 1.0), phrases)
    assert turn.wake == WAKE


def test_chunking_changes_nothing(coffee, say):
    samples = say(1.0, "open-window", "latte", 1.0)
    assert woken(coffee, samples, size=333) == woken(coffee, samples, size=len(samples)) != []


def test_real_speakers_wake_it_with_its_phrase_alone(each_model, shared):
    recognizer, takes = (
        Recognizer("yes_no", model=each_model),
        read_corpus(shared / "corpora/wake/dev.jsonl")[::10],
    )
    phrases = WakePhrases("jarvis", each_model)
    fired = [
        take.text for take in takes if woken(recognizer, np.pad(read_audio(take.audio), (0, 96_000)), phrases)
    ]
    assert set(fired) == {"jarvis"} and len(fired) >= 8


def test_an_enrolled_phrase_of_another_language(each_model, shared, say):
    takes, (later, *_) = (
        [each for each in read_corpus(shared / f"corpora/arabic/{name}.jsonl") if each.speaker == "s01"]
        for name in ("enroll", "test")
    )
    model = enroll(each_model, [Take("genie", take.audio) for take in takes if take.text == later.text]).model
    said = read_audio(later.audio)
    samples = say("latte", 1.0, said * np.float32(0.7 / np.abs(said).max()), 0.3, "yes", 1.0)
    assert [turn.result.text for turn in woken(Recognizer("yes_no", model=model), samples, "genie")] == [
        "yes"
    ]


def test_short_and_empty_phrases_are_named(coffee):
    assert "is short" in WakePhrases("hey", coffee.model).warnings[0]
    assert WakePhrases("hey computer", coffee.model).warnings == []
    with pytest.raises(InputError, match="something to say"):
        WakePhrases(["hey computer", "?"], coffee.model)


def test_the_commands_take_a_wake_phrase(run_cli, say, pcm, tmp_path):
    samples = say("coffee", 1.0, "open-window", "latte", 1.0)
    soundfile.write(file := tmp_path / "room.wav", samples, 16000)
    common = ["--grammar", "coffee", "--wake", WAKE, "--format", "json"]
    for run in (
        run_cli("decode", *common, "--segment", file),
        run_cli("listen", *common, "-", input=pcm(samples), text=False),
    ):
        (turn,) = map(json.loads, run.stdout.splitlines())
        assert (turn["wake"], turn["text"]) == (WAKE, LATTE)


def with_server(server, scenario):
    async def main():
        async with server.listening(Address("tcp", "127.0.0.1", 0)) as [address], asyncio.timeout(120):
            return await scenario(address.port)

    return asyncio.run(main())


def test_the_service_detects_wake_phrases(coffee, say, pcm):
    async def events(port, samples, names=None):
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await client.write_event(Detect(names).event())
            await client.write_event(AudioStart(16000, 2, 1).event())
            for piece in np.array_split(samples, 40):
                await client.write_event(AudioChunk(16000, 2, 1, pcm(piece)).event())
            await client.write_event(AudioStop().event())
            event = await client.read_event()
            return event.type, event.data.get("name")

    async def main(port):
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await client.write_event(Describe().event())
            info = Info.from_event(await client.read_event())
        assert not info.asr and [model.name for model in info.wake[0].models] == [
            "open_window",
            "hey_computer",
        ]
        assert await events(port, say("latte", "open-window", 1.0)) == ("detection", "open_window")
        assert await events(port, say("latte", "weather")) == ("not-detected", None)
        assert await events(port, say("open-window"), ["hey_computer"]) == ("not-detected", None)

    with_server(Server([], wake=WakePhrases([WAKE, "hey computer"], coffee.model)), main)


@pytest.mark.parametrize("buffered", [0, 4800, 32000])
def test_a_command_in_the_same_breath_as_the_phrase_is_heard_whole(say, pcm, buffered):
    """The client does as Core does: after the detection it sends only later audio, over a new connection."""
    recognizer = Recognizer(phrase_grammar(["turn on the reading lamp", "reading lamp"]), model="compact")
    audio = pcm(say(1.0, say("open-window")[:-5000], say("reading-lamp")[3600:], 0.7))

    async def main(port):
        sent = 0
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await client.write_event(Detect().event())
            while True:
                await client.write_event(AudioChunk(16000, 2, 1, audio[sent : (sent := sent + 1600)]).event())
                await client.write_event(Ping().event())  # its answer shows that the chunk has been heard
                if (await client.read_event()).type == "detection":
                    break
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await client.write_event(AudioChunk(16000, 2, 1, audio[max(sent - 2 * buffered, 0) :]).event())
            await client.write_event(AudioStop().event())
            text = (await client.read_event()).data["text"]
        return text, recognizer.decode(np.frombuffer(audio[sent:], "<i2")).text

    whole, without_the_start = with_server(
        Server([("lamps", recognizer)], wake=WakePhrases([WAKE], recognizer.model)), main
    )
    assert whole == "turn on the reading lamp" != without_the_start


def test_a_wake_word_that_is_left_in_the_audio_is_passed_over(each_model, say):
    plain = Recognizer("coffee", model=each_model)
    led = plain.with_grammar(plain.graph.grammar.with_lead_ins([f"please {WAKE}"]))
    audio = say("open-window", "latte")
    assert (plain.decode(audio).status, led.decode(audio).text) == ("no_match", LATTE)
    assert led.decode(say("open-window")).status == "no_match"
