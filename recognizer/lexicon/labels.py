"""The English phone labels, and the one spelling that a label is kept in."""

import re

SILENCE_PHONE = "sil"
VOWELS = frozenset("aa ae ah ao aw ay eh er ey ih iy ow oy uh uw".split())  # noqa: SIM905
CONSONANTS = frozenset("b ch d dh f g hh jh k l m n ng p r s sh t th v w y z zh".split())  # noqa: SIM905
FINER_LABELS = frozenset("pd td kd bd dd gd p- t- k- tf df nt tq en tr dr ax".split())  # noqa: SIM905
ENGLISH_LABELS = VOWELS | CONSONANTS | FINER_LABELS | {SILENCE_PHONE}

_STRESSED = {f"{vowel}{stress}": vowel for vowel in VOWELS | {"ax"} for stress in "012"} | {"ah0": "ax"}
_NOISE = re.compile(r"spn|nsn|\+.+\+")


def normal_label(label: str) -> str:
    """Lower case, without stress. An unstressed AH is the schwa; Kaldi's and Sphinx's noises are silence."""
    label = label.lower()
    return SILENCE_PHONE if _NOISE.fullmatch(label) else _STRESSED.get(label, label)
