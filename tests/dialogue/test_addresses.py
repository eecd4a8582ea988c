import numpy as np
import pytest

from examples.addresses.dialogue import GRAMMAR, Directed, MixedInitiative
from examples.addresses.directory import Directory, Place, load_directory
from examples.addresses.generate import generate_directory
from examples.addresses.speech import spoken_number
from recognizer.decoding.result import Alternative
from recognizer.grammar import read_grammar
from recognizer.grammar.spoken import spoken_words

CAMBRIDGE, AUSTIN = Place("Cambridge", "Massachusetts"), Place("Austin", "Texas")
SMALL = Directory([CAMBRIDGE, AUSTIN], ["Vassar", "Congress"], np.array([0, 1, 2]), np.array([0, 11]))


def test_generated_directory(tmp_path):
    generate_directory(entries=40_000, words=5000).save(tmp_path / "d")
    directory = load_directory(tmp_path / "d")
    assert (
        len({(place, street) for place in directory.places for street in directory.streets(place)}) == 40_000
    )
    assert len(np.unique(directory.codes // 10)) == len(set(directory.names)) == 5000
    assert "Vassar Street" in directory.streets(CAMBRIDGE)


@pytest.mark.parametrize("number", [7, 32, 100, 105, 230, 1000, 1200, 1205, 2005, 9999])
def test_house_numbers(number):
    grammar = read_grammar(GRAMMAR).with_values("street", ["Oak Way"]).with_active("ask_street")
    assert grammar.parse(f"{spoken_number(number).replace('-', ' ')} oak way").slots["number"] == str(number)


def test_a_street_goes_only_with_its_own_city():
    dialogue = MixedInitiative(SMALL)
    candidates = [Alternative("", 0, slots={"place": str(place)}) for place in SMALL.places]
    second = dialogue.passes.second.with_slots(dialogue.streets_of(candidates))
    said = "I need directions to thirty two Vassar Street in Cambridge Massachusetts"
    slots = second.decoder.interpret(spoken_words(said)).slots
    assert slots == {"number": "32", "street": "Vassar Street", "place": "Cambridge, Massachusetts"}
    assert second.decoder.interpret(spoken_words("thirty two Vassar Street in Austin Texas")).intent is None


def test_silence_is_no_address():
    silence = np.zeros(16000, np.float32)
    assert Directed(SMALL).run(lambda _: silence) is None
    assert MixedInitiative(SMALL).hear(silence) is None
