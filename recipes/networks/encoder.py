"""Whisper's encoder in PyTorch, for many clips at once. The package's own runs one clip on one core."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recipes.networks.device import DEVICE
from recipes.networks.network import standardize
from recognizer.frontend.whisper.encoder import Padding, log_mel
from recognizer.frontend.whisper.front_end import SILENCE_AFTER, SILENCE_BEFORE
from recognizer.frontend.whisper.weights import HEAD_WIDTH, read_weights, weights_path, whisper_named_in
from recognizer.support.archive import section

GAP = SILENCE_BEFORE + SILENCE_AFTER + 1
"""Rows that each clip takes beyond its own: the silence around it, and one that parts it from the next."""


def pack_powers(powers: Sequence[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Clips end to end, for `Encoder`; and last, which of its rows are the clips' own.

    Each has two frames of mel power for a row, with the silence on both sides.
    """
    mel = np.vstack([np.pad(log_mel(power), ((0, 2), (0, 0))) for power in powers], dtype=np.float16)
    lengths = np.array([len(power) // 2 for power in powers])
    clips = np.repeat(np.arange(len(powers)), lengths + 1)
    places = np.concatenate([np.arange(length + 1) for length in lengths])
    table = np.full((len(powers), lengths.max() + 1), -1)
    table[clips, places] = np.where(places < lengths[clips], np.arange(len(clips)), -1)
    return mel, clips, places, table, (places >= SILENCE_BEFORE) & (places < lengths[clips] - SILENCE_AFTER)


class Encoder:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        weights = read_weights(weights_path(whisper_named_in(arrays)), "encoder")
        self._weights = {name: torch.tensor(array, device=DEVICE) for name, array in weights.items()}
        self._padding = [torch.tensor(part, device=DEVICE) for part in Padding(**section(arrays, "padding"))]
        self._centre, self._gain = (
            torch.tensor(arrays[f"network/{name}"], device=DEVICE) for name in ("centre", "gain")
        )
        self._layers, self.width = list(arrays["layers"]), len(self._gain)

    def _linear(self, name: str, rows: Tensor) -> Tensor:
        weight = self._weights[f"{name}.weight"].flatten(1)
        return functional.linear(rows, weight, self._weights.get(f"{name}.bias"))

    def _convolved(self, name: str, rows: Tensor, stride: int) -> Tensor:
        patches = functional.pad(rows, (0, 0, 1, 1)).unfold(0, 3, stride).flatten(1)
        return functional.gelu(self._linear(name, patches))

    def _normalized(self, name: str, rows: Tensor) -> Tensor:
        return torch.addcmul(
            self._weights[f"{name}.bias"], standardize(rows), self._weights[f"{name}.weight"]
        )

    def _attention(self, layer: int, rows: Tensor, table: Tensor) -> Tensor:
        """By clip and place. Each clip attends to itself and to the padding."""
        queries, *own = (
            self._linear(f"layers.{layer}.self_attn.{kind}_proj", rows)[table]
            .unflatten(2, (-1, HEAD_WIDTH))
            .transpose(1, 2)
            for kind in "qkv"
        )
        *more, log_counts = (part[layer].expand(len(table), *part.shape[1:]) for part in self._padding)
        keys, values = (torch.cat([a, b.to(a)], 2) for a, b in zip(own, more, strict=True))
        hidden = torch.where(table < 0, -torch.inf, 0.0)[:, None].expand(-1, keys.shape[1], -1)
        bias = torch.cat([hidden, log_counts], 2)[:, :, None].to(queries)
        return functional.scaled_dot_product_attention(queries, keys, values, bias).transpose(1, 2)

    @torch.no_grad()
    def __call__(self, mel: Tensor, clips: Tensor, places: Tensor, table: Tensor) -> Tensor:
        """The layers that the projection reads, side by side, with each number standardized."""
        in_clip = (table[clips, places] >= 0).repeat_interleave(2)[:, None]
        with torch.autocast(DEVICE.type, torch.float16, DEVICE.type == "cuda"):
            rows = self._convolved("conv2", self._convolved("conv1", mel.float(), 1) * in_clip, 2)
            rows, states = rows + self._weights["embed_positions.weight"][places], []
            for layer in range(self._layers[-1]):
                name = f"layers.{layer}"
                mixed = self._attention(layer, self._normalized(f"{name}.self_attn_layer_norm", rows), table)
                rows = rows + self._linear(f"{name}.self_attn.out_proj", mixed[clips, places].flatten(1))
                hidden = self._linear(f"{name}.fc1", self._normalized(f"{name}.final_layer_norm", rows))
                rows = rows + self._linear(f"{name}.fc2", functional.gelu(hidden))
                states += [standardize(rows)] if layer + 1 in self._layers else []
        return (torch.cat(states, 1) - self._centre) * self._gain
