"""Learn the accurate front end's projection from clean and distorted encoder states."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from recipes.corpora import SPEECH
from recipes.networks.clips import NO_ROW, Speech
from recipes.networks.copies import stored_copies
from recipes.networks.export import export_layers
from recipes.networks.labels import UNKNOWN, Classes
from recipes.networks.loop import fit
from recipes.networks.metric import Metric
from recipes.networks.network import DIMENSION, WIDTH, Block, standardize
from recipes.networks.padding import encoder_arrays
from recipes.networks.store import Store, recipe_parser, write_front_end
from recipes.networks.teacher import STEPS_A_DEVIATION
from recognizer.frontend.residual import TAPS
from recognizer.frontend.whisper.front_end import WhisperFrontEnd
from recognizer.support.archive import nest

REACHES = (2,) * 6  # frames that each block looks ahead
BATCH_FRAMES = 6144
CLEAN_SHARE = 0.12
DETAIL, DETAIL_WEIGHT = 64, 2.0  # content directions that a frame should still tell, for enrolled words
_CLEAN_FRAMES = 200


class Batches(Dataset):
    """States of clips end to end with gaps between them, which rows are real, their labels and content."""

    def __init__(self, work: Path, speech: Speech) -> None:
        self._labels, self._content = speech.labels, np.load(work / "content.npy", mmap_mode="r")
        self._distorted, self._clean = [], []
        for states, rows in stored_copies(work):
            self._distorted += zip(states.values(), rows.values(), strict=True)
        for name in SPEECH:
            pairs = zip(Store(work / f"{name}.states.bin").values(), speech.corpora[name], strict=True)
            self._clean += [(states, each.first_row) for states, each in pairs if each.words]

    def _clip(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        if random.random() > CLEAN_SHARE:
            return self._distorted[random.integers(len(self._distorted))]
        states, first_row = self._clean[random.integers(len(self._clean))]
        start = random.integers(max(1, len(states) - _CLEAN_FRAMES))
        states = states[start : start + _CLEAN_FRAMES]
        return states, first_row + start + np.arange(len(states))

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        random = np.random.default_rng([1, step])
        states = np.zeros((BATCH_FRAMES, self._clean[0][0].shape[1]), np.int8)
        rows, real, at = np.full(BATCH_FRAMES, NO_ROW), np.zeros(BATCH_FRAMES, bool), 0
        while at < BATCH_FRAMES:
            clip, clip_rows = (part[: BATCH_FRAMES - at] for part in self._clip(random))
            span = slice(at, at + len(clip))
            states[span], rows[span], real[span] = clip, clip_rows, True
            at = span.stop + TAPS // 2
        speech = rows != NO_ROW
        labels = np.where(real, self._labels[rows], UNKNOWN)
        return states, real[:, None].astype("f"), labels, speech, self._content[rows[speech], :DETAIL]


class Projection(nn.Module):
    def __init__(self, inputs: int, reaches: Sequence[int] = REACHES) -> None:
        super().__init__()
        self.embed, self.head = nn.Linear(inputs, WIDTH), nn.Linear(WIDTH, DIMENSION)
        self.blocks = nn.ModuleList(map(Block, reaches))

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        """`states` are standardized."""
        rows = standardize(self.embed(states))
        for block in self.blocks:
            rows = block(rows, real)
        return functional.normalize(self.head(standardize(rows)).float())

    def export(self, work: Path) -> WhisperFrontEnd:
        arrays = export_layers(self.state_dict(), [block.ahead for block in self.blocks])
        return WhisperFrontEnd(encoder_arrays(work) | nest("network", arrays))


class Learner(nn.Module):
    def __init__(self, network: Projection, metric: Metric) -> None:
        super().__init__()
        self.network, self.metric, self.detail = network, metric, nn.Linear(DIMENSION, DETAIL)

    def forward(
        self, states: Tensor, real: Tensor, labels: Tensor, speech: Tensor, content: Tensor
    ) -> Tensor:
        frames = self.network(states / STEPS_A_DEVIATION, real)
        detail = functional.mse_loss(self.detail(frames[speech] * DIMENSION**0.5), content.float())
        return torch.stack([self.metric(frames, labels), DETAIL_WEIGHT * detail])


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--steps", type=int, default=7000)
    options = parser.parse_args()
    work = options.work
    torch.manual_seed(0)
    classes = Classes(work)
    speech = Speech(work, classes)
    batches = Batches(work, speech)
    learner = Learner(Projection(batches[0][0].shape[1]), Metric(classes, speech.labels))

    def save(network: Projection) -> None:
        write_front_end(work / "whisper.npz", network.export(work))

    fit(learner, batches, options.steps, 0.012, work / "projection.pt", save)


if __name__ == "__main__":
    main()
