import csv
import json

import pytest

from recognizer.corpus import Recording, normalized_words, read_corpus
from recognizer.support.errors import InputError

ROWS = [("a1", "yes, please", "ann"), ("b2", 'say "café"', "bo"), ("c3", "", "bo")]


def write(path, text="", encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def expected(folder, suffix=".wav"):
    return [Recording(name, folder / (name + suffix), text, speaker) for name, text, speaker in ROWS]


def entries():
    return [{"id": n, "audio": f"{n}.wav", "text": text, "speaker": speaker} for n, text, speaker in ROWS]


@pytest.mark.parametrize(
    "spell",
    [
        lambda rows: "\n".join(map(json.dumps, rows)),
        lambda rows: "\ufeff\r\n" + "\r\n\r\n".join(map(json.dumps, rows)) + "\r\n",
        lambda rows: json.dumps(rows, indent=2, ensure_ascii=False),
        lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows),
        lambda rows: "\n".join(
            json.dumps({k.upper(): v for k, v in row.items()} | {"x": []}) for row in rows
        ),
    ],
)
def test_manifest_as_saved(tmp_path, spell):
    assert read_corpus(write(tmp_path / "set.jsonl", spell(entries()))) == expected(tmp_path)


def test_labels_and_numbers(tmp_path):
    row = {"id": 7, "audio": "a.wav", "intent": "order", "slots": {"n": 2}, "start": 1, "end": "2.5"}
    assert read_corpus(write(tmp_path / "m.jsonl", json.dumps(row))) == [
        Recording("7", tmp_path / "a.wav", None, None, "order", {"n": "2"}, 1.0, 2.5)
    ]


def test_nemo_manifest(tmp_path):
    rows = [
        {"audio_filepath": "/data/one.wav", "duration": 1.2, "text": "one"},
        {"audio_filepath": "long.wav", "offset": 0, "duration": 2, "text": "two"},
        {"audio_filepath": "long.wav", "offset": 2.5, "duration": 1, "text": "three"},
        {"audio_filepath": "ann/x.wav", "text": "four"},
        {"audio_filepath": "bo/x.wav", "text": "five"},
    ]
    recordings = read_corpus(write(tmp_path / "m.json", "\n".join(map(json.dumps, rows))))
    assert [(r.id, r.start, r.end) for r in recordings] == [
        ("one", None, None),
        ("long", 0, 2),
        ("long@2.500", 2.5, 3.5),
        ("ann/x", None, None),
        ("bo/x", None, None),
    ]
    assert [str(r.audio) for r in recordings[:2]] == ["/data/one.wav", str(tmp_path / "long.wav")]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("above", [[], [["Test set, by file"], []]])
def test_table_as_saved(tmp_path, delimiter, encoding, above):
    with (tmp_path / "set.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [*above, ["Speaker ID", " File Name", "Transcript ", "Notes"], [""] * 4]
            + [[speaker, f"{name}.wav", text, "two\nlines"] for name, text, speaker in ROWS]
            + [[]]
        )
    assert read_corpus(tmp_path / "set.csv") == expected(tmp_path)


def test_table_with_slots_times_and_windows_paths(tmp_path):
    audio = write(tmp_path / "in/a.wav")
    table = "audio;start (s);end (s);text;intent;slot.size;slot.milk\nin\\a.wav;0,5;1,250;;order;large;\n"
    assert read_corpus(write(tmp_path / "t.csv", table)) == [
        Recording("a@0.500", audio, None, None, "order", {"size": "large"}, 0.5, 1.25)
    ]


def test_common_voice_quotes_are_text(tmp_path):
    lines = [
        "client_id\tpath\tsentence\tup_votes\tage",
        'x\ta.mp3\t"Well, no.\t2\t',
        'y\tb.mp3\tHe left."\t3\t',
    ]
    assert read_corpus(write(tmp_path / "test.tsv", "\n".join(lines))) == [
        Recording("a", tmp_path / "clips/a.mp3", '"Well, no.', "x"),
        Recording("b", tmp_path / "clips/b.mp3", 'He left."', "y"),
    ]


def kaldi_folder(tmp_path):
    folder = tmp_path / "data/test"
    for name, _, _ in ROWS:
        write(tmp_path / f"audio/{name}.wav")
    write(folder / "wav.scp", "".join(f"{name}\taudio/{name}.wav\r\n" for name, _, _ in ROWS))
    write(folder / "text", "".join(f"{name} {text}\n\n" for name, text, _ in reversed(ROWS)))
    write(folder / "utt2spk", "".join(f"{name} {speaker}\n" for name, _, speaker in ROWS))
    return folder


def test_kaldi_folder(tmp_path):
    folder = kaldi_folder(tmp_path)
    assert read_corpus(folder) == read_corpus(folder / "wav.scp") == expected(tmp_path / "audio")
    write(folder / "segments", "a1 c3 0 1.5\nb2 c3 1.5 -1\nc3 a1 2 3\n")
    spans = [(r.id, r.audio.stem, r.start, r.end) for r in read_corpus(folder)]
    assert spans == [("a1", "c3", 0, 1.5), ("b2", "c3", 1.5, None), ("c3", "a1", 2, 3)]


