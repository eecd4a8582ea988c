"""How much worse the decision is without each kind of evidence."""

from collections.abc import Iterator, Sequence

import numpy as np

from recognizer.confidence.evidence import KINDS, inputs
from recognizer.confidence.judge import Weights
from recognizer.training.calibration import STAKES, Loss, fit_calibration
from recognizer.training.trials import Trial

_RUN = 300  # trials in a row, which share recordings and so go to the same half
_STEPS = 120


def ablation(trials: Sequence[Trial], pull: float) -> Iterator[tuple[str, float, str, float]]:
    """Each kind of evidence that the trials have, and by what share the log loss grows without it.

    With it come the kind of trial whose loss grows most, and the share by which that does.
    """
    whole = _held_out_losses(trials, pull)
    for kind, names in KINDS.items():
        if any(trial.evidence[name].any() for trial in trials for name in names):
            losses = _held_out_losses([_without(trial, names) for trial in trials], pull)
            worst = max(whole, key=lambda name: losses[name] - whole[name])
            growth = sum(losses.values()) / sum(whole.values())
            yield kind, growth - 1, worst, losses[worst] / whole[worst] - 1


def _without(trial: Trial, names: Sequence[str]) -> Trial:
    evidence = trial.evidence.copy()
    for name in names:
        evidence[name] = 0
    return trial._replace(evidence=evidence)


def _held_out_losses(trials: Sequence[Trial], pull: float) -> dict[str, float]:
    seen, unseen = ([each for at, each in enumerate(trials) if at // _RUN % 2 == half] for half in (0, 1))
    weights, losses = Weights.from_json(fit_calibration(seen, pull=pull / 2, steps=_STEPS)), {}
    for kind in {trial.kind for trial in unseen}:
        own = [trial for trial in unseen if trial.kind == kind]
        table = np.concatenate([inputs(trial.evidence) for trial in own])
        losses[kind] = Loss(own, weights.scaled(table), STAKES)(weights)[0]
    return losses
