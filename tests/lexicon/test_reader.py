import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognizer.lexicon import Pronunciation, english_lexicon, parse_lexicon, read_lexicon
from recognizer.support.errors import InputError
from recognizer.support.files import bundled


def said(lexicon, word):
    return {" ".join(sound.phones) for sound in lexicon.get(word)}


@pytest.mark.parametrize(
    "text",
    [
        "go g ow\nread r iy d\nread r eh d\n",
        "\ufeffGO  G OW1\r\nREAD  R IY1 D\r\nREAD(2)  R EH1 D\r\n",
        "go\tg ow\nread\tr\tiy\td\n\n \t\nread(1)\t\tr eh d",
        ";;; CMUdict\n# comment\n#another\ngo g ow # why not\nread r iy d ;;; now\nread r eh d\t# then\n",
        "go 1.0 g ow\nread\t1\tr iy d\nread 1.0 0.3 1.1 0.9 r eh d\n",
        "Word,Pronunciation\ngo,g ow\n,\nread,r iy d\nread,r eh d\n",
        "go;1,0;g ow\nread;1;r iy d\nread;1;r eh d\n",
        '"go"\t"g ow"\n"read"\t"r iy d"\n"read"\t"r eh d"\n',
        "go: g ow\nread : r (iy|eh) d\n",
    ],
)
def test_every_way_to_write_a_dictionary_reads_the_same(tmp_path, text):
    path = tmp_path / "words.dic"
    path.write_bytes(text.encode())
    lexicon = read_lexicon(path)
    assert lexicon.words() == ["go", "read"]
    assert lexicon.get("Go") == [Pronunciation(("g", "ow"), 0.0)]
    assert said(lexicon, "read") == {"r iy d", "r eh d"}


def test_an_empty_file_is_refused(tmp_path):
    (path := tmp_path / "a.dic").write_text(";;; nothing yet\n")
    with pytest.raises(InputError, match="no pronunciations"):
        read_lexicon(path)


def test_a_word_may_be_an_ideographic_space():
    assert said(parse_lexicon("\u3000 s p"), "\u3000") == {"s p"}


def test_baseforms_expand_alternatives_and_optional_phones():
    lexicon = parse_lexicon("temperature : t eh m p ( r ? ax | er ax ? ) ch er\nthe : dh [ /0.5/ iy ] ax")
    middles = {
        sound.removeprefix("t eh m p ").removesuffix(" ch er") for sound in said(lexicon, "temperature")
    }
    assert middles == {"r ax", "ax", "er ax", "er"}
    assert dict(lexicon.get("the")) == {("dh", "iy", "ax"): pytest.approx(math.log(2)), ("dh", "ax"): 0}


def test_an_unstressed_ah_is_a_schwa_where_the_model_has_one(tmp_path):
    (path := tmp_path / "a.dic").write_text("above AH0 B AH1 V")
    assert said(read_lexicon(path), "above") == {"ax b ah v"}
    assert said(read_lexicon(path, {"ah", "b", "v"}), "above") == {"ah b ah v"}


def test_an_alphabet_in_which_case_matters_keeps_it():
    lexicon = parse_lexicon("Tasche t a S @\nTasse t a s @\nTag t a: k")
    assert said(lexicon, "tasche") == {"t a S @"}
    assert said(lexicon, "tag") == {"t a: k"}


def test_a_phone_that_the_model_lacks_is_named(tmp_path):
    (path := tmp_path / "a.dic").write_text("go g ow\n<UNK> SPN\nloch L AA X\n")
    with pytest.raises(InputError, match=r"a\.dic:3: 'loch' has the phone 'X'"):
        read_lexicon(path, {"g", "ow", "l", "aa"})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("word", "no phones"),
        ("word : a ?", "no phones"),
        ("word : ( a | b", "not closed"),
        ("word : a ) b", "unexpected"),
        ("word 1.5 a b", "weight"),
        ("word : " + "( a | b ) " * 40, "limit of 1000 variants"),
        ("word : " + "(" * 5000, "nested"),
        ("word = other", "two or more words"),
    ],
)
def test_a_bad_line_is_located(line, cause):
    with pytest.raises(InputError, match=f"line 2: 'word': .*{cause}"):
        parse_lexicon(f"go g ow\n{line}\n")


def test_reductions_take_the_short_forms_sounds_at_a_cost():
    english = english_lexicon()
    assert english.short_forms["going", "to"] == {"gonna"}
    assert english.short_forms["i", "would"] == english.short_forms["i", "had"] == {"i'd"}
    assert ("g", "ih", "m", "iy") in dict(english.reductions["give", "me"])
    assert set(english.short_forms) <= set(english.reductions)
    assert all(sound.cost > 0 for sounds in english.reductions.values() for sound in sounds)


def test_merging_adds_and_changes_neither():
    mine = parse_lexicon("go g uw\nimma = i am going to\nimma ay m ax")
    merged = pickle.loads(pickle.dumps(english_lexicon().merged(mine)))
    assert said(merged, "go") == {"g ow", "g uw"}
    assert said(english_lexicon(), "go") == {"g ow"}
    assert ("i", "am", "going", "to") in merged.reductions


def test_text_round_trip():
    text = "a 0.25 ax\nnew york\tn uw y ao k\n#hash HH AE1 SH\ngonna = going to\ngonna : g (ah | ax) n ax\n"
    lexicon = parse_lexicon(text)
    copy = parse_lexicon(lexicon.to_text())
    assert [copy.get(word) for word in ("a", "#hash", "gonna")] == list(map(lexicon.get, lexicon.words()))
    assert copy.reductions == lexicon.reductions
    assert set(copy.reductions) == {("new", "york"), ("going", "to")}


def test_the_binary_search_agrees_with_parsing_the_bundled_dictionary():
    lines = bundled("lexicon", "cmudict.dict").read_text().splitlines()
    assert "Carnegie Mellon University" in "".join(lines[:10])
    entries = [line for line in lines if line and not line.startswith(";;;")]
    assert len(entries) > 130_000
    for line in [*entries[::97], entries[-1]]:
        word, phones = line.split(" ", 1)
        assert phones in said(english_lexicon(), word.upper())
    assert (
        english_lexicon().get("go g") == english_lexicon().get("") == english_lexicon().get("zorblat") == []
    )


def test_other_projects_dictionaries(shared):
    folder = shared / "formats" / "dict"
    word_counts = {
        "cmudict/cmudict.vp": 52,
        "kaldi/yesno-lexicon.txt": 3,
        "pocketsphinx/noisedict": 5,
        "pocketsphinx/tidigits.dic": 11,
        "pocketsphinx/turtle.dic": 89,
        "sphinx4/100.dict": 7,
    }
    assert {name: len(read_lexicon(folder / name).words()) for name in word_counts} == word_counts
    assert said(read_lexicon(folder / "pocketsphinx/defective.dic"), "years") == {"y ih r z"}
    with pytest.raises(InputError, match="bad.dict:1: 'something_bad': no phones"):
        read_lexicon(folder / "sphinx4/bad.dict")


PIECES = [
    "a",
    "B1",
    "AH0",
    ":",
    "=",
    "(",
    ")",
    "[",
    "]",
    "|",
    "?",
    "/",
    "/0.5/",
    "0.5",
    "1e9",
    "#",
    "(2)",
    ";;;",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*PIECES, *"     \t\n\u3000"]), max_size=14).map("".join))
def test_any_text_gives_a_lexicon_or_a_located_error(text):
    try:
        lexicon = parse_lexicon(text)
    except InputError as error:
        assert error.line
    else:
        assert all(sound.phones for word in lexicon.words() for sound in lexicon.get(word))
