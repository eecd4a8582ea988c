"""Speech that is nearly in the grammar. The bundled samples are synthetic speech; the corpora are real."""

import pickle

import numpy as np
import pytest

from benchmarks.rejection import MENU_WORDS, digit_count, tunes
from examples.order import take_order
from recognizer import Recognizer
from recognizer.audio import read_audio
from recognizer.confidence.opinion import Opinion
from recognizer.corpus import read_corpus
from recognizer.evaluation.near_misses import cut_before
from recognizer.grammar import phrase_grammar, read_grammar
from recognizer.ngram import train_ngram
from recognizer.support.files import bundled

ORDER = "can i get a small cappuccino with oat milk"


@pytest.fixture(scope="module")
def coffee(each_model):
    return Recognizer("coffee", model=each_model)


@pytest.fixture(scope="module")
def barista(each_model, shared):
    return Recognizer(shared / "corpora/barista/barista.gram", model=each_model)


@pytest.fixture(scope="module")
def orders(shared):
    return read_corpus(shared / "corpora/barista/orders.jsonl")


def accepted(recognizer, sounds):
    return [result.text for result in map(recognizer.decode, sounds) if result.status == "match"]


def test_a_milk_that_is_off_the_menu_is_not_another_milk(barista, orders):
    almond = [order.audio for order in orders if order.slots.get("milkAmount", "").endswith("almond milk")][
        :10
    ]
    assert len(accepted(barista, almond)) >= (9 if barista.model.name == "accurate" else 8)
    # `compact` fails at this word; the next test holds it to its limit over all words.
    if barista.model.name == "accurate":
        assert len(accepted(barista.with_grammar(barista.graph.grammar.without_word("almond")), almond)) <= 1


def test_compact_accepts_few_orders_with_a_value_off_the_menu(shared, orders):
    barista = Recognizer(shared / "corpora/barista/barista.gram", model="compact")
    heard = [(" ".join(order.slots.values()).split(), barista.frames(order.audio)) for order in orders[:60]]
    statuses = []
    for word in MENU_WORDS.split():
        lacking = barista.with_grammar(barista.graph.grammar.without_word(word))
        statuses += [lacking.decode_frames(frames).status for words, frames in heard if word in words]
    assert statuses.count("match") / len(statuses) <= 0.1


def test_half_an_order_and_two_orders_are_not_an_order(barista, orders):
    sounds = [read_audio(order.audio) for order in orders[:6]]
    assert accepted(barista, map(np.concatenate, zip(sounds[::2], sounds[1::2], strict=True))) == []
    reasons = []
    for order, samples in zip(orders, sounds, strict=False):
        whole = barista.with_settings(reject=False).decode(samples)
        drink = whole.text.split().index(order.slots["coffeeDrink"].split()[0])
        reasons.append(barista.decode(cut_before(samples, whole, drink)).reason)
    assert all(reasons) and reasons.count("incomplete") >= 4


def test_five_digits_are_neither_four_nor_six(each_model, shared):
    audio = [shared / "corpora/an4/audio/cen6-fcaw-b.flac"]
    heard = [accepted(Recognizer(digit_count(count), model=each_model), audio) for count in (4, 5, 6)]
    assert heard == [[], ["one five two three six"], []]


@pytest.mark.parametrize(
    ("sample", "phrase"),
    [
        ("latte", "a latte"),
        ("latte", "large latte please"),
        ("coffee", ORDER.replace("small", "large")),
        ("coffee", ORDER.removesuffix(" with oat milk")),
        ("reading-lamp", "turn on the lamp"),
        ("reading-lamp", "turn on the ceiling lamp"),
        ("reading-lamp", "don't turn on the reading lamp"),
    ],
)
def test_one_word_more_less_or_other_is_no_match(each_model, say, sample, phrase):
    assert accepted(Recognizer(phrase_grammar([phrase]), model=each_model), [say(sample)]) == []


