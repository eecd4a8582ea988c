"""The loss that makes distance between unit-length frames behave like a log-likelihood ratio."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.networks.device import DEVICE, ON_GPU
from recipes.networks.labels import SILENCE, UNKNOWN, Classes
from recipes.networks.network import DIMENSION

_SHARPNESS = 14.0
_BLOCK = 1 << 16 if ON_GPU else 256  # frames whose logits fit in a CPU's cache
_FIRST_SIZES = (0.15, 0.03, 0.05, 0.02)  # of a prototype's parts, from coarse to fine


class Metric(nn.Module):
    """A softmax over cosines with one prototype a class, built from parts that related classes share.

    English classes never compete with those of other languages. A network that had to tell an English "s"
    from a German one would learn to tell the languages apart, and a word would change with its company.
    """

    def __init__(self, classes: Classes, labels: np.ndarray) -> None:
        super().__init__()
        self._groups = [torch.tensor(group, device=DEVICE) for group in classes.groups]
        self._first_ipa = classes.first_ipa
        self.parts = nn.ParameterList(
            size * torch.randn(group.max() + 1, DIMENSION)
            for group, size in zip(classes.groups, _FIRST_SIZES, strict=True)
        )
        counts = torch.tensor(
            np.bincount(labels[labels != UNKNOWN], minlength=len(classes)) + 20.0, device=DEVICE
        )
        self._rivals = (
            torch.arange(self._first_ipa, device=DEVICE),
            torch.tensor([SILENCE, *range(self._first_ipa, len(classes))], device=DEVICE),
        )
        # With the prior in the softmax, the cosines need not learn it.
        self._log_priors = [(counts[own] / counts[own[1:]].sum()).log().float() for own in self._rivals]
        self._log_priors[1][0] = self._log_priors[0][0]

    def prototypes(self) -> Tensor:
        parts = (
            functional.embedding(group, part) for part, group in zip(self.parts, self._groups, strict=True)
        )
        return functional.normalize(sum(parts))

    def _softmaxes(self, labels: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
        """For English and for the rest: its frames, their labels within it, and its weights and biases."""
        weights, is_ipa = _SHARPNESS * self.prototypes(), labels >= self._first_ipa
        within = torch.where(is_ipa, labels - self._first_ipa + 1, labels)
        for own, rivals, log_prior in zip((~is_ipa, is_ipa), self._rivals, self._log_priors, strict=True):
            rows = own.nonzero()[:, 0]
            yield rows, within[rows], weights.index_select(0, rivals), log_prior

    def forward(self, frames: Tensor, labels: Tensor) -> Tensor:
        known = (labels != UNKNOWN).nonzero()[:, 0]
        frames, labels = frames.index_select(0, known), labels[known]
        spread = 1 - (frames * functional.embedding(labels, self.prototypes())).sum(1).mean()
        losses = (
            functional.cross_entropy(
                functional.linear(frames.index_select(0, own), *layer), within, reduction="sum"
            )
            for own, within, *layer in self._softmaxes(labels)
        )
        return sum(losses) / len(labels) + spread

    def distillation(self, frames: Tensor, targets: Tensor, labels: Tensor) -> Tensor:
        """Has the gradient of the cross-entropy with the classes' chances under `targets`, half replaced by
        the label where that is known. It is several times cheaper, since it keeps no table of logits."""
        total = frames.new_zeros(())
        for own, within, weights, log_prior in self._softmaxes(labels):
            with torch.no_grad():
                wanted, expected = (
                    torch.cat(
                        [functional.linear(rows, weights, log_prior).softmax(1) @ weights for rows in blocks]
                    )
                    for blocks in (targets[own].split(_BLOCK), frames[own].split(_BLOCK))
                )
                wanted = torch.where((within != UNKNOWN)[:, None], (wanted + weights[within]) / 2, wanted)
            total = total + (frames.index_select(0, own) * (expected - wanted)).sum()
        return total / len(labels)
