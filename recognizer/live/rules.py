"""When a turn ends: at the first of a few rules whose conditions all hold, as in sherpa-onnx."""

from collections.abc import Callable
from typing import NamedTuple

from recognizer.live.turn import Endpointing

_BREATH, _NEARLY_FULL = 0.1, 0.8
_TOLERANCE = 1e-6


class Rule(NamedTuple):
    name: str
    silence: float
    """The least seconds since the talker was last heard, or since the wait for one began."""
    length: float = 0.0
    """The least seconds since the talker began."""
    needs: str = "speech"
    """What there must have been: "nothing", some "speech", or a whole "sentence" that matches."""


def endpoint_rules(times: Endpointing) -> list[Rule]:
    rules = [
        Rule("longest", 0.0, times.longest),
        Rule("breath", _BREATH, _NEARLY_FULL * times.longest),
        Rule("patience", max(times.patience, times.pause)),
        Rule("sentence", times.pause, needs="sentence"),
    ]
    return rules if times.no_input is None else [*rules, Rule("no_input", times.no_input, needs="nothing")]


def first_rule(
    times: Endpointing,
    silence: float,
    length: float | None,
    is_sentence: Callable[[], object] = lambda: False,
) -> str | None:
    """`length` is None while nobody has spoken. `is_sentence` is slow, so it is asked last."""
    for rule in endpoint_rules(times):
        if (
            (length is None) == (rule.needs == "nothing")
            and silence + _TOLERANCE >= rule.silence
            and (length or 0.0) >= rule.length
            and (rule.needs != "sentence" or is_sentence())
        ):
            return rule.name
    return None