def test_kaldi_command_is_never_run(tmp_path):
    write(tmp_path / "wav.scp", f"a x.wav\nb touch {tmp_path}/ran |\n")
    with pytest.raises(InputError, match="wav.scp:2: b is a command"):
        read_corpus(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("text", "a1 x\nb2 y\n", "text: no line for the utterance 'c3'"),
        ("text", "a1 x\nb2 y\nc3\nd4 z\n", "text:4: the utterance 'd4' has no audio"),
        ("segments", "a1 zz 0 1\n", "segments:1: the recording 'zz'"),
        ("segments", "a1 a1 2 1\n", "segments:1: .*not after its start"),
        ("wav.scp", "a1 all.ark:17\n", "wav.scp:1: .*file of its own"),
    ],
)
def test_inconsistent_kaldi_folder(tmp_path, name, content, message):
    folder = kaldi_folder(tmp_path)
    write(folder / name, content)
    with pytest.raises(InputError, match=message):
        read_corpus(folder)


def test_sphinx_file_list(tmp_path):
    audio = [write(tmp_path / "wav/test/ann/a1.sph"), write(tmp_path / "wav/test/bo/b2.wav")]
    fileids = write(tmp_path / "etc/t.fileids", "test/ann/a1\n\ntest/bo/b2 100 250 second\n")
    write(tmp_path / "etc/t.transcription", "NO (second)\n<s> READ(2) ++NOISE++ IT </s> (a1)\n")
    assert read_corpus(fileids) == [
        Recording("a1", audio[0], "READ IT", "ann"),
        Recording("second", audio[1], "NO", "bo", start=1.0, end=2.5),
    ]
    write(tmp_path / "etc/t.transcription", "NO (other)\nYES (a1)\n")
    with pytest.raises(InputError, match="t.fileids:3: 'second' has no line"):
        read_corpus(fileids)


def test_librispeech_tree(tmp_path):
    for chapter in ("19/198", "26/495"):
        name = chapter.replace("/", "-")
        write(tmp_path / f"dev/{chapter}/{name}.trans.txt", f"{name}-0000 CHAPTER ONE\n")
    assert read_corpus(tmp_path) == [
        Recording("19-198-0000", tmp_path / "dev/19/198/19-198-0000.flac", "CHAPTER ONE", "19"),
        Recording("26-495-0000", tmp_path / "dev/26/495/26-495-0000.flac", "CHAPTER ONE", "26"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.jsonl", "\n", "lists no recordings"),
        ("m.jsonl", '{"audio": "a"}\n\n{"audio": "b"\n{"audio": "c"}', ":3: not valid JSON"),
        ("m.jsonl", '{"audio": "a"}\n7', ":2: expected an object"),
        ("m.json", '[{"audio": "a"},\n', "truncated"),
        ("m.jsonl", '{"text": "a"}', ":1: no audio"),
        ("m.jsonl", '{"audio": "a", "text": ["b"]}', "`text` must be text"),
        ("m.jsonl", '{"audio": "a", "text": "\\ud800"}', "surrogate"),
        ("m.jsonl", '{"audio": "a", "slots": [1]}', "`slots` must be"),
        ("m.jsonl", '{"audio": "a", "start": NaN}', "not a time"),
        ("m.jsonl", '{"id": "x", "audio": "a"}\n{"id": "x", "audio": "b"}', ":2: the id 'x' is repeated"),
        ("m.csv", "a.wav,yes\n", "header"),
        ("m.csv", "audio,text\na.wav,yes, please\n", ":2: 3 cells under 2"),
        ("m.csv", "audio,text,\na.wav,yes, please\n", ":2: 3 cells under 2"),
        ("m.csv", "audio,text\na.wav,yes\nb.wav\n", ":3: 1 cell"),
        ("m.csv", 'audio,text\na.wav,"yes\nb.wav,no\n', ":2: a quotation mark is never closed"),
        ("m.csv", "audio,text,Text\na.wav,yes,no\n", "two columns"),
        ("m.csv", 'audio,start\na.wav,"1,234"\n', "not a time"),
        ("m.xlsx", "PK", "as CSV"),
    ],
)
def test_bad_corpus_names_the_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_corpus(write(tmp_path / name, content))


def test_folder_of_manifests_names_them(tmp_path):
    write(tmp_path / "dev.jsonl")
    with pytest.raises(InputError, match="name one of its lists: dev.jsonl"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("“Go Left,” she said — now!", "go left she said now"),
        ("It’s the dogs' age-old 'trick'.", "it's the dogs age-old trick"),
        ("CAFE\u0301 Straße ＡＢ ﬁn", "café strasse ab fin"),
        ("3,000 at 10:30 a.m., 50% ar_back yes,no", "3,000 at 10:30 a.m 50% ar_back yes no"),
        ("停。हिन्दी soft\u00adly", "停 हिन्दी softly"),
    ],
)
def test_normalization(text, words):
    assert normalized_words(text) == words.split()
