"""Train the compact network on distorted clips.

It learns the accurate front end's frames for the clean audio, the classes that they and the labels stand for,
and the encoder's content directions.
"""

from collections import deque
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from recipes.networks.clips import NO_ROW, Clip, Clips, Speech
from recipes.networks.content import DIRECTIONS
from recipes.networks.device import DEVICE, mixed_precision
from recipes.networks.export import import_layers
from recipes.networks.labels import SILENCE, Classes
from recipes.networks.loop import fit
from recipes.networks.metric import Metric
from recipes.networks.muon import rate_share
from recipes.networks.network import BANDS, DIMENSION, WIDTH, Network, filter_bank, pack_clips
from recipes.networks.noises import Random
from recipes.networks.spectra import Spectra
from recipes.networks.store import recipe_parser, write_front_end
from recognizer import load_model
from recognizer.frontend.compact import FRAMES_PER_STEP
from recognizer.frontend.level import Leveller

SEED = 3
BATCH_FRAMES = 20000
CONTENT_WEIGHT, DISTANCE_WEIGHT = 2.0, 5.0
_METRIC_STEPS = 500
# Distorting a clip costs more than learning from it, so most are heard again, in another voice.
_NEW_SHARE, _REMEMBERED = 0.4, 2000


def teacher_metric(classes: Classes, labels: np.ndarray, frames: Tensor) -> Metric:
    """The classes' prototypes among the teacher's frames."""
    metric, wanted = Metric(classes, labels).to(DEVICE), torch.tensor(labels, device=DEVICE)
    optimizer = torch.optim.Adam(metric.parameters(), 0.01)
    for step in range(_METRIC_STEPS):
        rows = torch.randint(len(frames), (BATCH_FRAMES,), device=DEVICE)
        optimizer.param_groups[0]["lr"] = 0.01 * rate_share(step, _METRIC_STEPS)
        optimizer.zero_grad()
        with mixed_precision():
            loss = metric(frames[rows].float(), wanted[rows])
        loss.backward()
        optimizer.step()
    return metric.requires_grad_(False)


class Batches(Dataset):
    """Clips as `pack_clips` gives them, and each counted frame's row of the clean corpora."""

    def __init__(self, work: Path, speech: Speech, is_speech: np.ndarray) -> None:
        self._clips, self._is_speech = Clips(work, speech, SEED), is_speech
        self._spectra, self._recent = Spectra(filter_bank()), deque[Clip](maxlen=_REMEMBERED)

    def _clip(self, random: Random) -> Clip:
        if self._recent and random.random() > _NEW_SHARE:
            return self._recent[random.integers(len(self._recent))]
        self._recent.append(self._clips.draw(random, short_share=0.4))
        return self._recent[-1]

    def _example(self, random: Random, clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        power, rows = self._spectra(random, clip)
        features = Leveller(BANDS)(power)
        if random.random() < 0.25:
            band = random.integers(BANDS)
            features[:, 2 * band : 2 * (band + random.integers(2, 8))] = 0
        # Until the first talker starts, a network that cannot look ahead has no way to know the second.
        counted = np.logical_or.accumulate(self._is_speech[rows]) | (not clip.has_second_talker)
        return features, rows, counted

    def __getitem__(self, step: int) -> tuple:
        random, examples, count = np.random.default_rng([SEED, step]), [], 0
        while count < BATCH_FRAMES:
            examples.append(self._example(random, self._clip(random)))
            count += len(examples[-1][1])
        features, rows, counted = zip(*examples, strict=True)
        packed, real_steps, frames = pack_clips(features)
        kept = np.concatenate(counted)
        return packed.half(), real_steps, frames[kept], np.concatenate(rows)[kept]


class Learner(nn.Module):
    def __init__(self, metric: Metric, labels: np.ndarray, targets: Tensor, content: np.ndarray) -> None:
        super().__init__()
        self.network, self.metric, self._targets = Network(), metric, targets
        self.content_head = nn.Linear(WIDTH, FRAMES_PER_STEP * DIRECTIONS)
        nn.init.zeros_(self.content_head.weight)
        self._labels, self._content = (torch.tensor(each, device=DEVICE) for each in (labels, content))

    def forward(self, features: Tensor, real_steps: Tensor, counted: Tensor, rows: Tensor) -> Tensor:
        hidden, targets = self.network(features.float(), real_steps), self._targets[rows].float()
        frames = self.network.head(hidden).view(-1, DIMENSION).index_select(0, counted)
        frames = functional.normalize(frames.float())
        guessed = self.content_head(hidden).view(-1, DIRECTIONS).index_select(0, counted)
        errors = (guessed.float() - self._content[rows]).square().mean(1)
        return torch.stack(
            [
                self.metric.distillation(frames, targets, self._labels[rows]),
                CONTENT_WEIGHT * (errors * (rows != NO_ROW)).sum() / (rows != NO_ROW).sum(),
                DISTANCE_WEIGHT * (1 - (frames * targets).sum(1).mean()),
            ]
        )


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--steps", type=int, default=38200)
    parser.add_argument("--start", metavar="MODEL", help="begin with this model's network, not a random one")
    options = parser.parse_args()
    work = options.work
    torch.manual_seed(SEED)
    classes = Classes(work)
    speech = Speech(work, classes)
    frames = torch.tensor(np.load(work / "targets.npy"), device=DEVICE)
    metric = teacher_metric(classes, speech.labels, frames)
    targets = torch.vstack([frames, metric.prototypes()[SILENCE].half()])  # the last is that of `NO_ROW`
    is_speech = targets.float() @ targets[NO_ROW].float() < 0.7
    learner = Learner(metric, speech.labels, targets, np.load(work / "content.npy"))
    if options.start:
        weights = import_layers(load_model(options.start).front_end.arrays)
        learner.network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def save(network: Network) -> None:
        write_front_end(work / "compact.npz", network.export())

    batches, rate = Batches(work, speech, is_speech.cpu().numpy()), 0.003 if options.start else 0.01
    fit(learner, batches, options.steps, rate, work / "student.pt", save)


if __name__ == "__main__":
    main()
