"""Home Assistant's sentence templates, against hassil's own matcher and sampler."""

import random
from itertools import islice

import hassil
import home_assistant_intents
import pytest
import yaml
from hassil.sample import sample_intents

from benchmarks import made_up_home
from recognizer import InputError, Recognizer
from recognizer.dialogue import check_grammar
from recognizer.grammar import read_grammar
from recognizer.grammar.readers.entities import as_entities
from recognizer.grammar.readers.sentence_templates import read_templates
from recognizer.grammar.readers.slots import filled
from recognizer.grammar.readers.template_files import template_files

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
SKIP_WORDS = home_assistant_intents.get_intents("en")["skip_words"]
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
    grammar = filled(read_grammar("home-assistant"), made_up_home.slots()).without_wildcards()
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
        (
            "intents:\n A: {data: [{sentences: [a]}]}\n A: {data: [{sentences: [b]}]}",
            ":3: `A` is already on line 2",
        ),
        (
            "intents:\n A:\n  data:\n  - sentences:\n    - a\n    - b {foo}",
            ":6: the list {foo} is not defined",
        ),
        (
            "intents: {A: {data: [{sentences: [a]}]}}\nlists:\n food: [fish]",
            ":3: `food` is not valid: a list has",
        ),
        (
            "intents: {A: {data: [{sentences: [a]}]}}\nlists:\n n: {range: {from: 1}}",
            ":3: `n` is not valid.*`to:`",
        ),
        ("intents:\n A: {data: [{sentences: hello}]}", ":2: `A` is not valid"),
        ("intents:\n A:", ":2: `A` is not valid"),
        ("context:\n  expressions:\n    order: [a $size:size]", "a Rhino context"),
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


def one_sentence(sentence, lists=""):
    return f"intents:\n  Say:\n    data:\n    - sentences:\n      - {sentence}\nlists:\n  {lists}\n"


@pytest.mark.parametrize(
    ("template", "lists", "said", "text", "slots"),
    [
        ("dim to {n}%", "n: {range: {from: 0, to: 100}}", "dim to 40 percent", "dim to 40%", {"n": "40"}),
        (
            "dim to {n}%",
            "n: {range: {from: 0, to: 100}}",
            "dim to forty percent",
            "dim to forty%",
            {"n": "40"},
        ),
        (
            "ring {who}'s phone",
            "who: {values: [anna]}",
            "ring anna's phone",
            "ring anna's phone",
            {"who": "anna"},
        ),
        (
            "at {h}:{m}",
            "{h: {range: {from: 1, to: 9}}, m: {values: [30]}}",
            "at 7 30",
            "at 7:30",
            {"h": "7", "m": "30"},
        ),
        ("a {1..5:n}-day trip", "", "a 3 day trip", "a 3-day trip", {"n": "3"}),
        ("at {t}", "t: {values: [{in: bedtime, out: 22:30}]}", "at bedtime", "at bedtime", {"t": "22:30"}),
        ("agent {t}", "t: {values: [{in: bond, out: 007}]}", "agent bond", "agent bond", {"t": "007"}),
        ("set {t}", "t: {values: [12, off]}", "set off", "set off", {"t": "off"}),
        ("set {t}", "t: {values: [{in: '[very] hot'}]}", "set very hot", "set very hot", {"t": "very hot"}),
        (
            "take {n}",
            "n: {range: {from: 20, to: 22, digits: no}}",
            "take twenty one",
            "take twenty one",
            {"n": "21"},
        ),
        ("go {Say}", "Say: {values: [up]}", "go up", "go up", {"Say": "up"}),
        ("paint {color}", "color: {range: {from: 1, to: 2}}", "paint 2", "paint 2", {"color": "2"}),
    ],
)
def test_values_are_as_typed_and_may_have_letters_joined_to_them(written, template, lists, said, text, slots):
    parse = read_grammar(written(one_sentence(template, lists))).parse(said)
    assert (parse.text, parse.slots) == (text, slots)


def test_a_homes_names_may_have_letters_joined_to_them(written):
    grammar = read_grammar(written(one_sentence("check {name}'s battery in {area}[s]")))
    parse = filled(grammar, {"name": NAMES, "area": ["Hall"]}).parse("check desk lamp's battery in halls")
    assert (parse.text, parse.slots) == (
        "check Desk Lamp's battery in Halls",
        {"name": "Desk Lamp", "area": "Hall"},
    )


