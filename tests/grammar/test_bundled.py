import datetime
import random
import re
from functools import cache

import pytest
from num2words import num2words

from recognizer.grammar import read_grammar
from recognizer.grammar.review import sentence_faults, unused_rules
from recognizer.support.files import bundled

WITH_TWO_MEANINGS = ("dates", "digits", "money", "phone_numbers", "postcodes", "references")


@cache
def grammar(name):
    return read_grammar(bundled("grammars", f"{name}.gram"))


def value(name, sentence):
    parse = grammar(name).parse(sentence.replace("-", " "))
    return parse and parse.slots[parse.intent]


def test_numbers_and_ordinals_against_num2words():
    generator = random.Random(0)
    for number in [*range(130), *(generator.randrange(10 ** generator.randint(3, 9)) for _ in range(200))]:
        assert value("numbers", num2words(number)) == str(number)
    for number in [*range(1, 130), 300, 999]:
        assert value("ordinals", num2words(number, to="ordinal")) == str(number)


def test_every_day_of_a_leap_year():
    for offset in range(366):
        day = datetime.date(2024, 1, 1) + datetime.timedelta(offset)
        month, nth, year = day.strftime("%B"), num2words(day.day, to="ordinal"), 1900 + offset % 200
        assert value("dates", f"{month} {nth}") == day.strftime("%m-%d")
        assert value("dates", f"the {nth} of {month} {num2words(year, to='year')}") == f"{year}-{day:%m-%d}"


@pytest.mark.parametrize(
    ("name", "sentence", "expected"),
    [
        ("numbers", "nineteen hundred and five", "1905"),
        ("numbers", "a thousand and one", "1001"),
        ("numbers", "three point oh four", "3.04"),
        ("digits", "oh one five five", "0155"),
        ("dates", "february thirtieth", None),
        ("dates", "next friday", "next friday"),
        ("times", "seven thirty p m", "19:30"),
        ("times", "twelve oh five am", "00:05"),
        ("times", "twelve o'clock pm", "12:00"),
        ("times", "quarter to one", "12:45"),
        ("times", "twenty five to nine in the evening", "20:35"),
        ("times", "half past six", "06:30"),
        ("times", "twenty three fifteen", "23:15"),
        ("durations", "an hour and a half", "5400"),
        ("durations", "two and a half minutes", "150"),
        ("durations", "three quarters of an hour", "2700"),
        ("durations", "one hour two minutes and ten seconds", "3730"),
        ("yes_no", "no thank you", "no"),
        ("spelling", "s m india t h", "SMITH"),
        *(
            ("yes_no", said, "no")
            for said in ("incorrect", "of course not", "no it's not", "that's not right")
        ),
        *(("yes_no", said, "yes") for said in ("uh yeah", "yes it is", "why not")),
        ("digits", "four one double seven nine triple two", "41779222"),
        ("dates", "march fifteenth eighty four", "84-03-15"),
        ("money", "twenty five dollars and five cents", "USD 25.05"),
        ("money", "fifty pence", "GBP 0.50"),
        ("phone_numbers", "plus one eight hundred five five five extension two", "+1800555x2"),
        ("phone_numbers", "five five five twelve thirty four", "5551234"),
        ("phone_numbers", "eight hundred", "800"),
        ("digits", "eight hundred", "800"),
        ("digits", "four hundred and five", "405"),
        ("digits", "four hundred twelve", "412"),
        ("dates", "twenty five twelve nineteen ninety", "1990-12-25"),
        ("dates", "oh six oh seven six six", "66-06-07"),
        ("dates", "two thirty sixty", None),
        ("dates", "seven four", None),
        ("money", "a hundred and fifty", "150.00"),
        ("spelling", "s as in sam c o double t", "SCOTT"),
        ("spelling", "s as in frank", None),
        ("postcodes", "nine oh two ten", "90210"),
        ("postcodes", "one five two one three dash twelve thirty four", "15213-1234"),
        ("postcodes", "m one one a e", "M1 1AE"),
        ("postcodes", "c r two six x h", "CR2 6XH"),
        ("postcodes", "one two three four", None),
    ],
)
def test_values(name, sentence, expected):
    assert value(name, sentence) == expected


@pytest.mark.parametrize(
    ("name", "sentence", "values"),
    [
        ("dates", "seven four seventy six", ["76-07-04", "76-04-07"]),
        ("money", "twenty five fifty", ["25.50", "2550.00"]),
        ("digits", "twelve thirty four", ["1234", "12304"]),
    ],
)
def test_a_phrasing_with_two_meanings_has_the_usual_one_first(name, sentence, values):
    assert [parse.slots[parse.intent] for _, parse in grammar(name).meanings(sentence.split())] == values


def test_a_plain_number_is_that_much_money():
    generator = random.Random(0)
    for number in [*range(330), *(generator.randrange(10**6) for _ in range(100))]:
        for said in (num2words(number), num2words(number).replace(" and", "")):
            assert value("money", said) == f"{number}.00"


def test_every_day_in_numbers():
    for offset in range(366):
        day, year = datetime.date(2024, 1, 1) + datetime.timedelta(offset), 10 + offset % 90
        assert value("dates", " ".join(map(num2words, (day.month, day.day, year)))) == f"{year}-{day:%m-%d}"


def test_a_part_can_be_imported_but_is_not_active(load):
    mine = load("grammar seats; import <spelling.letter>; public <seat> = row <letter> {row};")
    assert mine.parse("row b as in boy").slots == {"row": "B"}
    assert grammar("spelling").active == ("spelling",)


def test_any_grammar_can_import_them(load):
    mine = load(
        "grammar numbers; import <numbers.number>; public <a> = add <number> {n} eggs;", "numbers.gram"
    )
    assert mine.parse("add twenty five eggs").slots == {"n": "25"}


def test_coffee():
    parse = grammar("coffee").parse("can i get a small cappuccino with oat milk")
    assert (parse.intent, parse.slots) == (
        "order",
        {"size": "small", "drink": "cappuccino", "milk": "oat milk"},
    )


@pytest.mark.parametrize(
    "name", [f.stem for f in sorted(bundled("grammars").glob("*.gram")) if "parts" not in f.stem]
)
def test_each_sentence_has_one_meaning_and_some_slot(name):
    meant = ("ambiguous", "incomplete") if name in WITH_TWO_MEANINGS else ()
    findings = [*unused_rules(grammar(name)), *sentence_faults(grammar(name))]
    assert [each for each in findings if each.kind not in meant] == []
    assert all(grammar(name).parse(sentence).slots for sentence in grammar(name).sample(50, seed=0))


@pytest.mark.parametrize("name", WITH_TWO_MEANINGS + ("spelling",))
def test_the_examples_in_the_comments_hold(name):
    examples = re.findall(
        r"@example (.+?) +gives (.+?)(?:,|$)", bundled("grammars", f"{name}.gram").read_text(), re.M
    )
    assert examples and [(said, value(name, said)) for said, _ in examples] == examples
