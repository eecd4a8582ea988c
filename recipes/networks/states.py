"""Whisper's encoder states of the clean corpora and of distorted clips."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.utils.data import Dataset

from recipes.networks.clips import NO_ROW, Clip, Clips, Speech
from recipes.networks.device import on_device
from recipes.networks.encoder import GAP, Encoder, pack_powers
from recipes.networks.padding import encoder_arrays
from recipes.networks.spectra import Spectra
from recipes.networks.store import from_pcm
from recognizer.frontend.mel import MelAnalyser
from recognizer.frontend.whisper.encoder import LEAD
from recognizer.frontend.whisper.front_end import FRAME, SILENCE_AFTER, SILENCE_BEFORE, windows

BATCH_FRAMES = 12000
CLEAN_SHARE = 0.12


class _Clean(Dataset):
    """Every frame once, in order, and in the windows that the front end would take."""

    def __init__(self, work: Path, speech: Speech) -> None:
        self._analyser = MelAnalyser(encoder_arrays(work)["filter_bank"])
        corpora = speech.corpora.values()
        self._frames = [each.pcm[: len(each.pcm) // FRAME * FRAME] for corpus in corpora for each in corpus]
        self._batches = np.cumsum([len(pcm) // FRAME for pcm in self._frames]) // BATCH_FRAMES
        self.numbers = np.unique(self._batches)

    def __getitem__(self, index: int) -> tuple[np.ndarray, ...]:
        powers, kept = [], []
        for utterance in np.flatnonzero(self._batches == self.numbers[index]):
            frames = from_pcm(self._frames[utterance]).reshape(-1, FRAME)
            for span, part in windows(frames):
                padded = np.pad(frames[span], ((SILENCE_BEFORE, SILENCE_AFTER), (0, 0)))
                powers.append(self._analyser.power(padded.ravel(), LEAD))
                kept.append(np.zeros(len(frames[span]) + GAP, bool))
                kept[-1][SILENCE_BEFORE:][part] = True
        return *pack_powers(powers), np.concatenate(kept)


def clean_states(work: Path, speech: Speech, encoder: Encoder) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Batches of states, which rows are within a window, and which of those stand for the corpora's rows."""
    batches = _Clean(work, speech)
    for *packed, real, kept in on_device(batches, range(len(batches.numbers))):
        yield encoder(*packed), real, kept


class Distorted(Dataset):
    """Random clips as `pack_powers` gives them, and the row of the clean corpora that each row came from."""

    def __init__(self, work: Path, speech: Speech, seed: int) -> None:
        self._clips, self._seed = Clips(work, speech, seed, labelled_only=True), seed
        self._spectra = Spectra(encoder_arrays(work)["filter_bank"], LEAD)

    def __getitem__(self, step: int) -> tuple[np.ndarray, ...]:
        random, powers, sources = np.random.default_rng([self._seed, step]), [], []
        while sum(map(len, sources)) < BATCH_FRAMES:
            clean = random.random() < CLEAN_SHARE
            clip: Clip = self._clips.clean(random) if clean else self._clips.draw(random)
            power, rows = self._spectra(random, clip)
            powers.append(np.pad(power, ((2 * SILENCE_BEFORE, 2 * SILENCE_AFTER), (0, 0))))
            sources.append(np.pad(rows, (SILENCE_BEFORE, GAP - SILENCE_BEFORE), constant_values=NO_ROW))
        return *pack_powers(powers), np.concatenate(sources)
