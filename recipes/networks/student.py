"""Train the compact network on distorted clips, starting from the bundled one.

It learns the accurate front end's frames for the clean audio, the classes that they and the labels stand for,
and the encoder's content directions.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from recipes.networks.clips import NO_ROW, Clip, Clips, Speech
from recipes.networks.content import DIRECTIONS
from recipes.networks.export import import_layers
from recipes.networks.labels import SILENCE, TRAINING, Classes
from recipes.networks.loop import fit
from recipes.networks.metric import Metric
from recipes.networks.muon import mixed_precision, rate_share
from recipes.networks.network import BANDS, DIMENSION, HIGHEST_HERTZ, LOWEST_HERTZ, WIDTH, Network, pack_clips
from recipes.networks.noises import Random, log_uniform
from recipes.networks.store import Store, read_front_end, recipe_parser, write_front_end
from recognizer import load_model
from recognizer.frontend.compact import FRAMES_PER_STEP
from recognizer.frontend.level import Leveller
from recognizer.frontend.mel import MelAnalyser, mel_filter_bank

SEED = 3
BATCH_FRAMES = 8000
CONTENT_WEIGHT, DISTANCE_WEIGHT = 2.0, 5.0
_METRIC_STEPS = 500


def _warped_analyser(warp: float) -> MelAnalyser:
    """Bands moved as by a longer or shorter vocal tract; the highest stay inside the spectrum."""
    bins = np.arange(257)
    moved = np.interp(bins, [0, 150, 256], [0, 150 * warp, 256])
    bank = mel_filter_bank(BANDS, 512, LOWEST_HERTZ, HIGHEST_HERTZ)
    return MelAnalyser(np.stack([np.interp(moved, bins, band) for band in bank]))


def _at_another_tempo(random: Random, power: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mostly slower: a word said alone lasts longer than one cut from a sentence."""
    count = max(4, round(len(rows) / log_uniform(random, 0.65 if len(rows) < 60 else 0.8, 1.2)))
    places = np.linspace(0, len(power) - 1.001, 2 * count, dtype="f")
    before, share = places.astype(int), (places % 1)[:, None]
    stretched = power[before] * (1 - share) + power[before + 1] * share
    return stretched, rows[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]


def teacher_frames(work: Path) -> np.ndarray:
    """For each row of the clean corpora."""
    path = work / "targets.npy"
    if not path.exists():
        teacher = read_front_end(work / "whisper.npz")
        stored = (states for name in TRAINING for states in Store(work / f"{name}.states.bin").values())
        frames = [teacher.project(states.astype(np.float32)) for states in stored]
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
        self._analysers = [_warped_analyser(warp) for warp in (1, 1, 1, *np.geomspace(0.86, 1.13, 9))]

    def _example(self, random: Random, clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        power, rows = self._analysers[random.integers(len(self._analysers))].power(clip.samples), clip.rows
        if random.random() < 0.35:
            power, rows = _at_another_tempo(random, power, rows)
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
            examples.append(self._example(random, self._clips.draw(random)))
        features, rows, counted = zip(*examples, strict=True)
        packed, real_steps, frames = pack_clips(features)
        kept = np.concatenate(counted)
        rows = np.concatenate(rows)[kept]
        speech = rows != NO_ROW
        wanted = self._labels[rows], self._targets[rows], speech, self._content[rows[speech]]
        return packed, real_steps, frames[kept], *wanted


class Learner(nn.Module):
    def __init__(self, metric: Metric) -> None:
        super().__init__()
        self.network, self.metric = Network(), metric
        self.content_head = nn.Linear(WIDTH, FRAMES_PER_STEP * DIRECTIONS)
        nn.init.zeros_(self.content_head.weight)
        bundled = import_layers(load_model("compact").front_end.arrays)
        self.network.load_state_dict({name: torch.tensor(array) for name, array in bundled.items()})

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

    fit(Learner(metric), batches, options.steps, 0.003, work / "student.pt", save, options.workers)


if __name__ == "__main__":
    main()
