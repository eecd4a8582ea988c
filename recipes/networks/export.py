"""A network's weights, between PyTorch's names and shapes and the arrays that the front ends run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from recognizer.frontend.dense import pack_dense

_IN_BLOCKS = ("taps", "expand.weight", "expand.bias", "contract.weight", "contract.bias")


def export_layers(state: Mapping[str, Any], ahead: Sequence[int]) -> dict[str, np.ndarray]:
    """The residual blocks, stacked, and the dense layers beside them, in 8 bits."""
    weights = {name: np.asarray(tensor) for name, tensor in state.items() if not name.startswith("blocks.")}
    for name in _IN_BLOCKS:
        weights[name] = np.stack([state[f"blocks.{index}.{name}"] for index in range(len(ahead))])
    taps = np.ascontiguousarray(weights.pop("taps")[:, :, 0, 0].swapaxes(1, 2))
    arrays = {"taps": taps, "ahead": np.array(ahead, np.int64)}
    for name in dict.fromkeys(name.partition(".")[0] for name in weights):
        arrays |= pack_dense(name, weights[f"{name}.weight"], weights[f"{name}.bias"])
    return arrays


def import_layers(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The reverse, but for the rounding."""
    weights = {"taps": arrays["taps"].swapaxes(1, 2)[:, :, None, None]}
    for name in (name.removesuffix("/panels") for name in arrays if name.endswith("/panels")):
        panels, (scale, bias) = arrays[f"{name}/panels"], np.moveaxis(arrays[f"{name}/affine"], -2, 0)
        weights[f"{name}.weight"] = panels.swapaxes(-1, -2).reshape(*scale.shape, -1) * scale[..., None]
        weights[f"{name}.bias"] = bias
    for name in _IN_BLOCKS:
        weights |= {f"blocks.{index}.{name}": layer for index, layer in enumerate(weights.pop(name))}
    return weights
