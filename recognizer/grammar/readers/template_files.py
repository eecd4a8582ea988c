"""YAML files of Home Assistant's sentence templates, read as they were typed, with the line of each text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from recognizer.grammar import limits
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_text

_SECTIONS = {"intents", "lists", "expansion_rules", "skip_words", "responses"}
_YAML = "tag:yaml.org,2002:"


class Text(str):
    """Remembers where it stands."""

    path: str
    line: int


def fault(cause: str, at: object) -> InputError:
    return InputError(cause, at.path, at.line) if isinstance(at, Text) else InputError(cause)


def template_files(folder: PathLike) -> list[Path]:
    """Those in the folder and below it, as Home Assistant reads its custom_sentences."""
    files = sorted(
        file
        for file in Path(folder).rglob("*")
        if file.suffix.lower() in (".yaml", ".yml")
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
    if not files:
        raise InputError("no .yaml file is in this folder", folder)
    return files


def read_template_file(path: str) -> dict[str, Any]:
    loader = _Loader(read_text(path, limits.GRAMMAR_BYTES))
    loader.path = path
    try:
        root = loader.get_single_node()
        content = root and loader.construct_document(_as_typed(root, path))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark and error.problem_mark.line + 1
        raise InputError(f"not valid YAML: {error.problem}", path, line) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError("not valid YAML", path) from error
    if content is None:
        return {}
    if isinstance(content, dict) and "context" in content and not content.keys() & _SECTIONS:
        raise InputError(
            "a Rhino context, which is not read; write its expressions as JSGF or templates", path
        )
    if not isinstance(content, dict) or not content.keys() & {*_SECTIONS, "language"}:
        raise InputError("sentence templates need `intents:`, `lists:` or `expansion_rules:`", path)
    return {key: section for key, section in content.items() if section is not None}


class _Loader(yaml.SafeLoader):
    path: str

    def text(self, node: Any) -> Text:
        text = Text(self.construct_scalar(node))
        text.path, text.line = self.path, node.start_mark.line + 1
        return text


_Loader.add_constructor(f"{_YAML}str", _Loader.text)


def _as_typed(root: yaml.Node, path: str) -> yaml.Node:
    """To YAML 1.1, 22:30 is 1350, 007 is 7 and off is false. Of two equal keys it keeps only the last."""
    seen, waiting = set(), [root]
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, yaml.MappingNode):
            waiting += _entries(node, path)
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif node.tag.removeprefix(_YAML) in ("int", "float", "timestamp", "value") or (
            node.tag == f"{_YAML}bool" and node.value.lower() not in ("true", "false")
        ):
            node.tag = f"{_YAML}str"
    return root


def _entries(mapping: yaml.MappingNode, path: str) -> Iterator[yaml.Node]:
    lines: dict[str, int] = {}
    for key, value in mapping.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines and key.tag != f"{_YAML}merge":
            raise InputError(
                f"`{name}` is already on line {lines[name]}; join the two, or one is lost", path, line
            )
        lines[name] = line
        yield key
        if not _is_setting(name, value):
            yield value


def _is_setting(name: str, value: yaml.Node) -> bool:
    """Where hassil wants numbers and truth values. A list or a slot may have one of these names too."""
    if isinstance(value, yaml.MappingNode):
        return name == "range" and any(key.value in ("from", "to") for key, _ in value.value)
    return name == "wildcard" and isinstance(value, yaml.ScalarNode)
