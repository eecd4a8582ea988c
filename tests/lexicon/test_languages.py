"""Pronunciations in other languages than English."""

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from num2words import num2words

from recognizer import InputError
from recognizer.language import LANGUAGES, closest_code, language_code, language_of
from recognizer.lexicon import Lexicon, espeak, language_rules, parse_lexicon, parse_rules, pronounce
from recognizer.lexicon.ipa import ENGLISH_IN_IPA, ipa_labels, label_of, nearest_label, shown


def sounds(word, code, lexicon=""):
    language = language_of(code)
    found = pronounce(word, parse_lexicon(lexicon, None, (), language), language=language).pronunciations
    return ["".join(map(shown, sound.phones)) for sound in found]


@pytest.mark.parametrize(
    ("code", "word", "phones"),
    [
        ("de", "Küche", "kʏçə"),
        ("de-AT", "Straße", "ʃtʁasə"),
        ("fr", "lumière", "lymjɛʁ"),
        ("es", "cocina", "koθina"),
        ("pl", "światło", "ɕfʲatwɔ"),
        ("ru", "свет", "svʲet"),
        ("tr", "IŞIK", "ɯʃɯk"),
        ("de", "Lampe💡", "lampə"),
    ],
)
def test_words_as_dictionaries_give_them(code, word, phones):
    assert phones in sounds(word, code)


def test_a_word_has_the_forms_that_it_takes_before_others():
    assert {"sis", "siz", "si"} <= set(sounds("six", "fr"))
    assert "i" in sounds("y", "fr") and "f" in sounds("w", "pl")


@pytest.mark.parametrize("code", ["de", "es", "fr", "it", "nl", "pl", "pt"])
def test_digits_can_be_said_as_num2words_writes_them(code):
    for number in (0, 7, 21, 75, 100):
        words = num2words(number, lang=code).split()
        in_words = set(map("".join, product(*(sounds(word, code) for word in words))))
        assert in_words & set(sounds(str(number), code)), words


def test_numbers_have_their_genders_and_cases():
    assert {sounds(word, "de")[0] for word in ("eins", "ein", "eine", "einem")} <= set(sounds("1", "de"))
    assert {sounds(word, "pl")[0] for word in ("dwa", "dwie", "dwóch")} <= set(sounds("2", "pl"))
    assert sounds("zwei_Komma_fünf", "de")[0] in sounds("2.5", "de")


def test_capitals_may_be_letters():
    assert "".join(sounds(letter, "de")[0] for letter in "LED") in sounds("LED", "de")


@pytest.mark.parametrize("entry", ["Sade /ʃaˈdeː/", "SADE ʃ a d e", "sade\t[ʃaːde]"])
def test_a_lexicon_in_ipa_overrides_espeak(entry):
    assert sounds("Sade", "de", entry) == ["ʃade"]
    assert all(each.startswith("ʃade") for each in sounds("Sade-Album", "de", entry))


def test_a_letter_outside_the_ipa_is_named():
    with pytest.raises(InputError, match="line 2: 'b' is not in IPA: 'Ж'"):
        sounds("a", "de", "a a\nb bЖ")


@pytest.mark.parametrize(
    ("code", "word"), [("de", "Москва"), ("de", "東京"), ("ja", "電気をつけて"), ("fr", "💡")]
)
def test_a_word_of_another_script_is_not_described_letter_by_letter(code, word):
    with pytest.raises(InputError, match=f"'{word}' cannot be read in {code}"):
        sounds(word, code)


def test_an_unknown_code_and_a_missing_extra_are_named(monkeypatch):
    with pytest.raises(InputError, match="'xx-YY'"):
        sounds("a", "xx_yy")
    with pytest.raises(InputError, match="'German' is not a language code"):
        language_of("German")
    monkeypatch.setitem(sys.modules, "espeakng_loader", None)
    for name in ("_library", "_voices"):
        monkeypatch.setattr(espeak, name, getattr(espeak, name).__wrapped__)
    with pytest.raises(InputError, match=r"'de' need an extra.*\[languages\]"):
        sounds("Licht", "de")
    assert sounds("Licht", "de", "Licht lɪçt") == ["lɪçt"]


def test_threads_do_not_get_each_others_voices():
    jobs = [("chat", code) for code in ("fr", "de", "it", "pl") * 50]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda job: sounds(*job), jobs)) == [sounds(*job) for job in jobs]


def test_codes():
    assert [language_code(code) for code in ("PT_br", " de ", "sr-latn")] == ["pt-BR", "de", "sr-Latn"]
    assert [closest_code(code, ["pt-BR", "pt", "de"]) for code in ("pt_br", "pt-PT", "de-CH", "fr")] == [
        "pt-BR",
        "pt",
        "de",
        None,
    ]


@pytest.mark.parametrize(
    "language", [row for row in LANGUAGES.values() if row.pronouncer == "espeak-ng"], ids=lambda row: row.code
)
def test_each_row_is_in_ipa_and_can_be_said(language):
    rules = parse_rules(language_rules(language))
    for phone in {*rules.written_phones(), *(rule.label for rule in rules.rules)}:
        assert ipa_labels(phone) == (label_of(phone),)
    assert all(map(ipa_labels, language.respellings.values()))
    assert pronounce("12", Lexicon(), language=language).pronunciations


def test_a_phone_without_templates_takes_the_nearest():
    known = list(
        map(label_of, ["a", "e", "i", "o", "õ", "u", "y", "t", "d", "k", "s", "ʃ", "n", "l", "r", "v"])
    )
    wanted = {
        "ʏ": "y",
        "ɔ̃": "õ",
        "ʈ": "t",
        "ɗ": "d",
        "q": "k",
        "ɕ": "ʃ",
        "tʲ": "t",
        "ɳ": "n",
        "β": "v",
        "ɫ": "l",
    }
    known[4] = ipa_labels("õ")[0]
    assert {phone: nearest_label(ipa_labels(phone)[0], known) for phone in wanted} == {
        phone: ipa_labels(near)[0] for phone, near in wanted.items()
    }
    assert [nearest_label(label_of(phone), ENGLISH_IN_IPA) for phone in "aʃŋy"] == ["aa", "sh", "ng", "iy"]
