import ctypes
import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cffi
import numpy as np
import pytest
import soundfile
import soxr

from recognizer import InputError, Recognizer
from recognizer.audio import read_audio
from recognizer.corpus import read_corpus
from recognizer.evaluation import add_noise
from recognizer.grammar import phrase_grammar
from recognizer.live import Endpointing, Stream, segment_file
from recognizer.support.files import bundled

LATTE, CAPPUCCINO = "a large latte", "can i get a small cappuccino with oat milk"


def cut(samples, size=1600):
    return (samples[at : at + size] for at in range(0, len(samples), size))


def hear(recognizer, samples, size=1600, **options):
    return list(Stream(recognizer, **options).turns(cut(samples, size)))


def texts(turns):
    return [turn.result.text for turn in turns]


@pytest.fixture(scope="module")
def dialogue(say):
    return say(0.5, "latte", 3.0, "weather", 3.0, "coffee", 1.5)


def test_turns_come_with_slots_and_times_on_the_streams_clock(coffee, say, dialogue):
    first, aside, last = hear(coffee, dialogue)
    assert texts([first, aside, last]) == [LATTE, "", CAPPUCCINO]
    assert aside.result.status == "no_match" and first.end < aside.start < aside.end < last.start
    alone, before = coffee.decode(say("coffee")), len(say(0.5, "latte", 3.0, "weather", 3.0)) / 16000
    assert last.result.slots == alone.slots == {"size": "small", "drink": "cappuccino", "milk": "oat milk"}
    expected = pytest.approx([before + word.end for word in alone.words], abs=0.1)
    assert [word.end for word in last.result.words] == expected
    assert [word.end for word in last.result.nbest[0].words] == expected
    assert 0.3 < last.decided - last.end <= 0.9


def test_real_orders_in_one_stream_get_the_words_of_their_files(shared, each_model):
    barista = Recognizer(shared / "corpora/barista/barista.gram", model=each_model)
    sounds = [read_audio(order.audio) for order in read_corpus(shared / "corpora/barista/orders.jsonl")[:8]]
    expected = [barista.decode(sound).nbest[0].text for sound in sounds]
    assert all(expected)
    assert texts(hear(barista, np.concatenate(sounds))) == expected


@pytest.mark.parametrize("rate", [16000, 44100, 8000])
def test_chunking_changes_nothing(coffee, say, rate):
    samples = soxr.resample(say(0.3, "latte", 1.0, "coffee"), 16000, rate)
    expected = hear(coffee, samples, len(samples), sample_rate=rate)
    assert texts(expected) == [LATTE, CAPPUCCINO]
    edges = np.sort(np.random.default_rng(rate).integers(0, len(samples), 200))
    assert list(Stream(coffee, rate).turns(np.split(samples, [0, 0, 1, *edges]))) == expected
    assert hear(coffee, samples, 97, sample_rate=rate) == expected


def test_bytes_may_be_cut_within_a_sample(coffee, say, pcm):
    data = pcm(say("latte"))
    expected = hear(coffee, np.frombuffer(data, np.int16))
    assert texts(expected) == [LATTE]
    assert hear(coffee, data, 333) == expected


@pytest.mark.parametrize("kind", [memoryview, bytearray, cffi.FFI().from_buffer, ctypes.create_string_buffer])
def test_any_buffer_of_bytes_is_read_as_bytes(coffee, say, pcm, kind):
    data = pcm(say("latte"))
    chunk = cffi.FFI().buffer(kind(data)) if kind.__name__ == "from_buffer" else kind(data)
    assert list(Stream(coffee).turns([chunk])) == hear(coffee, data) != []


def test_channels_of_opposite_sign_do_not_cancel(coffee, say):
    samples = say("latte")
    assert texts(hear(coffee, np.column_stack([samples, -samples]), channels=2)) == [LATTE]


def test_the_caller_may_reuse_its_buffer(coffee, say):
    samples, buffer, stream = say("latte", 1.5), np.zeros(500, np.float32), Stream(coffee)
    turns = []
    for chunk in cut(samples, 500):
        buffer[: len(chunk)] = chunk
        turns += stream.push(buffer[: len(chunk)])
    assert turns == hear(coffee, samples) != []


