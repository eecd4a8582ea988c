"""Learn the accurate front end's projection from clean and distorted encoder states."""

from pathlib import Path

import numpy as np
import torch
from scipy.linalg import eigh
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.common import ROOT
from recipes.networks.clips import NO_ROW, Speech
from recipes.networks.content import map_blocks
from recipes.networks.copies import COPIES
from recipes.networks.labels import TRAINING, UNKNOWN, Classes
from recipes.networks.metric import Metric
from recipes.networks.muon import Optimizer, rate_share
from recipes.networks.network import DIMENSION
from recipes.networks.padding import encoder_arrays
from recipes.networks.store import all_rows, recipe_parser
from recognizer.archive import nest
from recognizer.frontend.loading import write_front_end
from recognizer.frontend.whisper import WhisperFrontEnd

HIDDEN = 512
BATCH = 2048
DETAIL = 64  # content directions that a frame should still tell


class Examples:
    def __init__(self, work: Path) -> None:
        self.classes = Classes(work)
        self.labels = Speech(work, self.classes).labels
        self.clean = all_rows(work, TRAINING, "states")
        self.content = np.load(work / "content.npy")
        self._distorted = all_rows(work, COPIES, "states")
        self._rows = all_rows(work, COPIES, "rows")
        self._labelled = np.flatnonzero(self.labels[:-1] != UNKNOWN)

    def draw(self, random: np.random.Generator, count: int) -> tuple[Tensor, np.ndarray]:
        """States, half of them distorted, and the clean frames that they stand for."""
        clean, distorted = (
            random.choice(self._labelled, count // 2),
            random.choice(len(self._rows), count // 2),
        )
        states = torch.from_numpy(np.concatenate([self.clean[clean], self._distorted[distorted]]))
        return states.float(), np.concatenate([clean, self._rows[distorted]])


class Projection(nn.Module):
    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        self._mean, self._deviation = sample.mean(0), sample.std(0)
        self.linear = nn.Linear(len(self._mean), DIMENSION)
        self.expand, self.contract = (
            nn.Linear(len(self._mean), HIDDEN),
            nn.Linear(HIDDEN, DIMENSION, bias=False),
        )

    def forward(self, states: Tensor) -> Tensor:
        states = (states - self._mean) / self._deviation
        return functional.normalize(self.linear(states) + self.contract(self.expand(states).relu_()))

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        origin = -self._mean / self._deviation
        tensors = {
            "linear": (self.linear.weight / self._deviation).T,
            "bias": self.linear(origin),
            "expand": (self.expand.weight / self._deviation).T,
            "expand_bias": self.expand(origin),
            "contract": self.contract.weight.T,
        }
        return {name: tensor.contiguous().numpy() for name, tensor in tensors.items()}


def discriminant_arrays(examples: Examples) -> dict[str, np.ndarray]:
    """The baseline: linear discriminant analysis of the same classes, with no hidden layer."""
    drawn, rows = examples.draw(np.random.default_rng(0), 200_000)
    labels = examples.labels[rows]
    states, labels = drawn.numpy()[labels != UNKNOWN], labels[labels != UNKNOWN]
    mean = states.mean(axis=0)
    states -= mean
    sums = np.zeros((len(examples.classes), len(mean)))
    np.add.at(sums, labels, states)
    between = sums.T @ (sums / np.maximum(np.bincount(labels, minlength=len(sums)), 1)[:, None]) / len(states)
    within = states.T @ states / len(states) - between + 1e-4 * np.eye(len(mean))
    linear = eigh(between, within)[1][:, -DIMENSION:].astype(np.float32)
    hidden = {"expand": (len(mean), 0), "expand_bias": (0,), "contract": (0, DIMENSION)}
    return {"linear": linear, "bias": -mean @ linear} | {
        k: np.zeros(shape, "f") for k, shape in hidden.items()
    }


def learn(
    examples: Examples, steps: int, detail_weight: float = 2.0, **shape: float
) -> tuple[Projection, Metric]:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    projection = Projection(examples.draw(random, 20_000)[0])
    metric, detail = Metric(examples.classes, examples.labels, **shape), nn.Linear(DIMENSION, DETAIL)
    matrices = [projection.linear.weight, projection.expand.weight, projection.contract.weight]
    optimizer = Optimizer(nn.ModuleList([projection, metric, detail]), matrices, 0.015, 0.006)
    for step in range(steps):
        states, rows = examples.draw(random, BATCH)
        frames, speech = projection(states), rows != NO_ROW
        content = torch.from_numpy(examples.content[rows[speech], :DETAIL]).float()
        loss = metric(frames, torch.from_numpy(examples.labels[rows]))
        loss = loss + detail_weight * functional.mse_loss(detail(frames[speech] * DIMENSION**0.5), content)
        optimizer.step(loss, rate_share(step, steps))
    return projection, metric


def front_end_with(work: Path, projection: dict[str, np.ndarray]) -> WhisperFrontEnd:
    return WhisperFrontEnd(encoder_arrays(work) | nest("projection", projection))


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--steps", type=int, default=700)
    parser.add_argument("--lda", action="store_true", help="write the baseline, and nothing for the student")
    parser.add_argument("--output", type=Path, default=ROOT / "data" / "front_ends" / "whisper.npz")
    options = parser.parse_args()
    examples = Examples(options.work)
    if options.lda:
        write_front_end(options.output, front_end_with(options.work, discriminant_arrays(examples)))
        return
    projection, metric = learn(examples, options.steps)
    front_end = front_end_with(options.work, projection.arrays())
    write_front_end(options.output, front_end)
    np.save(options.work / "targets.npy", map_blocks(front_end.project, examples.clean))
    torch.save(metric.state_dict(), options.work / "metric.pt")


if __name__ == "__main__":
    main()
