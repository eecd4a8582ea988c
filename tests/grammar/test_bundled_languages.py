import random
import re

import pytest
from num2words import num2words

from recognizer import InputError
from recognizer.grammar import read_grammar
from recognizer.grammar.readers.bundled import bundled_grammars

LANGUAGES = ["de", "es", "fr", "it", "nl", "pl", "pt"]


@pytest.mark.parametrize("language", [*LANGUAGES, "pt-BR", "fr-BE"])
def test_numbers_are_those_that_num2words_writes(language):
    grammar, draw = read_grammar("numbers", language=language), random.Random(0)
    for number in [*range(130), *(draw.randrange(10**digits) for digits in (3, 4, 6, 9) for _ in range(40))]:
        words = num2words(number, lang=language.replace("-", "_"))
        words = words.replace("dicotto", "diciotto")  # num2words misspells 118
        parse = grammar.parse(words)
        assert parse and parse.slots == {"number": str(number)}, words


@pytest.mark.parametrize("language", LANGUAGES)
def test_digits_and_the_examples_in_comments(language):
    said = " ".join(num2words(digit, lang=language) for digit in range(10))
    assert read_grammar("digits", language=language).parse(said).slots == {"digits": "0123456789"}
    for name in ("yes_no", "digits", "numbers"):
        examples = re.findall(
            r"@example (.*?) +gives (\S+)", bundled_grammars(language)[name].read_text("utf-8")
        )
        assert examples
        for sentence, value in examples:
            assert list(read_grammar(name, language=language).parse(sentence).slots.values()) == [value]


def test_imports_and_builtins_follow_the_language(tmp_path):
    (path := tmp_path / "heat.gram").write_text(
        "#JSGF V1.0 UTF-8 de-DE;\nimport <numbers.number>;\npublic <heat> = <number> {degrees} Grad;"
    )
    assert read_grammar(path).parse("einundzwanzig Grad").slots == {"degrees": "21"}
    assert read_grammar(path, language="en").parse("twenty one Grad").slots == {"degrees": "21"}
    assert read_grammar("builtin:boolean", language="fr").parse("oui").value is True
    assert read_grammar("builtin:digits?length=2", language="es").parse("dos cero").value == "20"
    assert str(read_grammar("builtin:number", language="it").parse("ventitré").value) == "23"


@pytest.mark.parametrize(("name", "language"), [("dates", "de"), ("digits", "sv"), ("builtin:date", "fr")])
def test_an_english_grammar_is_not_passed_off_as_another_language(name, language):
    with pytest.raises(InputError, match="not (bundled in the language|one of)"):
        read_grammar(name, language=language)
