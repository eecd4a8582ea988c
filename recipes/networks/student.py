"""Train the compact network on distorted clips. A run that was stopped resumes from its checkpoint.

It learns the frame labels and the teacher's content directions throughout. After the first steps it also
learns to give the accurate front end's frames for the clean audio.
"""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.common import ROOT
from recipes.networks.clips import NO_ROW, Clips, Speech
from recipes.networks.content import DIRECTIONS
from recipes.networks.labels import UNKNOWN, Classes
from recipes.networks.metric import Metric
from recipes.networks.muon import Optimizer, rate_share
from recipes.networks.network import BANDS, DIMENSION, HIGHEST_HERTZ, LOWEST_HERTZ, WIDTH, Network, pack_clips
from recipes.networks.store import recipe_parser
from recognizer.files import atomic_write
from recognizer.frontend.compact import FRAMES_PER_STEP, Leveller
from recognizer.frontend.loading import write_front_end
from recognizer.frontend.mel import MelAnalyser, mel_filter_bank

SEED = 3
BATCH_FRAMES = 4400
FIRST_STEPS = 800
SAVE_EVERY = 50


def _warped_analyser(warp: float) -> MelAnalyser:
    """Bands moved as by a longer or shorter vocal tract; the highest stay inside the spectrum."""
    bins = np.arange(257)
    moved = np.interp(bins, [0, 150, 256], [0, 150 * warp, 256])
    bank = mel_filter_bank(BANDS, 512, LOWEST_HERTZ, HIGHEST_HERTZ)
    return MelAnalyser(np.stack([np.interp(moved, bins, band) for band in bank]))


class Batches:
    def __init__(self, work: Path, speech: Speech) -> None:
        self._clips = Clips(work, speech, SEED)
        self._analysers = [_warped_analyser(warp) for warp in (1, 1, 1, *np.geomspace(0.88, 1.13, 9))]

    def draw(self, step: int) -> tuple[tuple[Tensor, Tensor, Tensor], np.ndarray]:
        random = np.random.default_rng([SEED, step])
        features, rows = [], []
        while sum(map(len, rows)) < BATCH_FRAMES:
            clip = self._clips.draw(random)
            analyser = self._analysers[random.integers(len(self._analysers))]
            features.append(Leveller(BANDS)(analyser.power(clip.samples)))
            if random.random() < 0.25:
                band = random.integers(BANDS)
                features[-1][:, 2 * band : 2 * (band + random.integers(2, 8))] = 0
            rows.append(clip.rows)
        return pack_clips(features), np.concatenate(rows)


class Student(nn.Module):
    def __init__(self, work: Path, classes: Classes, speech: Speech) -> None:
        super().__init__()
        self.network = Network()
        self.metric = Metric(classes, speech.labels)
        self.content_head = nn.Linear(WIDTH, FRAMES_PER_STEP * DIRECTIONS)
        self._labels, self._content = speech.labels.copy(), np.load(work / "content.npy")
        self._targets: np.ndarray | None = None

    def hidden_matrices(self) -> list[Tensor]:
        layers = (layer for layer in self.network.modules() if isinstance(layer, nn.Linear))
        return [layer.weight for layer in layers]

    @torch.no_grad()
    def follow_teacher(self, work: Path) -> None:
        """Take the projection's prototypes and frames, and its guess where the aligner gave no label."""
        self.metric.load_state_dict(torch.load(work / "metric.pt"))
        self.metric.requires_grad_(False)
        self._targets = np.load(work / "targets.npy")
        for rows in np.array_split(np.flatnonzero(self._labels == UNKNOWN), 200):
            self._labels[rows] = self.metric.logits(torch.from_numpy(self._targets[rows]).float()).argmax(1)

    def forward(self, packed: tuple[Tensor, Tensor, Tensor], rows: np.ndarray) -> Tensor:
        """The losses: labels, content, and distance from the teacher's frames."""
        features, real_steps, real_frames = packed
        hidden, speech = self.network(features, real_steps), rows != NO_ROW
        frames = functional.normalize(
            self.network.head(hidden).view(-1, DIMENSION).index_select(0, real_frames)
        )
        content = self.content_head(hidden).view(-1, DIRECTIONS).index_select(0, real_frames[speech])
        distance = torch.zeros(())
        if self._targets is not None:
            distance = (
                1 - (frames[speech] * torch.from_numpy(self._targets[rows[speech]]).float()).sum(1).mean()
            )
        label_loss = self.metric(frames, torch.from_numpy(self._labels[rows]))
        content_loss = functional.mse_loss(content, torch.from_numpy(self._content[rows[speech]]).float())
        return torch.stack([label_loss, content_loss, distance])


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--steps", type=int, default=5500)
    parser.add_argument("--output", type=Path, default=ROOT / "data" / "front_ends" / "compact.npz")
    options = parser.parse_args()
    torch.manual_seed(SEED)
    torch.set_flush_denormal(True)
    classes = Classes(options.work)
    speech = Speech(options.work, classes)
    student, batches = Student(options.work, classes, speech), Batches(options.work, speech)
    optimizer = Optimizer(student, student.hidden_matrices(), 0.012, 0.003)
    average = copy.deepcopy(student.network).requires_grad_(False)
    parts = {"student": student, "optimizer": optimizer, "average": average}
    checkpoint, first = options.work / "student.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        first = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    weights, totals = torch.tensor([1.0, 4.0, 6.0]), torch.zeros(3)
    for step in range(first, options.steps):
        if step == max(first, FIRST_STEPS):
            student.follow_teacher(options.work)
        losses = student(*batches.draw(step))
        optimizer.step(losses @ weights, rate_share(step, options.steps))
        totals += losses.detach()
        for mean, latest in zip(average.parameters(), student.network.parameters(), strict=True):
            mean.lerp_(latest.detach(), 0.02)
        if (step + 1) % SAVE_EVERY == 0 or step + 1 == options.steps:
            with atomic_write(checkpoint) as file:
                torch.save(
                    {"step": step + 1, **{name: part.state_dict() for name, part in parts.items()}}, file
                )
            write_front_end(options.work / "compact.npz", average.export())
            print(step + 1, (totals / SAVE_EVERY).numpy().round(3), flush=True)
            totals.zero_()
    write_front_end(options.output, average.export())


if __name__ == "__main__":
    main()
