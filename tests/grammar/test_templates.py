"""Home Assistant's sentence templates, against hassil's own matcher and sampler."""

import hassil
import pytest
import yaml
from hassil.sample import sample_intents

from benchmarks import made_up_home
from recognizer import InputError, Recognizer
from recognizer.grammar import read_grammar
from recognizer.grammar.readers.entities import as_entities
from recognizer.grammar.readers.slots import filled

TEMPLATES = """
language: en
intents:
  Feed:
    data:
      - sentences: ["<give> the (cat|dog)[s] {food}", "(feed them;right now)", "un(lock|latch) the flap"]
        slots: {domain: pet}
  Warm:
    data:
      - sentences: ["warm {name} to {heat:level} [degrees]"]
        requires_context: {domain: climate}
  Note:
    data:
      - sentences: ["note {anything}"]
expansion_rules:
  give: "(give|pour [out for])"
lists:
  food: {values: [fish, {in: "dry (food|bits)", out: kibble}]}
  heat: {range: {from: 18, to: 22, step: 2}}
  anything: {wildcard: true}
"""
NAMES = [("Dad's Radiator", "climate"), ("Desk Lamp", "light")]


@pytest.fixture
def written(tmp_path):
    def write(text, name="pets.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_every_sentence_that_hassil_makes_is_ours(written):
    grammar = read_grammar(written(TEMPLATES))
    intents = hassil.Intents.from_dict(yaml.safe_load(TEMPLATES))
    sentences = [text for _, text in sample_intents(intents, intent_names={"Feed"})]
    assert len(sentences) == 40
    for sentence in sentences:
        ours, theirs = grammar.parse(sentence), hassil.recognize(sentence, intents)
        assert (ours.intent, ours.slots) == ("Feed", {name: e.value for name, e in theirs.entities.items()})
    assert not any(map(grammar.parse, ["give the cat s fish", "feed them", "un lock the flap"]))


def test_a_sentence_takes_names_of_its_domain_and_numbers_of_its_range(written):
    grammar = filled(read_grammar(written(TEMPLATES)), {"name": NAMES})
    parse = grammar.parse("please warm dad's radiator to 20")
    assert (parse.text, parse.slots) == (
        "please warm Dad's Radiator to 20",
        {"name": "Dad's Radiator", "level": "20"},
    )
    assert not any(map(grammar.parse, ["warm desk lamp to 20", "warm dad's radiator to 21"]))


def test_a_wildcard_needs_a_list(written):
    without = Recognizer(written(TEMPLATES), slots={"name": NAMES}, model="compact")
    assert "need anything" in without.notices[-1]
    assert without.with_slots({"anything": ["buy milk"]}).graph.grammar.parse("note buy milk").slots == {
        "anything": "buy milk"
    }


def test_the_bundled_sentences_mean_to_hassil_what_they_mean_to_us():
    grammar = filled(read_grammar("home-assistant"), made_up_home.slots())
    matcher = made_up_home.Matcher(made_up_home.entities()[0])
    parses = list(map(grammar.parse, grammar.sample(150, seed=0)))
    assert [matcher.meaning(parse.text) for parse in parses] == [
        (parse.intent, parse.slots) for parse in parses
    ]


@pytest.mark.parametrize(
    ("sentence", "intent"),
    [
        ("turn off desk lamp", "HassTurnOff"),
        ("set desk lamp brightness to 40 percent", "HassLightSet"),
        ("set the kitchen color to red", "HassLightSet"),
        ("open the blind", "HassTurnOn"),
        ("lock the front door", "HassTurnOn"),
        ("activate movie night", "HassTurnOn"),
        ("run bedtime", "HassTurnOn"),
        ("pause the radio", "HassMediaPause"),
        ("set a timer for 5 minutes", "HassStartTimer"),
        ("set the temperature to 21 degrees", "HassClimateSetTemperature"),
        ("what is the humidity", "HassGetState"),
        ("what's the weather like", "HassGetWeather"),
        ("what time is it", "HassGetCurrentTime"),
        ("what's the date", "HassGetCurrentDate"),
    ],
)
def test_every_task_is_kept(small_home, sentence, intent):
    assert small_home.parse(sentence).intent == intent


@pytest.fixture(scope="module")
def small_home():
    domains = {"blind": "cover", "front door": "lock", "movie night": "scene", "bedtime": "script"}
    domains |= {"radio": "media_player", "humidity": "sensor"}
    return filled(read_grammar("home-assistant"), {"name": [*NAMES, *domains.items()], "area": ["Kitchen"]})


@pytest.mark.parametrize(
    "table",
    [
        "name,domain\nDesk Lamp,light\n",
        "My things\r\n\r\nDOMAIN;Name\r\nLight;Desk Lamp\r\n;\r\n",
        "entity_id\tname\nlight.desk\tDesk Lamp",
    ],
)
def test_names_come_from_a_table(written, table):
    assert as_entities(written(table, "names.csv")) == [("Desk Lamp", "light", "")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("intents: [", "not valid YAML"),
        ("- turn on", "need `intents:`"),
        ("intents: {A: {data: [{sentences: ['<nothing>']}]}}", "<nothing> is not defined"),
        ("intents: {A: {data: [{sentences: ['(a|b']}]}}", "not valid sentence templates"),
        ("intents: {A: {data: [{sentences: ['<a>']}]}}\nexpansion_rules: {a: 'x <a>'}", "refers to itself"),
        ("intents: {A: {data: [{sentences: ['{1..99999:n}']}]}}", "limit of 10,000"),
        ("intents: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_bad_templates_are_named(written, text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        read_grammar(written(text))
    assert "pets.yaml" in str(raised.value)
