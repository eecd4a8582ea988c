"""Keys that were pressed, as a sentence of a keypad grammar."""

from collections.abc import Sequence
from dataclasses import replace

from recognizer.audio.tones import Key
from recognizer.decoding.result import Alternative, Result, Word
from recognizer.grammar import Grammar
from recognizer.support.errors import InputError

END_KEY = "#"


def is_ended(grammar: Grammar, keys: Sequence[Key]) -> bool:
    """By `END_KEY`, unless the grammar has keys that follow it here."""
    return keys[-1].key == END_KEY and not grammar.continues([each.key for each in keys])


def key_result(grammar: Grammar, keys: Sequence[Key], blank: Result) -> Result:
    """`blank` names the model and the language."""
    pressed = [each.key for each in keys]
    refusal = replace(blank, mode="dtmf", transcript=" ".join(pressed))
    if pressed[-1] == END_KEY and not grammar.accepts(pressed):
        pressed.pop()
    try:
        parse = grammar.parse(pressed) if pressed else None
    except InputError as error:
        return replace(refusal, reason="tag_failed", error=error)
    if parse is None:
        return replace(refusal, reason="incomplete" if grammar.continues(pressed) else "outside_grammar")
    words = [Word(*key, 1.0) for key in keys[: len(pressed)]]
    best = Alternative(
        parse.text, 0.0, parse.intent, parse.slots, words, 0.0, 0.0, parse.tags, 1.0, parse.value
    )
    return replace(
        blank,
        status="match",
        reason=None,
        mode="dtmf",
        text=parse.text,
        confidence=1.0,
        match_score=1.0,
        intent=parse.intent,
        slots=parse.slots,
        slot_confidences=dict.fromkeys(parse.slots, 1.0),
        words=words,
        nbest=[best],
        tags=parse.tags,
        value=parse.value,
    )
