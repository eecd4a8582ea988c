"""Phone expressions, as baseforms and rules write them: ``t eh m p ( r ? ax | /0.5/ er ax ? ) ch er``."""

import math
import re

from recognizer.lexicon.entries import Pronunciation, distinct
from recognizer.support.errors import InputError

MAX_VARIANTS = 1000
MAX_NESTING = 30
MAX_PHONES = 1000

_TOKEN = re.compile(r"/[^/]*/|[()\[\]|?/]|[^\s()\[\]|?/]+")
_CLOSER = {"(": ")", "[": "]"}
_NOTHING = Pronunciation(())


def expand(expression: str) -> list[Pronunciation]:
    """Every phone string that the expression allows."""
    tokens = _TOKEN.findall(expression)[::-1]
    variants = _alternatives(tokens, 0)
    if tokens:
        raise InputError(f"unexpected {tokens[-1]!r}")
    return variants


def cost_of(weight: str) -> float:
    try:
        probability = float(weight.replace(",", "."))
    except ValueError:
        probability = math.nan
    if not 0 < probability <= 1:
        raise InputError(f"a weight must be above 0 and at most 1, not {weight.strip()!r}")
    return abs(math.log(probability))


def _alternatives(tokens: list[str], depth: int) -> list[Pronunciation]:
    if depth > MAX_NESTING:
        raise InputError(f"brackets nested deeper than the limit of {MAX_NESTING}")
    variants = _sequence(tokens, depth)
    while tokens and tokens[-1] == "|":
        tokens.pop()
        variants += _sequence(tokens, depth)
        _check_count(len(variants))
    return distinct(variants)


def _sequence(tokens: list[str], depth: int) -> list[Pronunciation]:
    variants = [_NOTHING]
    while tokens and tokens[-1] not in ("|", ")", "]"):
        parts = _part(tokens, depth)
        _check_count(len(variants) * len(parts))
        variants = [Pronunciation(a.phones + b.phones, a.cost + b.cost) for a in variants for b in parts]
        if any(len(phones) > MAX_PHONES or cost > 700 for phones, cost in variants):
            raise InputError(f"more than the limit of {MAX_PHONES} phones, or weights that multiply to 0")
    return variants


def _part(tokens: list[str], depth: int) -> list[Pronunciation]:
    token = tokens.pop()
    if token in ("?", "/"):
        raise InputError(f"unexpected {token!r}")
    if token.startswith("/"):
        return [Pronunciation((), cost_of(token[1:-1]))]
    if token in _CLOSER:
        variants = _alternatives(tokens, depth + 1)
        if not tokens or tokens.pop() != _CLOSER[token]:
            raise InputError(f"{token!r} is not closed")
    else:
        variants = [Pronunciation((token,))]
    optional = token == "["
    if tokens and tokens[-1] == "?":
        optional = True
        tokens.pop()
    return distinct([*variants, _NOTHING]) if optional else variants


def _check_count(count: int) -> None:
    if count > MAX_VARIANTS:
        raise InputError(f"more than the limit of {MAX_VARIANTS} variants")
