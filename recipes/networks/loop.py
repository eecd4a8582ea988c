"""The training loop of both networks. A run that was stopped resumes from its checkpoint."""

import copy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from torch.utils.data import Dataset

from recipes.networks.device import DEVICE, mixed_precision, on_device
from recipes.networks.muon import Optimizer, rate_share
from recognizer.support.files import atomic_write

SAVE_SECONDS = 30


def fit(
    learner: Any, batches: Dataset, steps: int, rate: float, checkpoint: Path, save: Callable[[Any], None]
) -> Any:
    """`learner` gives weighted losses for ``batches[step]``.

    Returns a running mean of its `network`, which `save` also gets with each checkpoint.
    """
    torch.set_flush_denormal(True)
    learner.to(DEVICE)
    hidden = [layer.weight for layer in learner.network.modules() if isinstance(layer, nn.Linear)]
    optimizer = Optimizer(learner, hidden, rate, rate / 4)
    average = copy.deepcopy(learner.network).requires_grad_(False).eval()
    parts, first = {"learner": learner, "optimizer": optimizer, "average": average}, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        first = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    means, latest = list(average.parameters()), list(learner.network.parameters())
    recent, saved_at = [], time.monotonic()
    for step, batch in enumerate(on_device(batches, range(first, steps)), first):
        with mixed_precision():
            losses = learner(*batch)
        optimizer.step(losses.sum(), rate_share(step, steps))
        recent.append(losses.detach())
        get_ema_multi_avg_fn(0.99)(means, latest, step)
        if time.monotonic() > saved_at + SAVE_SECONDS or step + 1 == steps:
            with atomic_write(checkpoint) as file:
                torch.save(
                    {"step": step + 1} | {name: part.state_dict() for name, part in parts.items()}, file
                )
            print(step + 1, torch.stack(recent).mean(0).cpu().numpy().round(3), flush=True)
            save(copy.deepcopy(average).cpu())
            recent, saved_at = [], time.monotonic()
    return average
