"""The directions of the encoder's states that noise, channel, speed and position disturb least.

They need no labels, so they keep detail that English phones ignore. Both networks learn to predict them.
"""

import numpy as np
import torch
from scipy.linalg import eigh

from recipes.networks.clips import NO_ROW, Speech
from recipes.networks.device import DEVICE, on_device
from recipes.networks.encoder import Encoder
from recipes.networks.labels import Classes
from recipes.networks.padding import encoder_arrays
from recipes.networks.states import Distorted, clean_states
from recipes.networks.store import recipe_parser

SEED = 1
DIRECTIONS = 128


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--batches", type=int, default=40, help="of distorted clips")
    options = parser.parse_args()
    work = options.work
    speech, encoder = Speech(work, Classes(work)), Encoder(encoder_arrays(work))
    clean, at = torch.empty(len(speech.labels) - 1, encoder.width, dtype=torch.float16, device=DEVICE), 0
    for states, _, kept in clean_states(work, speech, encoder):
        clean[at : (at := at + int(kept.sum()))] = states[kept]
    pairs = [
        (clean[rows[rows != NO_ROW]].float(), encoder(*packed)[rows != NO_ROW])
        for *packed, _, rows in on_device(Distorted(work, speech, SEED), range(options.batches))
    ]
    before, after = (torch.cat(side) for side in zip(*pairs, strict=True))
    mean = before.mean(0)
    before, after = before - mean, after - after.mean(0)
    shared, total = (part.cpu().numpy() for part in (before.T @ after, before.T @ before + after.T @ after))
    total += 1e-3 * np.trace(total) / len(total) * np.eye(len(total), dtype=np.float32)
    correlations, vectors = (part[..., ::-1][..., :DIRECTIONS] for part in eigh(shared + shared.T, total))
    print("correlation of clean and distorted:", correlations[::16].round(2))
    directions = torch.tensor(vectors.copy(), device=DEVICE)
    directions /= (before @ directions).std(0)
    content = torch.cat([((block - mean) @ directions).half() for block in clean.split(4096)])
    np.save(work / "content.npy", content.cpu().numpy())


if __name__ == "__main__":
    main()
