"""The compact network in PyTorch, and its export to the arrays that `CompactFrontEnd` runs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.networks.export import export_layers
from recognizer.frontend.compact import (
    BAND_STRIDE,
    FRAMES_PER_STEP,
    JOINED_PATCHES,
    MARGIN,
    PATCH_BANDS,
    PATCH_FRAMES,
    STEP_FRAMES,
    CompactFrontEnd,
)
from recognizer.frontend.mel import mel_filter_bank
from recognizer.frontend.residual import TAPS

BANDS, LOWEST_HERTZ, HIGHEST_HERTZ = 48, 50.0, 7600.0
WIDTH, HIDDEN, PATCH_WIDTH, JOINED_WIDTH = 256, 512, 64, 48
AHEAD = (1, 1, 1, 1, 1, 0, 1, 0)  # steps of 40 ms that each block looks ahead
DIMENSION = 64
_GAP = TAPS - 1


def filter_bank() -> np.ndarray:
    return mel_filter_bank(BANDS, 512, LOWEST_HERTZ, HIGHEST_HERTZ)


def pack_clips(features: Sequence[np.ndarray]) -> tuple[Tensor, Tensor, Tensor]:
    """Clips in one sequence with gaps between them: features, which steps are real, and which frames."""
    counts = [len(clip) * FRAMES_PER_STEP // STEP_FRAMES for clip in features]
    lengths = [-(-count // FRAMES_PER_STEP) for count in counts]
    starts = np.cumsum([0, *(length + _GAP for length in lengths)])
    total = -(-starts[-1] // 32) * 32  # few distinct shapes, so that PyTorch reuses its convolution plans
    packed = np.zeros((total * STEP_FRAMES + 2 * MARGIN, 2 * BANDS), np.float32)
    steps, frames = np.zeros((total, 1), np.float32), []
    for clip, start, length, count in zip(features, starts, lengths, counts, strict=False):
        packed[MARGIN + start * STEP_FRAMES :][: len(clip)] = clip
        steps[start : start + length] = 1
        frames.append(start * FRAMES_PER_STEP + np.arange(count))
    return torch.from_numpy(packed), torch.from_numpy(steps), torch.from_numpy(np.concatenate(frames))


def standardize(rows: Tensor) -> Tensor:
    return functional.layer_norm(rows, rows.shape[-1:])


class Block(nn.Module):
    def __init__(self, ahead: int) -> None:
        super().__init__()
        self.ahead = ahead
        taps = 0.3 * torch.randn(WIDTH, 1, 1, TAPS)
        taps[..., TAPS - 1 - ahead] += 0.5
        self.taps = nn.Parameter(taps)
        self.expand, self.contract = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, WIDTH)

    def forward(self, rows: Tensor, real: Tensor) -> Tensor:
        padded = functional.pad(rows * real, (0, 0, TAPS - 1 - self.ahead, self.ahead))
        # With time as the height of the image, the gradient is many times faster than with it as the width.
        mixed = functional.conv2d(padded[None, :, None].permute(0, 3, 1, 2), self.taps.mT, groups=WIDTH)
        mixed = mixed.permute(0, 2, 3, 1).reshape(-1, WIDTH)
        return rows + self.contract(self.expand(standardize(mixed)).relu_())


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        patches = (BANDS - PATCH_BANDS) // BAND_STRIDE + 1
        places = (patches - JOINED_PATCHES) // BAND_STRIDE + 1
        self.patch = nn.Linear(2 * PATCH_BANDS * PATCH_FRAMES, PATCH_WIDTH)
        self.join = nn.Linear(JOINED_PATCHES * PATCH_WIDTH, JOINED_WIDTH)
        self.embed = nn.Linear(places * JOINED_WIDTH, WIDTH)
        self.blocks = nn.ModuleList(map(Block, AHEAD))
        self.head = nn.Linear(WIDTH, FRAMES_PER_STEP * DIMENSION)

    def forward(self, features: Tensor, real: Tensor) -> Tensor:
        """The last hidden rows, one for each step; `head` makes two frames of each."""
        by_band = features.unfold(0, PATCH_FRAMES, STEP_FRAMES).flatten(1)
        band = 2 * PATCH_FRAMES
        patches = self.patch(by_band.unfold(1, PATCH_BANDS * band, BAND_STRIDE * band).flatten(0, 1)).relu_()
        image = patches.view(1, len(by_band), -1, PATCH_WIDTH).permute(0, 3, 1, 2)
        weight = self.join.weight.view(JOINED_WIDTH, 1, JOINED_PATCHES, PATCH_WIDTH).permute(0, 3, 1, 2)
        joined = functional.conv2d(image, weight, self.join.bias, stride=(1, BAND_STRIDE)).relu_()
        rows = standardize(self.embed(joined.permute(0, 2, 3, 1).reshape(len(by_band), -1)))
        for block in self.blocks:
            rows = block(rows, real)
        return standardize(rows)

    def export(self) -> CompactFrontEnd:
        return CompactFrontEnd({"filter_bank": filter_bank(), **export_layers(self.state_dict(), AHEAD)})
