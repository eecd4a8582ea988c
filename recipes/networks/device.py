"""Where the networks train: on a GPU if there is one, while the CPU's cores distort the audio."""

import os
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_GPU else "cpu")
_WORKERS = max(1, (os.cpu_count() or 1) - 1 if ON_GPU else (os.cpu_count() or 1) // 8)
# Batches differ in shape, and cuDNN would plan anew for each.
torch.backends.cudnn.enabled = False
torch.backends.cuda.enable_cudnn_sdp(False)


def mixed_precision() -> torch.autocast:
    """Products in bfloat16 where the hardware has it, which makes a step about three times faster."""
    enabled = ON_GPU or torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled)


def on_device(batches: Dataset, numbers: range) -> Iterator[list[Tensor]]:
    for batch in DataLoader(batches, None, sampler=numbers, num_workers=_WORKERS, pin_memory=ON_GPU):
        yield [part.to(DEVICE, non_blocking=True) for part in batch]
