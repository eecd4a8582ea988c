"""What the text of a tag asks for. Tags are matched against a few fixed forms and never run."""

import re

from recognizer.grammar.tree import Action

SLOT = "slot"  # store the covered words in slot `name`
FIXED = "fixed"  # store `value` in slot `name`
TEMPLATE = "template"  # the covered words stand for `value`, with $1 to $9 filled in
FUNCTION = "function"  # the covered words stand for function `name` of the values among them
RESULT = "result"  # the whole rule stands for `value`
COPY = "copy"  # slot `name`, or else the rule, gets what rule `value`, or else the latest, stood for
INHERIT = "inherit"  # a rule with no result of its own stands for the last value in it
TEXT = "text"  # hand `value` to the caller

SCRIPT_FORMAT = "semantics/1.0"
LITERAL_FORMAT = "semantics/1.0-literals"

_NAME = r"[^\W\d][\w.-]*"
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_FUNCTION = re.compile(r"=\s*(?:(sum|product|join)\(\)|(pad)\((\d\d?)\))")
_SLOT = re.compile(rf"""({_NAME})(?:\s*=\s*+({_STRING}|[^=;"\n]*))?""")
_ASSIGNMENT = re.compile(
    rf"""\s*+out(?:\.(?P<slot>\w+))?\s*=\s*
        (?: (?P<literal>{_STRING}|-?\d+(?:\.\d+)?|true|false)
          | rules\.latest\(\)
          | rules\.(?P<rule>\w+)
        )[ \t]*+(?:[;\n]\s*|$)""",
    re.VERBOSE,
)
_SCRIPT_NAME = re.compile(r"out\s*=|(?:out|this)\.")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)


def tag_actions(text: str, tag_format: str | None = None) -> tuple[Action, ...]:
    """`tag_format` is what an SRGS grammar declares. Without one, our own forms apply too."""
    text = text.strip()
    as_text = Action(TEXT, value=text)
    if tag_format == LITERAL_FORMAT:
        return Action(RESULT, value=text), as_text
    if tag_format is None and (own := _own_action(text)):
        return (own,)
    return *_assignments(text), as_text


def _own_action(text: str) -> Action | None:
    if found := _FUNCTION.fullmatch(text):
        return Action(FUNCTION, found[1] or found[2], found[3] or "")
    if text.startswith("="):
        return Action(TEMPLATE, value=_unquote(text[1:].strip()))
    if not _SCRIPT_NAME.match(text) and (found := _SLOT.fullmatch(text)):
        return Action(SLOT, found[1]) if found[2] is None else Action(FIXED, found[1], _unquote(found[2]))
    return None


def _assignments(script: str) -> list[Action]:
    """The script's effects if it is nothing but plain assignments. Half a script would mislead."""
    actions = []
    position = 0
    while position < len(script):
        found = _ASSIGNMENT.match(script, position)
        if not found:
            return []
        slot = found["slot"] or ""
        if found["literal"]:
            actions.append(Action(FIXED if slot else RESULT, slot, _unquote(found["literal"])))
        else:
            actions.append(Action(COPY, slot, found["rule"] or ""))
        position = found.end()
    return actions


def _unquote(text: str) -> str:
    if not re.fullmatch(_STRING, text):
        return text
    plain = _ESCAPE.sub(_unescape, text[1:-1])
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins \ud83d\ude00


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else {"n": "\n", "t": "\t"}.get(escape[2], escape[2])