def random_templates(generator):
    """No word is in two places, so that a sentence has one reading."""
    words = iter(generator.sample([a + b + c for a in "bdfgkm" for b in "aeiou" for c in "lprtxz"], 180))

    def text_list():
        forms = [
            lambda: next(words),
            lambda: f"{next(words)} [{next(words)}]",
            lambda: {
                "in": f"({next(words)}|{next(words)})",
                "out": generator.choice(["x", 3, True, "22:30", "007"]),
            },
            lambda: {"in": f"{next(words)}[y]"},
        ]
        return {"values": [generator.choice(forms)() for _ in range(2)]}

    def numbers():
        options = [
            {},
            {"digits": False},
            {"words": False},
            {"multiplier": 10},
            {"fractions": "halves"},
            {"step": 2},
        ]
        first = generator.choice([-1, 0, 20, 99])
        return {"range": {"from": first, "to": first + 2, **generator.choice(options)}}

    lists, rules = {}, {}

    def part(depth):
        kind = generator.randrange(9 if depth else 5)
        if kind < 2:
            return next(words) + generator.choice(["", "", "[s]", "(ed|ing)"])
        if kind < 5:
            name = generator.choice([f"list{len(lists)}", "A"] if "A" not in lists else [f"list{len(lists)}"])
            lists[name] = text_list() if kind < 4 else numbers()
            ending = generator.choice(["", "", "'s", "[s]"] if kind < 4 else ["", "%", "[ ]°", "( |-)day"])
            return f"{next(words)} {{{name}{generator.choice(['', '', ':slot'])}}}{ending}"
        if kind == 5:
            rules[name := next(words)] = f"({part(depth - 1)})"
            return f"<{name}>"
        return ["[{} {}]", "({}|{})", "({};{})"][kind - 6].format(part(depth - 1), part(depth - 1))

    def block():
        slots = generator.choice([{}, {"slot": "usual"}, {"fixed": 2}])
        return {"sentences": [f"{next(words)} {part(2)} {part(1)}"], "slots": slots}

    intents = {name: {"data": [block()]} for name in "AB"}
    return {"language": "en", "intents": intents, "lists": lists, "expansion_rules": rules}


@pytest.mark.parametrize("seed", range(60))
def test_generated_templates_mean_the_same_to_hassil(written, seed):
    templates = random_templates(random.Random(seed))
    grammar, intents = read_grammar(written(yaml.safe_dump(templates))), hassil.Intents.from_dict(templates)

    def theirs(text):
        found = hassil.recognize(text, intents, skip_words=SKIP_WORDS)
        return found and (
            found.intent.name,
            {name: made_up_home.as_text(e.value).strip() for name, e in found.entities.items()},
        )

    for parse in map(grammar.parse, grammar.sample(20, seed)):
        assert theirs(parse.text) == (parse.intent, parse.slots), parse.text
    for name in "AB":
        for _, text in islice(sample_intents(intents, intent_names={name}, language="en"), 0, 400, 13):
            ours = grammar.parse(text)
            assert not theirs(text) or (ours and (ours.intent, ours.slots)) == theirs(text), text


def test_a_folder_is_read_as_home_assistant_reads_it(tmp_path):
    files = {
        "en/rooms/a.yaml": one_sentence("feed the cat"),
        "en/empty.yaml": "",
        "en/notes.yaml": "# to do\n",
        "de/a.yaml": "language: de\n" + one_sentence("katze"),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    grammar = read_templates(template_files(tmp_path), with_bundled=True)
    assert grammar.parse("feed the cat").intent == "Say" and not grammar.parse("katze")
    assert any("de/a.yaml: left out, since its language is de" in str(note) for note in grammar.notes)


def test_check_lists_what_is_left_out(written):
    findings = check_grammar(
        written(one_sentence("note {x}\n      - eat {y}", "{x: {wildcard: true}, y: {values: []}}"))
    )
    assert [(each.line, each.message[:44]) for each in findings if each.kind == "left out"] == [
        (None, "left out the sentences that need y; --slot c"),
        (6, "left out the sentences with {y}, which has n"),
    ]


def test_a_bare_name_is_a_command_only_if_the_user_says_so(small_home, written):
    bare = ["desk lamp", "the desk lamp please", "movie night", "kitchen movie night", "the bedtime script"]
    assert not any(map(small_home.parse, bare))
    assert all(map(small_home.parse, ["desk lamp on", "movie night on", "start the bedtime script"]))
    asked = read_templates([written(one_sentence("'{name}'"))], with_bundled=True)
    assert filled(asked, {"name": NAMES}).parse("desk lamp").intent == "Say"


@pytest.mark.parametrize("wake_word", ["okay nabu", "nabu", "hey jarvis", "alexa"])
def test_a_wake_word_may_come_first_and_is_not_written(small_home, wake_word):
    assert small_home.parse(f"{wake_word} turn off desk lamp").text == "turn off Desk Lamp"
    assert not small_home.parse(wake_word) and not small_home.parse(f"{wake_word} desk lamp")


def test_free_words_do_not_take_a_wake_word(written):
    path = written(one_sentence("'{x} timer'\n      - nabu kettle\n      - kettle", "x: {wildcard: true}"))
    grammar = read_templates([path], with_bundled=True)
    assert grammar.parse("okay nabu egg timer").slots == {"x": "egg"}
    assert grammar.parse("nabu kettle").text == "nabu kettle"
