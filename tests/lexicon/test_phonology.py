import itertools
import math
import random

import pynini
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognizer.compiler.phonology import phonology_fst
from recognizer.compiler.variants import phrase_variants
from recognizer.language import language_of
from recognizer.lexicon import Pronunciation, RuleSet, english_lexicon, language_rules, parse_rules
from recognizer.lexicon.labels import FINER_LABELS
from recognizer.support.errors import InputError

MARKERS = ("#", "<backoff>", "<call>")
ENGLISH = parse_rules(language_rules(language_of("en")))


class Transducer:
    def __init__(self, rules, names, **options):
        self.symbols = ["", *sorted({*names, "sil", *MARKERS})]
        self.labels = {name: number for number, name in enumerate(self.symbols) if name}
        word_end, backoff, call = map(self.labels.get, MARKERS)
        self.fst = phonology_fst(
            rules, self.labels, transparent=[word_end, backoff], barriers=[call], **options
        )

    def surfaces(self, string):
        line = pynini.Fst()
        line.add_states(len(string) + 1)
        line.set_start(0)
        line.set_final(len(string))
        for state, name in enumerate(string):
            line.add_arc(state, pynini.Arc(self.labels[name], self.labels[name], 0, state + 1))
        costs, paths = {}, pynini.compose(self.fst, line).paths()
        while not paths.done():
            said = tuple(self.symbols[label] for label in paths.ilabels() if label)
            costs[said] = min(float(paths.weight()), costs.get(said, math.inf))
            paths.next()
        return costs


def neighbour(string, position, step):
    """The next label in one direction, and whether a word boundary lies before it."""
    boundary = string[position] == "sil"
    position += step
    while 0 <= position < len(string) and string[position] in ("#", "<backoff>"):
        boundary |= string[position] == "#"
        position += step
    if not 0 <= position < len(string) or string[position] in ("sil", "<call>"):
        return "sil", True
    return string[position], boundary


def brute_force(rules, string):
    """Rewrites label by label, with the whole string in view."""
    paths = [((), 0.0)]
    for position, label in enumerate(string):
        (left, left_boundary), (right, right_boundary) = (neighbour(string, position, s) for s in (-1, 1))
        longer = []
        for said, cost in paths:
            spoken = next((phone for phone in reversed(said) if phone not in ("#", "<backoff>")), "sil")
            before = [left, rules.plain_phones([left])[-1], "=" + spoken.replace("<call>", "sil")]
            after = [right, rules.plain_phones([right])[0]]
            matching = (
                rule.alternatives
                for rule in rules.rules
                if rule.label == label
                and rule.left.matches(before, left_boundary)
                and rule.right.matches(after, right_boundary)
            )
            options = next(matching, ())
            last = next((phone for phone in reversed(said) if phone != "<backoff>"), "#")
            if right_boundary and last in ("#", "sil", "<call>"):
                options = [option for option in options if option.phones]
            for phones, extra in options or [Pronunciation(rules.plain_phones([label]))]:
                longer.append((said + phones, cost + extra))
        paths = longer
    return dict(sorted(paths, key=lambda path: -path[1]))


def random_string(generator, labels):
    string = []
    for _ in range(generator.randint(0, 4)):
        string += generator.choices(["sil", "<backoff>", "<call>"], k=generator.choice([0, 0, 1]))
        string += [*generator.choices(labels, k=generator.randint(1, 3)), "#"]
    return string


def random_rules(generator):
    lines = ["label ab : a b", "class $x : a c"]
    for _ in range(generator.randint(1, 7)):
        left = " ".join(generator.sample(["a", "b", "ab", "$x", "sil", "=z", "=a"], generator.randint(0, 2)))
        right = " ".join(generator.sample(["a", "b", "ab", "c", "sil", "_"], generator.randint(0, 2)))
        before, after = generator.choices(["", "", "#", "-"], k=2)
        outputs = generator.sample(
            ["a", "z", "()", "/0.5/ ()", "/0.2/ b z c", "c z ?"], generator.randint(1, 2)
        )
        label = generator.choice(["a", "b", "ab", "$x"])
        lines.append(f"{{{left}}} {before} {label} {after} {{{right}}} => {' | '.join(outputs)}")
    return parse_rules("\n".join(lines))


