"""The loss that makes distance between unit-length frames behave like a log-likelihood ratio."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.networks.labels import UNKNOWN, Classes
from recipes.networks.network import DIMENSION


class Metric(nn.Module):
    """A softmax over cosines with one prototype a class, built from parts shared by phone and by third."""

    def __init__(
        self, classes: Classes, labels: np.ndarray, sharpness: float = 14.0, pull: float = 1.0
    ) -> None:
        super().__init__()
        self._sharpness, self._pull = sharpness, pull
        self._phones, self._thirds = torch.from_numpy(classes.phones), torch.from_numpy(classes.phone_thirds)
        self.phone_parts = nn.Parameter(0.15 * torch.randn(classes.phones.max() + 1, DIMENSION))
        self.third_parts = nn.Parameter(0.05 * torch.randn(classes.phone_thirds.max() + 1, DIMENSION))
        self.class_parts = nn.Parameter(0.02 * torch.randn(len(classes), DIMENSION))
        counts = np.bincount(labels[labels != UNKNOWN], minlength=len(classes)) + 20.0
        # With the prior in the softmax, the cosines need not learn it.
        self._log_prior = torch.from_numpy(np.log(counts / counts.sum())).float()

    def prototypes(self) -> Tensor:
        parts = self.phone_parts[self._phones] + self.third_parts[self._thirds] + self.class_parts
        return functional.normalize(parts)

    def logits(self, frames: Tensor) -> Tensor:
        return torch.addmm(self._log_prior, frames, self._sharpness * self.prototypes().T)

    def forward(self, frames: Tensor, labels: Tensor) -> Tensor:
        known = labels != UNKNOWN
        frames, labels = frames[known], labels[known]
        spread = 1 - (frames * functional.embedding(labels, self.prototypes())).sum(1).mean()
        return functional.cross_entropy(self.logits(frames), labels) + self._pull * spread

    def distillation(self, frames: Tensor, targets: Tensor, labels: Tensor) -> Tensor:
        """Cross-entropy with the classes' chances under `targets`, half replaced by the label where known."""
        with torch.no_grad():
            chances = self.logits(targets).softmax(1, torch.float32)
            known = torch.nonzero(labels != UNKNOWN)[:, 0]
            chances *= torch.where(labels != UNKNOWN, 0.5, 1.0)[:, None]
            chances[known, labels[known]] += 0.5
        return functional.cross_entropy(self.logits(frames), chances)