def test_what_does_not_change_the_meaning_does_not_fail_it(coffee, say, shared):
    samples = say("coffee")
    sneeze = read_audio(shared / "corpora/noise/audio/4-171519-A.opus")
    loudest = np.abs(sneeze).argmax()
    burst = 0.5 * sneeze[max(loudest - 2400, 0) : loudest + 2400]
    behind = np.resize(say("weather"), len(samples)) / 8
    assert accepted(coffee, [say(burst, 0.2, samples), samples + behind]) == [ORDER] * 2
    other_article = ORDER.replace(" a ", " an ")
    assert accepted(coffee.with_grammar(phrase_grammar([other_article])), [samples]) == [other_article]


def test_talk_around_an_order_fails_it_only_if_it_is_about_as_loud(coffee, say):
    def around(share):
        talk = share * say("weather")
        return say(talk, 0.3, "coffee", 0.3, talk)

    result = coffee.decode(around(0.1))
    assert result.slots == {"size": "small", "drink": "cappuccino", "milk": "oat milk"}
    if coffee.model.name == "accurate":  # `compact` lays an optional "please" on the talk
        assert result.text == ORDER
    assert accepted(coffee, [around(0.7)]) == []


def test_long_talk_is_transcribed_only_when_it_is_read(barista, shared, monkeypatch):
    talk = read_corpus(shared / "corpora/librispeech/dev.jsonl")[:3]
    samples = np.concatenate([read_audio(each.audio) for each in talk])
    with monkeypatch.context() as patch:
        patch.setattr(Opinion, "transcript", None)
        result = barista.decode(samples)
    assert (result.status, result.reason) == ("no_match", "outside_grammar")
    assert result.nbest
    assert pickle.loads(pickle.dumps(result)) == result
    if barista.model.has_decoder:
        assert result.heard.split()[:10] == talk[0].text.lower().split()[:10]
        assert result.heard.endswith(talk[-1].text.lower())
    else:
        assert result.heard is None


def test_a_quiet_order_behind_loud_talk_is_no_match(coffee, say):
    assert accepted(coffee, [say("weather", 0.3, 0.1 * say("coffee"))]) == []


def test_noise_tunes_and_prose_are_not_spelling_or_a_duration(each_model, shared):
    prose = [read_audio(each.audio) for each in read_corpus(shared / "corpora/librispeech/dev.jsonl")[:3]]
    sounds = [shared / "corpora/noise/audio/4-171519-A.opus", *tunes()[::10], np.concatenate(prose)]
    for name in ("spelling", "durations"):
        assert accepted(Recognizer(name, model=each_model), sounds) == []


@pytest.mark.parametrize("grammar", ["yes_no", "digits", "coffee"])
def test_the_noise_of_a_kitchen_is_no_match(each_model, shared, grammar):
    kitchen = read_audio(shared / "corpora/barista/kitchen.flac")
    assert accepted(Recognizer(grammar, model=each_model), np.array_split(kitchen, 50)) == []


def test_a_required_garbage_covers_some_speech(each_model, say, tmp_path):
    def heard(rule):
        (file := tmp_path / "g.gram").write_text(f"public <a> = {rule};")
        return accepted(
            Recognizer(read_grammar(file), model=each_model),
            [say("open-window"), say("open-window", "latte")],
        )

    assert heard("open window <GARBAGE>") == ["open window"]
    assert heard("open window [<GARBAGE>]") == ["open window"] * 2


def test_an_um_does_not_fail_an_order(coffee, say):
    assert accepted(coffee, [say("hesitant")]) == ["can i get a large latte"]


def test_the_reason_is_given(coffee, say):
    whole = coffee.decode(say("coffee"))
    half = cut_before(say("coffee"), whole, ORDER.split().index("cappuccino"))
    reasons = [coffee.decode(samples).reason for samples in (say(1.0), say("weather"), half)]
    assert (whole.reason, reasons) == (None, ["no_input", "outside_grammar", "incomplete"])