def test_partial_results_grow_and_do_not_change_the_result(each_model, say):
    coffee = Recognizer("coffee", model=each_model)
    samples, stream = say(0.5, "coffee", 1.5), Stream(coffee)
    partials, turns = [], []
    for chunk in cut(samples):
        turns += stream.push(chunk)
        partials.append(stream.partial())
    assert partials[0] == partials[-1] == "" and not stream.in_turn
    assert {"can i get a small", "can i get a small cappuccino", CAPPUCCINO} <= set(partials)
    assert turns == hear(coffee, samples)


def split_after(recognizer, samples, word):
    at = round(16000 * next(each.end for each in recognizer.decode(samples).words if each.word == word))
    return samples[:at], samples[at:]


def test_it_waits_in_mid_sentence_but_not_for_ever(coffee, say):
    opening, rest = split_after(coffee, say("coffee"), "small")
    assert texts(hear(coffee, say(opening, 1.4, rest, 1.0))) == [CAPPUCCINO]
    (abandoned,) = hear(coffee, say(opening, 5.0))
    assert abandoned.result.status == "no_match"
    assert abandoned.decided - len(opening) / 16000 == pytest.approx(2.0, abs=0.3)


def test_a_short_pause_after_a_whole_sentence_does_not_end_it(coffee, say):
    opening, rest = split_after(coffee, say("coffee"), "cappuccino")
    assert texts(hear(coffee, say(opening, 0.45, rest))) == [CAPPUCCINO]
    assert texts(hear(coffee, say(opening, 1.2, rest)))[0] == "can i get a small cappuccino"
    assert texts(hear(coffee, say(opening, 1.2, rest), endpointing=Endpointing(pause=1.6))) == [CAPPUCCINO]


def test_a_soft_last_syllable_and_a_breath_in_noise_do_not_end_an_order(shared, weights_file):
    folder = shared / "corpora/barista"
    (order,) = [each for each in read_corpus(folder / "orders.jsonl") if each.id == "2a06482c"]
    samples = add_noise(read_audio(order.audio), read_audio(folder / "kitchen.flac"), 12, order.id)
    turns = hear(Recognizer(folder / "barista.gram", model="accurate"), samples)
    assert [turn.result.slots for turn in turns if turn.result.status == "match"] == [order.slots]


def test_other_speech_does_not_swallow_the_sentence_after_it(coffee, say):
    assert texts(hear(coffee, say("weather", 0.9, "latte", 1.0))) == ["", LATTE]


def test_a_turn_ends_when_its_talker_stops_though_quieter_talk_goes_on(each_model, say):
    orders = say(3.0, "latte", 3.0, "coffee", 3.0)
    talk = np.resize(say("weather")[4000:-4800], len(orders))
    turns = hear(Recognizer("coffee", model=each_model), orders + talk / 8)
    matches = [turn for turn in turns if turn.result.status == "match"]
    assert texts(matches) == [LATTE, CAPPUCCINO]
    assert all(turn.decided - turn.end < 1.2 for turn in matches)


def test_silence_is_reported_as_no_input_only_when_asked_for(coffee, say):
    samples = say(2.5, "latte", 2.0)
    nothing, order = hear(coffee, samples, endpointing=Endpointing(no_input=2))
    assert (nothing.result.reason, nothing.decided) == ("no_input", pytest.approx(2, abs=0.2))
    assert [order] == hear(coffee, samples)
    assert texts(hear(coffee, say(1.5, "coffee"), endpointing=Endpointing(no_input=2))) == [CAPPUCCINO]


def test_endless_speech_is_cut(coffee, say):
    talk = np.tile(say("weather")[3200:-4800], 8)
    turns = hear(coffee, talk, endpointing=Endpointing(longest=4, patience=60))
    assert len(turns) >= len(talk) / 16000 // 4.2
    assert all(turn.end - turn.start <= 4.2 and turn.result.status == "no_match" for turn in turns)