@pytest.mark.parametrize("seed", range(60))
def test_random_rules_agree_with_a_brute_force_rewriter(seed):
    generator = random.Random(seed)
    rules = random_rules(generator)
    transducer = Transducer(rules, ["a", "b", "c", "ab", "z"])
    for _ in range(15):
        string = random_string(generator, ["a", "b", "c", "ab"])
        assert transducer.surfaces(string) == pytest.approx(brute_force(rules, string), abs=1e-4), string


def test_the_english_rules_agree_with_a_brute_force_rewriter():
    generator = random.Random(0)
    labels = sorted(english_lexicon().phones() | ENGLISH.inputs)
    transducer = Transducer(ENGLISH, [*labels, *ENGLISH.allophones])
    for _ in range(400):
        string = random_string(generator, labels + ["t", "d", "s", "y", "uw", "ax", "n"] * 8)
        assert transducer.surfaces(string) == pytest.approx(brute_force(ENGLISH, string), abs=1e-4), string
    assert transducer.fst.num_states() < 100
    assert ENGLISH.inputs == FINER_LABELS


@pytest.mark.parametrize(
    ("phrase", "plain", "variant"),
    [
        ("butter", "b ah t er", "b ah dx er"),
        ("get it", "g eh t # ih t", "g eh dx # ih t"),
        ("destination", "d eh s t ax n ey sh ax n", "d eh s ax n ey sh ax n"),
        ("miss you", "m ih s # y uw", "m ih sh # uw"),
        ("doctor", "d aa k t er", "d aa kcl t er"),
        ("hot tea", "hh aa t # t iy", "hh aa tcl # t iy"),
        ("Tuesday", "t uw z d ey", "t ux z d ey"),
        ("bus stop", "b ah s # s t aa p", "b ah # s t aa p"),
        ("give me", "g ih v # m iy", "g ih m iy"),
    ],
)
def test_english_variants(phrase, plain, variant):
    words, lexicon = phrase.split(), english_lexicon()
    variants = phrase_variants(words, [lexicon.get(word) for word in words], lexicon, ENGLISH, 50)
    assert {plain, variant} <= {" ".join(each.phones) for each in variants}


def test_without_optional_rules_finer_labels_become_plain():
    transducer = Transducer(ENGLISH, ["b", "ah", "ax", "t", "tf", "nt", "n", "dx"], optional_rules=False)
    assert transducer.surfaces(["b", "ax", "tf", "ax", "nt", "#"]) == {
        ("b", "ah", "t", "ah", "n", "t", "#"): 0
    }


def test_phones_that_the_model_lacks_fall_back_or_are_dropped():
    rules = parse_rules("allophone tcl :\nallophone dx : d\n{} t {} => tcl t | /0.5/ dx | q")
    assert set(Transducer(rules, ["t", "d"]).surfaces(["t"])) == {("t",), ("d",)}
    assert set(Transducer(rules, ["t", "tcl", "dx"]).surfaces(["t"])) == {("tcl", "t"), ("dx",)}


def test_no_rules_copy_any_phone_set():
    transducer = Transducer(RuleSet(), ["ʕ", "a:"])
    for string in itertools.product(["ʕ", "a:", "sil", *MARKERS], repeat=3):
        assert transducer.surfaces(string) == {string: 0}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{a} t => d", "expected"),
        ("{$nowhere} t {} => d", "not declared"),
        ("{} t d {} => d", "one phone"),
        ("{} t {} =>", "nothing follows"),
        ("{} t {# y} => ch", "between the braces"),
        ("{} t {} => /7/ d", "weight"),
        ("{} sil {} => d", "silence"),
        ("version 2", "version 1"),
    ],
)
def test_a_bad_rule_is_located(line, cause):
    with pytest.raises(InputError, match=rf"my\.rules:2: .*{cause}"):
        parse_rules(f"// rules\n{line}", "my.rules")


PIECES = [
    "{}",
    "{a}",
    "{",
    "}",
    "a",
    "_",
    "#",
    "-",
    "=>",
    "(",
    ")",
    "|",
    "?",
    "$v",
    "class $v :",
    "label a :",
    "\n",
]


@settings(max_examples=300)
@given(st.sampled_from(["", "{} a {} => ", "{a} "]), st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_gives_usable_rules_or_a_located_error(opening, pieces):
    try:
        rules = parse_rules(opening + " ".join(pieces))
    except InputError as error:
        assert error.line
    else:
        assert Transducer(rules, {"a"} | rules.written_phones()).surfaces(["a", "#"])
