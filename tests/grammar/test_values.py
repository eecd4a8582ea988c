import pytest

from recognizer.grammar import read_values, slot_values, values_acceptor
from recognizer.grammar.spoken import spoken_words
from recognizer.support.errors import InputError


@pytest.fixture
def listed(tmp_path):
    def listed(text, name="v.csv", columns="", rule=""):
        (tmp_path / name).write_bytes(text.encode())
        return [
            (" ".join(value.words), value.value) for value in read_values(f"{tmp_path / name}{columns}", rule)
        ]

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
        ("a,1,c\n", ":1: the weight 'c' is not a number"),
        ("a,1,1\nb,2,1,x\n", r"more than three columns \(line 2\)"),
        ("a;1;1,000\n", "two ways"),
        ("spoken,value\n", "no values"),
        ("a,1,-1\n", "zero or more"),
        ("name\n???\n", r":2: the value '\?\?\?' has no words"),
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


@pytest.mark.parametrize("name", ["v.csv", "v.txt"])
@pytest.mark.parametrize("heading", ["Mobile", "Phone Number", "Phone 1 - Value"])
def test_the_one_other_column_is_the_value(listed, name, heading):
    assert listed(f"Name,{heading}\nAda Lovelace,5550100\n", name) == [("Ada Lovelace", "5550100")]


def test_the_rules_name_is_a_heading(listed):
    assert listed("Drink,Abbreviation\nlatte,LT\n", rule="drink") == [("latte", "LT")]
    assert listed("Our menu\n\nDRINKS\nlatte\n", rule="<drink>") == [("latte", "latte")]
    assert listed("Contact\nAda\n") == listed('Mine\n""\nContact\nAda\n') == [("Ada", "Ada")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Friend,Mobile\nAda,5550100\nBob,5550101\n",
            ":1: is 'Friend,Mobile' a header.*v.csv:spoken=Friend,value=Mobile",
        ),
        ("Friend,Email\nAda,home\n", ":1: is 'Friend,Email' a header"),
        ("Friend,Phone 1\nAda,5550100\n", ":1: is 'Friend,Phone 1' a header"),
        ("Drink,Abbreviation\nlatte,LT\n", ":1: is 'Drink,Abbreviation' a header"),
        ("Beverage\nlatte\n", ":1: is 'Beverage' a header.*if not, as in 'v.csv:spoken=1'"),
        ("call\ntext\nwrite\n", ":1: is 'call' a header"),
        ("1,latte\n2,tea\n", ":1: is '1,latte' a header"),
        ("Ada Lovelace\nSmith, John\nBob\n", ":1: is 'Ada Lovelace' a header"),
        ("Ada,1\nSmith, John\n", ":1: is 'Ada,1' a header"),
        ("Smith,John\nJones,Mary\n", r"if each row is one name, as in 'v.csv:spoken=1\+2'"),
        ("id,first,last\n1,Ada,Lovelace\n", ":1: which column is spoken"),
        (
            "Name,Surname,Phone\nAda,Lovelace,1\nAlan,Turing,2\n",
            ":1: which column is spoken.*Name, Surname, Phone",
        ),
        ("Name,Surname\nAda,Lovelace\n", ":1: which column is spoken"),
        ("Name,Home,Work\nAda,1,2\n", ":1: which column is returned"),
        ("ID,Name,Phone\n7,Ada,5550100\n", ":1: is 'ID' or 'Phone' the value column"),
        ("Name,Phone\nAda,1\nBob,2\nADA,3\n", ":4: 'ADA' stands for '3' here and for '1' on line 2"),
    ],
)
def test_doubt_is_an_error_that_shows_how_to_settle_it(listed, text, message):
    with pytest.raises(InputError, match=message):
        listed(text)


def test_tabs_in_a_text_file(listed):
    assert listed("big\tlarge\nwee\tsmall\n", "v.txt") == [("big", "large"), ("wee", "small")]
    with pytest.raises(InputError, match="is 'Friend Mobile' a header"):
        listed("Friend\tMobile\nAda\t5550100\n", "v.txt")


def test_one_spoken_form_has_one_value_in_python_too():
    with pytest.raises(InputError, match="'ada' stands for '2' here and for '1'"):
        slot_values([("ada", 1), ("ada", 2)])
    assert len(slot_values(["Desk lamp", "desk Lamp!"])) == 2  # only its spelling differs


EXPORTS = {
    "First Name,Middle Name,Last Name,Notes,Labels,Phone 1 - Label,Phone 1 - Value\r\n"
    'Ada,,Lovelace,"met in\nLondon, 1833",* myContacts,Mobile,+1 555 0100\r\n': (
        ":spoken=first name+Middle Name+Last Name,value=Phone 1 - Value",
        [("Ada Lovelace", "+1 555 0100")],
    ),
    '"Title","First Name","Last Name","Business Phone","Mobile Phone"\n"Dr","Ada","Yonath","","5550101"\n': (
        ":spoken=First Name+Last Name,value=Mobile Phone",
        [("Ada Yonath", "5550101")],
    ),
    "Stock, March\n\nHandle;Title;Size, ml;Variant SKU\nflat;Flat White;240;FW-1\n": (
        ":spoken=Title+Size, ml,value=Variant SKU",
        [("Flat White 240", "FW-1")],
    ),
    "Smith,John,1\nJones,Mary,2\n": (":spoken=2+1,value=3", [("John Smith", "1"), ("Mary Jones", "2")]),
}


@pytest.mark.parametrize("text", EXPORTS)
def test_an_export_is_refused_until_its_columns_are_named(listed, text):
    with pytest.raises(InputError, match="v.csv:spoken="):
        listed(text)
    columns, values = EXPORTS[text]
    assert listed(text, columns=columns) == values


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (":spoken=Nome,value=Mobile", "no columns are headed 'nome'.*Name, Mobile"),
        (":spoken=3", "from 1 to 2"),
    ],
)
def test_a_column_that_is_not_there(listed, columns, message):
    with pytest.raises(InputError, match=message):
        listed("Name,Mobile\nAda,1\n", columns=columns)


def test_the_command_says_how_a_table_was_read_and_spares_it(run_cli, tmp_path):
    (table := tmp_path / "drinks.csv").write_text("Item,Price,Code\ntea,2,T\n")
    slot = f"drink={table}:spoken=Item,value=Code"
    run = run_cli("grammar", "parse", "coffee", "--slot", slot, "a large tea")
    assert "drink = T" in run.stdout
    assert "the header is line 1; spoken = 'Item'; value = 'Code'; not used: 'Price'" in run.stderr
    assert "also an input" in run_cli("compile", "--grammar", "coffee", "--slot", slot, "-o", table).stderr
