"""Learn the accurate front end's projection from encoder states. Its frames teach the compact network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from recipes.networks.clips import NO_ROW, Speech
from recipes.networks.device import DEVICE
from recipes.networks.encoder import Encoder
from recipes.networks.export import export_layers
from recipes.networks.labels import UNKNOWN, Classes
from recipes.networks.loop import fit
from recipes.networks.metric import Metric
from recipes.networks.network import DIMENSION, WIDTH, Block, standardize
from recipes.networks.padding import encoder_arrays
from recipes.networks.states import Distorted, clean_states
from recipes.networks.store import recipe_parser, write_front_end
from recognizer.frontend.whisper.front_end import WhisperFrontEnd
from recognizer.support.archive import nest

SEED = 2
REACHES = (2,) * 8  # frames that each block looks ahead
DROPOUT = 0.1
DETAIL, DETAIL_WEIGHT = 64, 2.0  # content directions that a frame should still tell, for enrolled words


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
    def __init__(self, encoder: Encoder, metric: Metric, labels: np.ndarray, content: np.ndarray) -> None:
        super().__init__()
        self.network, self.metric = Projection(encoder.width), metric
        self.detail, self._encoder = nn.Linear(DIMENSION, DETAIL), encoder
        self._labels, self._content = (torch.tensor(each, device=DEVICE) for each in (labels, content))

    def forward(self, *batch: Tensor) -> Tensor:
        *packed, real, rows = batch
        frames = self.network(functional.dropout(self._encoder(*packed), DROPOUT), real[:, None])
        errors = (self.detail(frames * DIMENSION**0.5).float() - self._content[rows]).square().mean(1)
        detail = (errors * (rows != NO_ROW)).sum() / (rows != NO_ROW).sum()
        labels = torch.where(real, self._labels[rows], UNKNOWN)
        return torch.stack([self.metric(frames, labels), DETAIL_WEIGHT * detail])


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--steps", type=int, default=6500)
    options = parser.parse_args()
    work = options.work
    torch.manual_seed(SEED)
    classes, encoder = Classes(work), Encoder(encoder_arrays(work))
    speech, content = Speech(work, classes), np.load(work / "content.npy")[:, :DETAIL]
    learner = Learner(encoder, Metric(classes, speech.labels), speech.labels, content)

    def save(network: Projection) -> None:
        write_front_end(work / "whisper.npz", network.export(work))

    network = fit(learner, Distorted(work, speech, SEED), options.steps, 0.012, work / "projection.pt", save)
    frames = [
        network(states, real[:, None])[kept].half()
        for states, real, kept in clean_states(work, speech, encoder)
    ]
    np.save(work / "targets.npy", torch.cat(frames).cpu().numpy())


if __name__ == "__main__":
    main()
