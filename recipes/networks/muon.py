"""Optimization: Muon (Keller Jordan and others, 2024) for hidden matrices, and Adam for the rest.

`torch.optim.Muon` always orthogonalizes in bfloat16, which many CPUs only emulate.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from recipes.networks.device import mixed_precision

_MOMENTUM = 0.93
_WEIGHT_DECAY = 0.05
_WARM_UP = 40


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Push all singular values of each towards one, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT).mT
    gram = matrices @ matrices.mT
    bound = gram.float().norm(dim=(1, 2), keepdim=True) + 1e-20
    matrices, gram = matrices / bound.sqrt(), gram / bound
    for iteration in range(4):
        if iteration:
            gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


def rate_share(step: int, steps: int) -> float:
    """Warm up, hold, and fall to zero over the last 60% of the steps."""
    return min((step + 1) / _WARM_UP, 1.0, (steps - step) / (0.6 * steps))


class Optimizer:
    def __init__(self, model: nn.Module, hidden: Sequence[Tensor], rate: float, adam_rate: float) -> None:
        shapes = dict.fromkeys(matrix.shape for matrix in hidden)
        self._groups = [[matrix for matrix in hidden if matrix.shape == shape] for shape in shapes]
        self._momenta = [group[0].new_zeros(len(group), *group[0].shape) for group in self._groups]
        self._all = list(model.parameters())
        others = [weights for weights in self._all if weights not in set(hidden)]
        self._adam = torch.optim.Adam(others, adam_rate, betas=(0.9, 0.98), fused=True)
        self._model, self._rate, self._adam_rate = model, rate, adam_rate

    def step(self, loss: Tensor, share: float) -> None:
        self._model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._all, 2.0, error_if_nonfinite=True)
        self._adam.param_groups[0]["lr"] = self._adam_rate * share
        self._adam.step()
        with torch.no_grad(), mixed_precision():
            for group, momenta in zip(self._groups, self._momenta, strict=True):
                gradients = torch.stack([matrix.grad for matrix in group])
                momenta.lerp_(gradients, 1 - _MOMENTUM)
                directions = _orthogonalize(gradients.lerp(momenta, _MOMENTUM))
                size = self._rate * share * max(1, momenta.shape[1] / momenta.shape[2]) ** 0.5
                for matrix, direction in zip(group, directions, strict=True):
                    matrix.mul_(1 - self._rate * share * _WEIGHT_DECAY).sub_(direction, alpha=size)

    def state_dict(self) -> dict:
        return {"adam": self._adam.state_dict(), "momenta": self._momenta}

    def load_state_dict(self, state: dict) -> None:
        self._adam.load_state_dict(state["adam"])
        self._momenta = state["momenta"]
