"""What the text of a tag asks for: one of a few fixed forms, or a script to run."""

import re
from enum import Enum

from recognizer.grammar.tree import Action
from recognizer.support.errors import InputError

SLOT = "slot"  # add the covered words to slot `name`; or with a `value`, what that formula makes of them
LATEST = "latest"  # the same, in place of what the slot held
FIXED = "fixed"  # store `value` in slot `name`
TEMPLATE = "template"  # the covered words stand for `value`, with $1 to $9 filled in
FUNCTION = "function"  # the covered words stand for function `name` of the values among them
WRITTEN = "written"  # in the text, the covered words are written as `value`, or as what they stand for
LITERAL = "literal"  # the whole rule stands for the string `value`
SCRIPT = "script"  # run `value`; with `name` BARE_NAMES, undeclared names are keys of the rule's variable
DECLARED = "declared"  # the rule's file declares a tag format, so the rule has a value even without tags
TEXT = "text"  # hand `value` to the caller; with `name` NOT_RUN, it should have given a value

BARE_NAMES, NOT_RUN = "bare names", "not run"
JOINER, ITS_VALUE = "\x1e", "\x1f"  # within what is WRITTEN: no blank here; what the words stand for
GUESSED = "guessed"  # it only looks like script, so if it fails there is no value, but no error either


class Dialect(Enum):
    JSGF = "JSGF"
    UNDECLARED = "SRGS without a tag format"
    SCRIPT = "semantics/1.0"
    LITERALS = "semantics/1.0-literals"
    NUANCE = "swi-semantics/1.0"
    UNKNOWN = "another tag format"


_NAME = r"[^\W\d][\w.-]*"
_STRING = r""" "(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*' """.strip()
_FUNCTION = re.compile(r"(?i)(sum|product|join)\s*\(\s*\)|(pad)\s*\(\s*(\d\d?)\s*\)")
_LIKE_A_FUNCTION = re.compile(r"(?i)\w+\(\s*\)|(?:sum|product|join|pad)\(.*\)")
_SLOT = re.compile(rf"""({_NAME})(?:\s*=\s*+({_STRING}|[^=;"\n]*))?""")
_SETS_RULE_VARIABLE = re.compile(r"(?<![\w.$])(?:out|\$)\s*(?:[-+*/]?=|\.\s*[\w$]|\[)")
_DECLARES_OR_ASSIGNS = re.compile(r"^(?:var|let|const|function)\s|[\w\]]\s*[-+*/]?=")
_EXPRESSION = re.compile(r"""^[^"']*?(?:[^\W\d]\.[^\W\d]{2}|[+*($])|["']\s*\+""")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)


def srgs_dialect(declared: str | None) -> Dialect:
    if not declared:
        return Dialect.UNDECLARED
    if re.fullmatch(r"(?i)semantics(-ms)?/1\.0(\.\d+)?-literals", declared):
        return Dialect.LITERALS
    if re.fullmatch(r"(?i)semantics(-ms)?/1\.0(\.\d+)?", declared):
        return Dialect.SCRIPT
    return Dialect.NUANCE if declared.lower().startswith("swi-semantics/") else Dialect.UNKNOWN


def tag_action(text: str, dialect: Dialect, line: int = 0) -> Action:
    """Where no format is declared, our own forms come first, and only what looks like script is run."""
    line += text[: len(text) - len(text.lstrip())].count("\n")
    text = text.strip()
    if dialect is Dialect.LITERALS:
        return Action(LITERAL, value=text, line=line)
    if dialect is Dialect.SCRIPT:
        return Action(SCRIPT, value=text, line=line)
    if dialect in (Dialect.JSGF, Dialect.UNDECLARED) and (own := _own_action(text, dialect)):
        return own
    assigns = dialect is Dialect.UNDECLARED and _DECLARES_OR_ASSIGNS.search(text)
    if dialect is Dialect.NUANCE or assigns or _SETS_RULE_VARIABLE.search(text):
        return Action(
            SCRIPT, BARE_NAMES if dialect in (Dialect.NUANCE, Dialect.UNDECLARED) else GUESSED, text, line
        )
    return Action(TEXT, NOT_RUN if text and (dialect is Dialect.UNKNOWN or "=" in text) else "", text, line)


def formula(text: str) -> Action:
    """What follows the = of a tag."""
    if found := _FUNCTION.fullmatch(text):
        return Action(FUNCTION, (found[1] or found[2]).lower(), found[3] or "")
    if _LIKE_A_FUNCTION.fullmatch(text):
        raise InputError(
            f"{text[:40]} is none of sum(), product(), join() and pad(N); quote it if it is text"
        )
    return Action(TEMPLATE, value=_unquote(text))


def _own_action(text: str, dialect: Dialect) -> Action | None:
    if text.startswith("="):
        return formula(text[1:].strip())
    found = _SLOT.fullmatch(text)
    if not found or _SETS_RULE_VARIABLE.match(text) or text.startswith("this."):
        return None
    if found[2] is None:
        return Action(SLOT, found[1])
    is_script = dialect is Dialect.UNDECLARED and (
        found[1].startswith("SWI_") or _EXPRESSION.search(found[2])
    )
    if _FUNCTION.fullmatch(found[2]) or (not is_script and _is_formula(found[2])):
        return Action(SLOT, found[1], found[2])
    return None if is_script else Action(FIXED, found[1], _unquote(found[2]))


def _is_formula(text: str) -> bool:
    """One $5 alone is a price."""
    return formula(text).kind == FUNCTION or (
        text[:1] not in "\"'" and len(re.findall(r"\$[1-9](?!\d)", text)) > 1
    )


def from_format_1(actions: tuple[Action, ...]) -> tuple[Action, ...]:
    """Graphs of format 1 hold each script as text, after the assignments that were recognised in it."""
    upgraded: list[Action] = []
    for action in actions:
        if action.kind != TEXT:
            upgraded.append(action._replace(kind=DECLARED) if action.kind == "inherit" else action)
            continue
        is_literal = upgraded[-1:] == [Action("result", "", action.value)]
        while upgraded and (upgraded[-1].kind in ("result", "copy") or _assigned_in(upgraded[-1], action)):
            upgraded.pop()
        upgraded.append(tag_action(action.value, Dialect.LITERALS if is_literal else Dialect.UNKNOWN))
    return tuple(upgraded)


def _assigned_in(action: Action, script: Action) -> bool:
    return action.kind == FIXED and f"out.{action.name}" in script.value


def _unquote(text: str) -> str:
    if not re.fullmatch(_STRING, text):
        return text
    plain = _ESCAPE.sub(_unescape, text[1:-1])
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins \ud83d\ude00


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else {"n": "\n", "t": "\t"}.get(escape[2], escape[2])
