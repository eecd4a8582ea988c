"""The sizes and scales that training uses for each front end. They were chosen on dev data."""

from dataclasses import dataclass, replace

from recognizer.model import Settings


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    scale: float
    stay_penalty: float
    skip_penalty: float
    parts: int
    """How many stretches a phone has in the flat start; also its fewest frames there."""
    most_units: int
    segments_per_unit: int
    """The fewest segments that earn a context a unit of its own."""
    templates_per_unit: int
    segments_per_template: int
    shrinkage: float = 0.0
    """How far a unit's templates are moved towards their mean."""
    silence_bias: float = 0.0
    """Added to the cost of silence, so that faint speech in noise is not left to it."""
    silence_frames: int = 24
    background_frames: int = 768
    dimension: int = 40
    """Of the mfcc front end's projection."""
    flat_start_rounds: int = 12
    template_rounds: int = 3
    barycentre_rounds: int = 3
    optional_rules: bool = True
    cross_word: bool = False
    """Whether a phone's context reaches into the next word. On AN4 that doubles the errors."""


_MFCC = Recipe(
    Settings(language_weight=2.2, beam=30.0, max_active=200),
    scale=0.09,
    stay_penalty=0.3,
    skip_penalty=0.3,
    parts=3,
    most_units=600,
    segments_per_unit=15,
    templates_per_unit=8,
    segments_per_template=5,
)
_COMPACT = Recipe(
    Settings(language_weight=2.5, beam=80.0, max_active=120, drop_cost=0.3),
    scale=7.0,
    stay_penalty=0.2,
    skip_penalty=0.2,
    parts=2,
    most_units=700,
    segments_per_unit=20,
    templates_per_unit=2,
    segments_per_template=15,
    shrinkage=0.5,
    flat_start_rounds=8,
    template_rounds=2,
)
RECIPES = {
    "mfcc": _MFCC,
    # Its frames mark a word's onset less well, so that a slow word could swallow the next, as "b" does "e".
    "compact": replace(_COMPACT, stay_penalty=0.8, settings=_COMPACT.settings.changed(language_weight=2.0)),
    "whisper": replace(_COMPACT, templates_per_unit=4, silence_bias=0.7),
}
