import pytest

from recognizer.grammar import read_values, slot_values, values_acceptor
from recognizer.grammar.spoken import spoken_words
from recognizer.support.errors import InputError


@pytest.fixture
def listed(tmp_path):
    def listed(text, name="v.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return [(" ".join(value.words), value.value) for value in read_values(tmp_path / name)]

    return listed


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("lamp - no. 2", "lamp no. 2"),
        ("Kid's Room", "Kid's Room"),
        ("R2-D2", "R2-D2"),
        ("Smith, John (work)", "Smith John work"),
        ("“Help!” — The Beatles…", "Help The Beatles"),
        ("No. Say 'stop' at 7:30 a.m.", "No Say stop at 7:30 a.m."),
        ("Mom ❤️ & Dad", "Mom & Dad"),
        ("1,000 at -5", "1,000 at -5"),
    ],
)
def test_punctuation_is_not_said_but_the_slot_keeps_it(load, typed, said):
    assert spoken_words(typed) == tuple(said.split())
    grammar = load("public <a> = use <x> {thing}; <x> = <VOID>;").with_values("x", [typed])
    assert grammar.parse(["use", *said.split()]).slots == {"thing": typed}
    assert grammar.parse(f"use {typed}").slots == {"thing": typed}


@pytest.mark.parametrize(
    "text",
    [
        "ann lee,1\nbob,2\n",
        "\ufeffspoken,value\r\nann lee,1\r\n,\r\nbob,2\r\n\r\n",
        "My contacts;;\n;;\nValue;Spoken form;Notes\n1;ann lee;a, b, c\n2; bob ;d, e, f\n",
        'sep=;\n"ann lee";"1"\n"bob";"2"',
        "Contacts\n\nann lee,1\nbob,2\n",
        "contact,value,count\nann\xa0lee,1,2\nbob,2,3\nTotal,,5\n",
        ",ann lee,1,\n,bob,2,\n",
        "Name\tID\nann lee\t1\nbob\t2\nbob\t2\n",
    ],
)
def test_tables_as_spreadsheets_save_them(listed, text):
    assert listed(text) == [("ann lee", "1"), ("bob", "2")]


def test_single_columns(listed):
    assert listed('name\n"Lee, Ann"\nbob\n') == [("Lee Ann", "Lee, Ann"), ("bob", "bob")]
    assert listed("name\nLee, Ann\nbob\t2\n", "v.txt") == [
        ("name", "name"),
        ("Lee Ann", "Lee, Ann"),
        ("bob", "2"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n", ":1: the weight 'c' is not a number"),
        ("a,1,1\nb,2,1,x\n", ":2: more than three columns"),
        ("a;1;1,000\n", "two ways"),
        ("spoken,value\n", "no values"),
        ("a,1,-1\n", "zero or more"),
        ("ann\n???\n", r":2: the value '\?\?\?' has no words"),
        ('ann\n"bob\ncid\n', ":2: a quotation mark is never closed"),
        ("name\nLee, Ann\n", ":2: more cells than the header"),
    ],
)
def test_unclear_tables_are_refused(listed, text, message):
    with pytest.raises(InputError, match=message):
        listed(text)


def test_values_acceptor(language):
    values = slot_values([("a", "1", 1), ("a b", "2", 2), ("a c", "3", 5), ("d", "4", 0)])
    assert language(values_acceptor(values), 3) == pytest.approx({"a": 1 / 8, "a b": 2 / 8, "a c": 5 / 8})
    assert language(values_acceptor([]), 3) == {}
    assert slot_values({"mom": 7}) == slot_values([("mom", "7")])


@pytest.mark.parametrize(
    ("rules", "slot"),
    [
        ("public <a> = call <c> {who}; <c> = x;", "who"),
        ("public <a> = call <c>; <c> = (x | y) {who};", "who"),
        ("public <a> = call <c>; <c> = x {who=1} | y z {who=2};", "who"),
        ("public <a> = call <c>; <c> = x;", "c"),
    ],
)
def test_new_values_fill_the_slot_of_the_old(load, rules, slot):
    grammar = load(rules).with_values("c", {"my mom": "555"})
    assert grammar.parse("call my mom").slots == {slot: "555"}
    assert grammar.parse("call x") is None


def test_the_acceptor_does_not_depend_on_the_values(load, language):
    grammar = load("public <a> = call <c>; <c> = x;")
    assert language(grammar.with_values("c", []).acceptor(), 3) == {"call c": 1}
    assert language(grammar.with_values("c", ["y z"]).acceptor(), 3) == {"call c": 1}
    assert language(grammar.with_values("c", ["y z"]).acceptor(inline_values=True), 3) == {"call y z": 1}


@pytest.mark.parametrize("name", ["v.csv", "v.txt"])
def test_a_header_picks_the_columns(listed, name):
    assert listed("id,drink\n1,latte\n2,tea\n", name) == [("latte", "1"), ("tea", "2")]
    assert listed("Contact,Number\nAda Lovelace,5550100\n", name) == [("Ada Lovelace", "5550100")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Friend,Mobile\nAda,5550100\nBob,5550101\n",
            ":1: is 'Friend,Mobile' a header.*spoken or spoken form",
        ),
        ("Friend,Email\nAda,home\n", ":1: is 'Friend,Email' a header"),
        ("1,latte\n2,tea\n", ":1: is the number in the first column spoken"),
        ("Ada Lovelace\nSmith, John\nBob\n", ":2: is 'Smith, John' one value"),
        ("Lee, Ann\nSmith, John\n", ":1: is 'Lee, Ann' one value"),
        ("id,first,last\n1,Ada,Lovelace\n", ":1: which column is spoken"),
    ],
)
def test_doubt_about_a_header_or_a_comma_is_named(listed, text, message):
    with pytest.raises(InputError, match=message):
        listed(text)
