"""The training loop of both networks. A run that was stopped resumes from its checkpoint."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from recipes.networks.muon import Optimizer, mixed_precision, rate_share
from recognizer.support.files import atomic_write

_SAVE_EVERY = 100


def fit(
    learner: Any,
    batches: Dataset,
    steps: int,
    rate: float,
    checkpoint: Path,
    save: Callable[[Any], None],
    workers: int = 0,
) -> None:
    """`learner` gives weighted losses for ``batches[step]``. `save` gets a running mean of its `network`."""
    torch.set_flush_denormal(True)
    hidden = [layer.weight for layer in learner.network.modules() if isinstance(layer, nn.Linear)]
    optimizer = Optimizer(learner, hidden, rate, rate / 4)
    average = copy.deepcopy(learner.network).requires_grad_(False).eval()
    parts, first = {"learner": learner, "optimizer": optimizer, "average": average}, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        first = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    recent = []
    loader = DataLoader(batches, None, sampler=range(first, steps), num_workers=workers)
    for step, batch in enumerate(loader, first):
        with mixed_precision():
            losses = learner(*batch)
        optimizer.step(losses.sum(), rate_share(step, steps))
        recent.append(losses.detach())
        for mean, latest in zip(average.parameters(), learner.network.parameters(), strict=True):
            mean.lerp_(latest.detach(), 0.01)
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == steps:
            with atomic_write(checkpoint) as file:
                torch.save(
                    {"step": step + 1} | {name: part.state_dict() for name, part in parts.items()}, file
                )
            save(average)
            print(step + 1, torch.stack(recent).mean(0).numpy().round(3), flush=True)
            recent.clear()
    save(average)
