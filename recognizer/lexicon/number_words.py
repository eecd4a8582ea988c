"""Whole numbers in words, by CLDR's rules."""

from functools import cache
from typing import TYPE_CHECKING

from recognizer.language import Language

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

Reading = tuple[str, float]  # words, and a cost in nats
LONGEST_QUANTITY = 15  # digits
LESS_USUAL = 0.7


@cache
def _engine(locale: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    known = RbnfEngine.get_supported_languages()
    found = next((each for each in (locale.replace("-", "_"), locale.partition("-")[0]) if each in known), "")
    return RbnfEngine.for_language(found) if found else None


def number_words(value: int, language: Language, *rulesets: str) -> list[str]:
    """By these rulesets, or else as a quantity in each gender and case. The usual form is first.

    There are none if CLDR lacks the language or the rulesets.
    """
    from unicode_rbnf.engine import RbnfError

    if (engine := _engine(language.numbers or language.code)) is None:
        return []
    try:
        forms = engine.format_number(value, ruleset_names=list(rulesets) or None)
    except (RbnfError, ValueError):
        return []
    texts = (forms.text, *forms.text_by_ruleset.values())
    return list(dict.fromkeys(text.replace(",", "") for text in texts))
