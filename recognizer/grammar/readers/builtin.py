"""VoiceXML's ``builtin:`` addresses, which name the rules in grammars/voicexml/."""

import re
from pathlib import Path

from recognizer.grammar import limits, tags
from recognizer.grammar.readers.source import Source
from recognizer.grammar.tree import Action, Reference, Repeat, Tagged, choice, sequence
from recognizer.support.errors import InputError

_ADDRESS = re.compile(r"builtin:(?:(?:grammar|speech|voice|dtmf)/)?(\w+)(?:\?(.*))?")
_JOINED_KEYS = Action(tags.SCRIPT, value='out = meta.current().text.replaceAll(" ", "")')
_LENGTHS = ("length", "minlength", "maxlength")


def is_for_keys(uri: str) -> bool:
    return uri.lower().startswith("builtin:dtmf/")


def builtin_source(uri: str) -> Source:
    """A grammar that is nothing but this reference. Its rule is named after the type."""
    source, found = Source(Path(uri), "abnf"), _ADDRESS.fullmatch(uri.lower())
    source.mode = "dtmf" if is_for_keys(uri) else "voice"
    source.roots = [found[1] if found else "builtin"]
    source.define(source.roots[0], Tagged(Reference(f"<{uri}>"), (Action(tags.DECLARED),)), True, 1, {})
    return source


def builtin_rule(uri: str, builtins: Source) -> str:
    """The name of the rule, which for digits of given lengths is added to `builtins`."""
    found = _ADDRESS.fullmatch(uri.lower())
    public = [name for name, rule in builtins.rules.items() if rule.public]
    if not found or found[1] not in public:
        raise InputError(f"{uri} is not one of the built-in grammars: {', '.join(public)}")
    given = dict(
        part.strip().partition("=")[::2] for part in re.split("[;&]", found[2] or "") if part.strip()
    )
    given.pop("language", None)
    if found[1] == "boolean" and given and given.keys() <= {"y", "n"}:  # these name telephone keys
        return (
            _boolean(given.get("y", "1"), given.get("n", "2"), builtins)
            if builtins.mode == "dtmf"
            else "boolean"
        )
    for name, value in given.items():
        if found[1] != "digits" or name not in _LENGTHS or not re.fullmatch("[0-9]{1,9}", value):
            raise InputError(f"{uri}: the parameter {name}={value} is not known")
    if not given:
        return found[1]
    exact, least, most = (int(given[name]) if name in given else None for name in _LENGTHS)
    if exact is not None and not (least or 0) <= exact <= (exact if most is None else most):
        raise InputError(f"{uri}: the lengths contradict each other")
    least, most = (max(least or 1, 1), most) if exact is None else (exact, exact)
    if not 1 <= least <= (least if most is None else most) <= limits.REPEAT_COUNT:
        raise InputError(f"{uri}: the lengths must rise, from 1 to at most {limits.REPEAT_COUNT:,}")
    name = f"{least}_to_{most or 'any'}.digits"
    if name not in builtins.rules:
        digits = Repeat(Reference("single_digit"), least, most)
        joined = _JOINED_KEYS if builtins.mode == "dtmf" else Action(tags.FUNCTION, "join")
        builtins.define(name, Tagged(digits, (joined,)), False, 1, {})
    return name


def _boolean(yes: str, no: str, builtins: Source) -> str:
    if not re.fullmatch(r"[0-9*#]{1,9} [0-9*#]{1,9}", f"{yes} {no}") or yes == no:
        raise InputError(f"y={yes} and n={no} must be different keys")
    if (name := f"{yes}_or_{no}.boolean") not in builtins.rules:
        ways = (
            Tagged(sequence(keys), (Action(tags.SCRIPT, value=f"out = {value}"),))
            for keys, value in ((yes, "true"), (no, "false"))
        )
        builtins.define(name, choice(ways), False, 1, {})
    return name
