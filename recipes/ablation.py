"""How much worse the decision is without each kind of evidence."""

from collections.abc import Iterator, Sequence

import numpy as np

from recognizer.confidence.evidence import KINDS, inputs
from recognizer.confidence.judge import Weights
from recognizer.training.calibration import STAKES, Loss, fit_calibration
from recognizer.training.trials import Trial

_RUN = 300  # trials in a row, which share recordings and so go to the same half
_STEPS = 120


def ablation(trials: Sequence[Trial], pull: float) -> Iterator[tuple[str, float]]:
    """Each kind that the trials have, and by what share the log loss grows without it."""
    whole = _held_out_loss(trials, pull)
    for kind, names in KINDS.items():
        if any(trial.evidence[name].any() for trial in trials for name in names):
            yield kind, _held_out_loss([_without(trial, names) for trial in trials], pull) / whole - 1


def _without(trial: Trial, names: Sequence[str]) -> Trial:
    evidence = trial.evidence.copy()
    for name in names:
        evidence[name] = 0
    return trial._replace(evidence=evidence)


def _held_out_loss(trials: Sequence[Trial], pull: float) -> float:
    seen, unseen = ([each for at, each in enumerate(trials) if at // _RUN % 2 == half] for half in (0, 1))
    weights = Weights.from_json(fit_calibration(seen, pull=pull / 2, steps=_STEPS))
    table = np.concatenate([inputs(trial.evidence) for trial in unseen])
    return Loss(unseen, weights.scaled(table), STAKES)(weights)[0]
