import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from num2words import num2words

from recognizer.lexicon import english_lexicon, parse_lexicon, pronounce
from recognizer.lexicon.english import CMUDICT, SortedDictionary
from recognizer.lexicon.english_numbers import number_readings
from recognizer.lexicon.g2p import english_guesser
from recognizer.lexicon.labels import ENGLISH_LABELS
from recognizer.support.errors import InputError


def sounds(token, lexicon=None):
    return {" ".join(sound.phones) for sound in pronounce(token, lexicon or english_lexicon()).pronunciations}


@pytest.mark.parametrize(
    ("token", "words"),
    [
        ("21", "twenty one"),
        ("R2-D2", "r. two d. two"),
        ("Kid’s", "kids"),
        ("no.", "number"),
        ("café", "cafe"),
        ("Zoë", "zoe"),
        ("j_f_k", "j. f. k."),
        ("n.b.a.", "n. b. a."),
        ("new york", "new york"),
        ("LivingRoom", "living room"),
        ("1984", "nineteen eighty four"),
        ("1984", "one nine eight four"),
        ("105", "one oh five"),
        ("105", "one hundred and five"),
        ("2,000", "two thousand"),
        ("007", "oh oh seven"),
        ("3.14", "three point one four"),
        ("-5", "minus five"),
        ("22nd", "twenty second"),
        ("80s", "eighties"),
        ("7:05", "seven oh five"),
        ("3/4", "three quarters"),
        ("$5", "five dollars"),
        ("50%", "fifty percent"),
        ("R&B", "r. and b."),
        ("(stop!)", "stop"),
    ],
)
def test_a_token_sounds_like_the_words_it_is_read_as(token, words):
    first_forms = [english_lexicon().get(word)[0].phones for word in words.split()]
    assert " ".join(phone for form in first_forms for phone in form) in sounds(token)
    assert not pronounce(token, english_lexicon()).guessed


@pytest.mark.parametrize(
    ("word", "phones"),
    [("zorblat", "z ao r b l ae t"), ("quenx", "k w eh ng k s"), ("xkcd", "eh k s k ey s iy d iy")],
)
def test_an_unknown_word_is_guessed(word, phones):
    assert phones in sounds(word) == sounds(word.upper())
    assert pronounce(word, english_lexicon()).guessed


def test_parts_come_from_the_users_lexicon():
    mine = parse_lexicon("zork z uw k\nblaz b l ae z\n停 t ih ng")
    assert sounds("Zork's", mine) == {"z uw k s"}
    assert sounds("blaz's", mine) == {"b l ae z ih z"}
    assert sounds("停-zork", mine) == {"t ih ng z uw k"}


@pytest.mark.parametrize("token", ["停", "go停", "стоп", "-", "", "❤", "a" * 10_000])
def test_what_cannot_be_said_is_refused(token):
    with pytest.raises(InputError, match="--lexicon|limit"):
        pronounce(token, english_lexicon())


def test_the_guesser_gives_back_most_words_it_was_trained_on():
    words = [word for word in english_lexicon().words()[::200] if word.isalpha()]
    right = sum(
        english_guesser().guess(word)[0].phones in dict(english_lexicon().get(word)) for word in words
    )
    assert right / len(words) > 0.95


@settings(max_examples=400)
@given(st.text("aehsBtnd0129'.,:/-_$% é½", max_size=12) | st.text(max_size=5))
def test_any_token_is_spoken_with_english_labels_or_refused(token):
    try:
        pronunciations = pronounce(token, english_lexicon()).pronunciations
    except InputError:
        assert not (token.isascii() and any(map(str.isalnum, token)))
    else:
        assert all(phones and set(phones) <= ENGLISH_LABELS and cost >= 0 for phones, cost in pronunciations)


def test_the_command_lists_variants_and_tells_what_it_guessed(run_cli, tmp_path):
    listed = run_cli("pronounce", "miss you").stdout.splitlines()
    assert listed == ["0.00  m ih s # y uw", "0.92  m ih sh # y uw", "1.43  m ih sh # uw"]

    (path := tmp_path / "mine.dic").write_text("quenx K W IY1 N\n")
    run = run_cli("pronounce", "quenx", "zorblat", "--lexicon", path, "--format", "json")
    result = json.loads(run.stdout)
    assert result["guessed"] == ["zorblat"] and "zorblat" in run.stderr
    assert result["variants"][0]["phones"].startswith("k w iy n # z")

    run = run_cli("pronounce", "停")
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)


def test_numbers_are_read_as_num2words_reads_them():
    generator = random.Random(0)
    for value in [*range(1200), *(generator.randrange(10 ** generator.randrange(4, 16)) for _ in range(500))]:
        for ending, form in (("", "cardinal"), ("th", "ordinal")):
            expected = re.sub(r"[-, ]+", " ", num2words(value, to=form))
            assert expected in dict(number_readings(f"{value}{ending}"))


def said(words):
    return " ".join(" ".join(english_lexicon().get(word)[0].phones) for word in words.split())


@pytest.mark.parametrize(
    ("token", "readings"),
    [
        ("LED", ["led", "l. e. d."]),
        ("UPS", ["ups", "u. p. s."]),
        ("EV", ["ev", "e. v."]),
        ("CO2", ["co two", "c. o. two"]),
        ("LEDs", ["l. e. d.'s"]),
        ("RGB-LED", ["r. g. b. l. e. d."]),
        ("500ml", ["five hundred milliliters", "five hundred m. l."]),
        ("230V", ["two hundred thirty volts", "two thirty volt"]),
        ("60W", ["sixty watts", "sixty watt"]),
        ("21°C", ["twenty one degrees celsius", "twenty one degrees"]),
        ("12A", ["twelve amps", "twelve a."]),
    ],
)
def test_acronyms_and_units(token, readings):
    assert sounds(token) >= set(map(said, readings))


@pytest.mark.parametrize(
    ("word", "british"),
    [
        ("mocha", "m ao k ax"),
        ("latte", "l ae t ey"),
        ("garage", "g ae r ih jh"),
        ("schedule", "sh eh d y uw l"),
    ],
)
def test_british_forms_come_second(word, british):
    costs = {" ".join(phones): cost for phones, cost in english_lexicon().get(word)}
    assert costs[british] > min(costs.values()) == 0


def test_the_british_dictionary_is_sorted_and_adds_only_to_known_words():
    british = list(SortedDictionary("british.dict"))
    assert british == sorted(british) and all(map(CMUDICT.get, british))