def test_the_grammar_changes_between_turns_of_one_chunk(coffee, say):
    stream, heard = Stream(coffee), []
    for turn in stream.turns([say("latte", 1.0, "yes", 1.0)]):
        heard.append(turn.result.text)
        stream.recognizer = coffee.with_grammar(phrase_grammar(["yes", "no"]))
    assert heard == [LATTE, "yes"]


def test_new_slot_values_reach_a_turn_that_has_begun(coffee, say):
    samples, stream = say("latte"), Stream(coffee)
    stream.push(samples[:16000])
    assert stream.in_turn
    stream.recognizer = coffee.with_slots({"drink": [("latte", "L1"), "tea"]})
    (turn,) = stream.push(samples[16000:]) + stream.finish()
    assert turn.result.slots == {"size": "large", "drink": "L1"}


def test_leaving_the_loop_loses_no_turn(coffee, dialogue):
    stream = Stream(coffee)
    first = next(stream.turns([dialogue]))
    assert [first, *stream.finish()] == hear(coffee, dialogue)


def test_threads_share_a_recognizer(coffee, say):
    sounds = [say(0.1 * number, name, 1.0) for number, name in enumerate(["latte", "coffee", "weather"] * 2)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda sound: hear(coffee, sound), sounds)) == [hear(coffee, s) for s in sounds]


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(5), np.zeros(80_000), np.ones(320)])
def test_no_sound_gives_no_turn(coffee, samples):
    assert hear(coffee.with_settings(reject=False), samples) == []


def test_an_hour_of_quiet_noise_gives_no_match_in_flat_memory(coffee, say):
    generator, stream = np.random.default_rng(0), Stream(coffee)

    def listen(minutes):
        for _ in range(600 * minutes):
            assert not any(texts(stream.push(generator.standard_normal(1600, np.float32) / 1000)))

    listen(59)
    assert growth(lambda: listen(1)) < 100_000
    (turn,) = stream.turns(cut(say("latte")))
    assert turn.result.text == LATTE and 3600 < turn.start < 3601


def test_turns_leave_nothing_behind(coffee, dialogue):
    stream = Stream(coffee)
    assert growth(lambda: [len(stream.push(chunk)) for _ in range(4) for chunk in cut(dialogue)]) < 100_000


def growth(work):
    tracemalloc.start()
    try:
        work()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_a_front_end_that_needs_whole_utterances(coffee, dialogue, weights_file):
    accurate = Recognizer(bundled("grammars", "coffee.gram"), model="accurate")
    turns = hear(accurate, dialogue)
    assert texts(turns) == [LATTE, "", CAPPUCCINO]
    assert turns[2].start == pytest.approx(hear(coffee, dialogue)[2].start, abs=0.1)
    assert turns[2].decided - turns[2].end <= 0.9
    with pytest.raises(InputError, match="another front end"):
        Stream(coffee).recognizer = accurate


def test_a_long_file_is_segmented(coffee, dialogue, tmp_path):
    soundfile.write(path := tmp_path / "long.wav", soxr.resample(dialogue, 16000, 22050), 22050)
    assert texts(segment_file(coffee, path)) == [LATTE, "", CAPPUCCINO]


@pytest.mark.parametrize(
    ("chunk", "cause"),
    [
        (np.array([0.0, np.nan]), "NaN"),
        (np.zeros((10, 2)), r"shape \(samples, 1\)"),
        (np.zeros(10, np.int64), "8, 16 or 32 bits"),
        ("latte.wav", "floats or integers"),
    ],
)
def test_a_bad_chunk_is_refused_and_the_stream_goes_on(coffee, say, chunk, cause):
    samples, stream = say("latte"), Stream(coffee)
    stream.push(samples[:9000])
    with pytest.raises(InputError, match=cause):
        stream.push(chunk)
    assert stream.push(samples[9000:]) + stream.finish() == hear(coffee, samples)


def test_misuse_is_named(coffee):
    with pytest.raises(InputError, match="sample rate"):
        Stream(coffee, 16)
    with pytest.raises(InputError, match="pause must be"):
        Endpointing(pause=float("nan"))
    stream = Stream(coffee)
    assert stream.finish() == stream.finish() == []
    with pytest.raises(InputError, match="finished"):
        stream.push(b"")