def test_the_doubtful_slot_is_named_and_asked_for_again(coffee):
    without_oat = coffee.with_slots({"milk": ["skim milk", "soy milk", "almond milk"]})
    result = without_oat.decode(bundled("data", "samples", "coffee.flac"))
    assert (result.status, result.doubtful) == ("no_match", ["milk"])
    assert result.slot_confidences["milk"] < 0.5 < result.slot_confidences["drink"]
    answers = {"What would you like?": "coffee.flac", "Which milk?": "soy-milk.flac"}
    slots = take_order(without_oat, lambda question: bundled("data", "samples", answers.pop(question)))
    assert slots == {"size": "small", "drink": "cappuccino", "milk": "soy milk"}


def test_the_nbest_confidences_are_chances(coffee, say):
    result = coffee.with_settings(nbest=5, beam=300.0).decode(say("latte"))
    chances = [entry.confidence for entry in result.nbest]
    assert chances == sorted(chances, reverse=True) and chances[0] == result.confidence
    assert 0 < chances[1] < sum(chances) <= 1


def test_dictation_is_accepted_with_its_doubtful_word_marked(each_model, say):
    lm = train_ngram([ORDER.replace("small", "large")], order=1)
    result = Recognizer(lm=lm, model=each_model).decode(say("coffee"))
    doubted = [word for word in result.words if word.confidence < 0.5]
    start, end = (
        Recognizer("coffee", model=each_model).decode(say("coffee")).words[4].start,
        result.words[-4].start,
    )
    assert result.status == "match" and result.text.endswith("cappuccino with oat milk")
    assert any(start - 0.1 < word.start < end for word in doubted)


@pytest.mark.parametrize("seconds", [0.1, 0.9])
def test_a_loud_click_does_not_cost_a_quiet_sentence(each_model, say, seconds):
    recognizer, quiet = Recognizer("coffee", model=each_model), say("coffee") * np.float32(0.02)
    clicked = quiet.copy()
    clicked[int(seconds * 16000) :][:40] = np.tile([1, -1], 20)
    before, after = recognizer.decode(quiet), recognizer.decode(clicked)
    assert after.text == before.text != ""
    np.testing.assert_allclose(after.evidence["softness"][1::2], before.evidence["softness"][1::2], atol=0.3)


def from_within(recognizer, samples, word, share):
    """The samples from this far into a word."""
    start, end = (getattr(recognizer.decode(samples).words[word], edge) for edge in ("start", "end"))
    return samples[int((start + share * (end - start)) * 16000) :]


def test_a_sentence_may_be_entered_part_way(coffee, say):
    result = coffee.decode(from_within(coffee, say("coffee"), 0, 0.5))
    assert (result.text, result.words[0].start) == (ORDER, 0)


def test_the_decoder_is_not_asked_about_a_word_that_the_cut_took(weights_file, say):
    coffee = Recognizer("coffee", model="accurate")
    result = coffee.decode(from_within(coffee, say("coffee"), 0, 0.9))
    assert result.slots == coffee.decode(say("coffee")).slots != {}
    assert result.evidence["has_opinion"][1::2].tolist() == [0] + [1] * (len(result.words) - 1)


def test_what_the_lost_part_could_have_begun_is_a_rival(each_model, say):
    """Without its first sound "open" could be "reopen" too, as "lock" could be "unlock"."""
    alone = Recognizer(phrase_grammar(["open window", "close window"]), model=each_model)
    both = alone.with_grammar(phrase_grammar(["open window", "reopen window"]))
    cut = from_within(alone, say("open-window"), 0, 0.3)
    assert accepted(alone, [cut]) == accepted(both, [say("open-window")]) == ["open window"]
    assert (both.decode(cut).status, both.decode(cut).reason) == ("no_match", "unsure")


def test_the_tail_of_another_word_is_passed_over(coffee, say):
    tail = from_within(coffee.with_grammar(phrase_grammar(["open window"])), say("open-window"), 1, 0.6)
    assert accepted(coffee, [say(tail, "coffee")]) == [ORDER]


def test_the_first_word_does_not_reach_back_into_the_silence(barista, orders):
    for order in orders[:30]:
        samples = read_audio(order.audio)
        loud = np.argmax(np.abs(samples) > np.abs(samples).max() / 100) / 16000
        assert barista.decode(samples).nbest[0].words[0].start > loud - 0.5, order.id
