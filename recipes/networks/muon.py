"""Optimization: Muon (Keller Jordan and others, 2024) for hidden matrices, and Adam for the rest.

`torch.optim.Muon` always orthogonalizes in bfloat16, which many CPUs only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.93
_WEIGHT_DECAY = 0.05
_WARM_UP = 40


def mixed_precision() -> torch.autocast:
    """Products in bfloat16 where the CPU has it, which makes a step about three times faster."""
    return torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16", False))


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Push all singular values towards one, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    gram = matrix @ matrix.T
    bound = gram.norm() + 1e-20
    matrix, gram = matrix / bound.sqrt(), gram / bound
    for iteration in range(4):
        if iteration:
            gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix


def rate_share(step: int, steps: int) -> float:
    """Warm up, hold, and fall to zero over the last 60% of the steps."""
    return min((step + 1) / _WARM_UP, 1.0, (steps - step) / (0.6 * steps))


class Optimizer:
    def __init__(self, model: nn.Module, hidden: Iterable[Tensor], rate: float, adam_rate: float) -> None:
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in hidden}
        others = [weights for weights in model.parameters() if weights not in self._momenta]
        self._adam = torch.optim.Adam(others, adam_rate, betas=(0.9, 0.98), fused=True)
        self._model, self._rate, self._adam_rate = model, rate, adam_rate

    def step(self, loss: Tensor, share: float) -> None:
        self._model.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._model.parameters(), 2.0, error_if_nonfinite=True)
        self._adam.param_groups[0]["lr"] = self._adam_rate * share
        self._adam.step()
        with torch.no_grad(), mixed_precision():
            for matrix, momentum in self._momenta.items():
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                direction = _orthogonalize(matrix.grad.lerp(momentum, _MOMENTUM))
                size = self._rate * share * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5
                matrix.mul_(1 - self._rate * share * _WEIGHT_DECAY).sub_(direction, alpha=size)

    def state_dict(self) -> dict:
        return {"adam": self._adam.state_dict(), "momenta": list(self._momenta.values())}

    def load_state_dict(self, state: dict) -> None:
        self._adam.load_state_dict(state["adam"])
        self._momenta = dict(zip(self._momenta, state["momenta"], strict=True))
