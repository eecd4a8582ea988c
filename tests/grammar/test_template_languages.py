"""Home Assistant's sentences in other languages, against hassil."""

import hassil
import home_assistant_intents
import pytest

from recognizer import InputError, Recognizer
from recognizer.grammar import read_grammar
from recognizer.grammar.readers.slots import filled, rules_of_list

NAMES = {"name": [("Lumo", "light"), ("Festo", "scene")], "area": ["Kuirejo"], "floor": ["Etago"]}


def home(language):
    grammar = read_grammar("home-assistant", language=language)
    return filled(grammar, {kind: names for kind, names in NAMES.items() if rules_of_list(grammar, kind)})


@pytest.mark.parametrize("language", ["fr", "pt-BR", "ru", "th", "zh-CN"])
def test_hassil_understands_the_sentences_that_we_hear(language):
    grammar = home(language).without_wildcards()
    intents = hassil.Intents.from_dict(home_assistant_intents.get_intents(language))
    lists = {
        "name": hassil.TextSlotList.from_tuples(
            [(name, name, {"domain": domain}) for name, domain in NAMES["name"]]
        ),
        **{kind: hassil.TextSlotList.from_strings(NAMES[kind]) for kind in ("area", "floor")},
    }
    context = {"area": "Kuirejo"}
    for parse in map(grammar.parse, grammar.sample(25, seed=0)):
        found = hassil.recognize_all(parse.text, intents, slot_lists=lists, intent_context=context)
        assert any(each.intent.name == parse.intent for each in found), parse.text


def test_a_name_alone_is_no_command():
    assert not any(map(home("da").parse, ["Lumo", "Festo"]))
    assert home("da").parse("tænd Lumo").intent == "HassTurnOn"


def test_words_that_cannot_be_said_are_left_out_with_a_note():
    recognizer = Recognizer("home-assistant", language="ja", model="compact")
    assert any(note.startswith("left out") and "今" in note for note in recognizer.notices)


def test_a_file_declares_its_language_and_borrows_that_languages_lists(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        'language: de\nintents: {A: {data: [sentences: ["auf {brightness}"]]}}'
    )
    grammar = read_grammar(path)
    assert (grammar.language, grammar.parse("auf zwanzig").slots) == ("de", {"brightness": "20"})
    with pytest.raises(InputError, match="no sentences in the language 'eo'"):
        read_grammar("home-assistant", language="eo")
