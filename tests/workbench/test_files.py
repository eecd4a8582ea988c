import codecs

import numpy as np
import pytest

from recognizer import InputError
from recognizer.workbench.diagram import diagram
from recognizer.workbench.project import Project
from recognizer.workbench.source import SourceFile
from recognizer.workbench.suite import Labels

TEXT = "#JSGF V1.0{};\ngrammar g;\n\npublic <a> = café;\n\n"


def project(path):
    return Project(path, {}, [], "compact", None)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.format("").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.format("").replace("\n", "\r").encode(),
        lambda text: text.format("").replace("\n", "\r\n", 3).encode(),
        lambda text: text.format(" ISO8859-1").encode("latin-1"),
        lambda text: codecs.BOM_UTF16_BE + text.format("").encode("utf-16-be"),
    ],
)
def test_saving_keeps_the_encoding_and_line_ends(tmp_path, encode):
    (path := tmp_path / "g.gram").write_bytes(encode(TEXT))
    text, version = (source := SourceFile(path)).read()
    assert "café" in text and "\r" not in text
    source.save(text.replace("V1", "v1"), version)
    assert path.read_bytes() == encode(TEXT.replace("V1", "v1"))


def test_text_that_the_encoding_cannot_hold_is_not_saved(tmp_path):
    (path := tmp_path / "g.gram").write_bytes(content := TEXT.format(" ISO8859-1").encode("latin-1"))
    text, version = (source := SourceFile(path)).read()
    with pytest.raises(InputError, match=r"g.gram:4: .*declare UTF-8"):
        source.save(text.replace("café", "żółw"), version)
    assert path.read_bytes() == content


@pytest.mark.parametrize("suffix", [".gram", ".abnf", ".grxml", ".yaml", ".txt"])
def test_a_missing_file_starts_from_an_example_in_its_format(tmp_path, suffix):
    opened = project(tmp_path / f"new{suffix}")
    text, _ = opened.source.read()
    grammar = opened.grammar(text)
    assert opened.findings(text) == [] and grammar.parse("open door")
    assert diagram(grammar, grammar.active[0]).startswith("<svg")


def test_unsaved_text_imports_what_lies_beside_its_file(tmp_path):
    (tmp_path / "sizes.gram").write_text("#JSGF V1.0; grammar sizes; public <size> = tall;")
    text = "#JSGF V1.0; grammar g; import <sizes.size>; public <a> = <size> tea;"
    assert project(tmp_path / "g.gram").grammar(text).parse("tall tea")


def test_no_link_leads_a_write_out_of_the_folder(tmp_path):
    (folder := tmp_path / "own").mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (folder / "g.tests").symlink_to(elsewhere)
    opened = project(folder / "g.gram")
    (folder / "g.dict").symlink_to(elsewhere / "words")
    with pytest.raises(InputError, match="outside the grammar's folder"):
        opened.suite.keep(Labels(sentence="open door"), np.zeros(1600))
    with pytest.raises(InputError, match="outside the grammar's folder"):
        opened.add_pronunciation("", "door", "d ao r")
    assert not list(elsewhere.iterdir())
