"""Train the compact network on distorted clips.

It learns the accurate front end's frames for the clean audio, the classes that they and the labels stand for,
and the encoder's content directions.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from recipes.corpora import SPEECH
from recipes.networks.clips import NO_ROW, Clip, Clips, Speech
from recipes.networks.content import DIRECTIONS
from recipes.networks.export import import_layers
from recipes.networks.labels import SILENCE, Classes
from recipes.networks.loop import fit
from recipes.networks.metric import Metric
from recipes.networks.muon import mixed_precision, rate_share
from recipes.networks.network import BANDS, DIMENSION, WIDTH, Network, filter_bank, pack_clips
from recipes.networks.noises import Random
from recipes.networks.spectra import Spectra
from recipes.networks.store import Store, read_front_end, recipe_parser, write_front_end
from recipes.networks.teacher import StoredStates
from recognizer import load_model
from recognizer.frontend.compact import FRAMES_PER_STEP
from recognizer.frontend.level import Leveller

SEED = 3
BATCH_FRAMES = 8000
CONTENT_WEIGHT, DISTANCE_WEIGHT = 2.0, 5.0
_METRIC_STEPS = 500


def teacher_frames(work: Path) -> np.ndarray:
    """For each row of the clean corpora."""
    path = work / "targets.npy"
    if not path.exists():
        teacher, kept = read_front_end(work / "whisper.npz"), StoredStates(work)
        stored = (states for name in SPEECH for states in Store(work / f"{name}.states.bin").values())
        frames = [teacher.project(kept.unpacked(states)) for states in stored]
        np.save(path, np.vstack(frames, dtype=np.float16))
    return np.load(path)


def teacher_metric(classes: Classes, labels: np.ndarray, frames: np.ndarray) -> Metric:
    """The classes' prototypes among the teacher's frames."""
    metric = Metric(classes, labels)
    optimizer, random = torch.optim.Adam(metric.parameters(), 0.01), np.random.default_rng(SEED)
    for step in range(_METRIC_STEPS):
        rows = random.integers(len(frames), size=BATCH_FRAMES)
        optimizer.param_groups[0]["lr"] = 0.01 * rate_share(step, _METRIC_STEPS)
        optimizer.zero_grad()
        with mixed_precision():
            loss = metric(torch.from_numpy(frames[rows]).float(), torch.from_numpy(labels[rows]))
        loss.backward()
        optimizer.step()
    return metric.requires_grad_(False)


class Batches(Dataset):
    def __init__(self, work: Path, speech: Speech, targets: np.ndarray) -> None:
        self._clips, self._labels, self._targets = Clips(work, speech, SEED), speech.labels, targets
        self._content = np.load(work / "content.npy")
        self._is_speech = targets.astype("f") @ targets[NO_ROW].astype("f") < 0.7
        self._spectra = Spectra(filter_bank())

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
        random, examples = np.random.default_rng([SEED, step]), []
        while sum(len(rows) for _, rows, _ in examples) < BATCH_FRAMES:
            examples.append(self._example(random, self._clips.draw(random, short_share=0.4)))
        features, rows, counted = zip(*examples, strict=True)
        packed, real_steps, frames = pack_clips(features)
        kept = np.concatenate(counted)
        rows = np.concatenate(rows)[kept]
        speech = rows != NO_ROW
        wanted = self._labels[rows], self._targets[rows], speech, self._content[rows[speech]]
        return packed, real_steps, frames[kept], *wanted


class Learner(nn.Module):
    def __init__(self, metric: Metric, start: str | None) -> None:
        super().__init__()
        self.network, self.metric = Network(), metric
        self.content_head = nn.Linear(WIDTH, FRAMES_PER_STEP * DIRECTIONS)
        nn.init.zeros_(self.content_head.weight)
        if start:
            weights = import_layers(load_model(start).front_end.arrays)
            self.network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def forward(
        self,
        features: Tensor,
        real_steps: Tensor,
        counted: Tensor,
        labels: Tensor,
        targets: Tensor,
        speech: Tensor,
        content: Tensor,
    ) -> Tensor:
        hidden, targets = self.network(features, real_steps), targets.float()
        frames = self.network.head(hidden).view(-1, DIMENSION).index_select(0, counted)
        frames = functional.normalize(frames.float())
        guessed = self.content_head(hidden).view(-1, DIRECTIONS).index_select(0, counted[speech])
        return torch.stack(
            [
                self.metric.distillation(frames, targets, labels),
                CONTENT_WEIGHT * functional.mse_loss(guessed, content.float()),
                DISTANCE_WEIGHT * (1 - (frames * targets).sum(1).mean()),
            ]
        )


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--steps", type=int, default=43000)
    parser.add_argument("--start", metavar="MODEL", help="begin with this model's network, not a random one")
    parser.add_argument("--workers", type=int, default=1, help="processes that make the batches")
    options = parser.parse_args()
    work = options.work
    torch.manual_seed(SEED)
    classes = Classes(work)
    speech = Speech(work, classes)
    frames = teacher_frames(work)
    metric = teacher_metric(classes, speech.labels, frames)
    silence = metric.prototypes()[SILENCE].numpy()  # the target of `NO_ROW`
    batches = Batches(work, speech, np.vstack([frames, silence], dtype=np.float16))

    def save(network: Network) -> None:
        write_front_end(work / "compact.npz", network.export())

    learner, rate = Learner(metric, options.start), 0.003 if options.start else 0.01
    fit(learner, batches, options.steps, rate, work / "student.pt", save, options.workers)


if __name__ == "__main__":
    main()
