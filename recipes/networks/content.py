"""The directions of the encoder's states that noise, channel, speed and position disturb least.

They need no labels, so they keep detail that English phones ignore. Both networks learn to predict them.
"""

import numpy as np
from scipy.linalg import eigh

from recipes.corpora import SPEECH
from recipes.networks.clips import NO_ROW
from recipes.networks.copies import stored_copies
from recipes.networks.store import all_rows, recipe_parser

DIRECTIONS = 128


def main() -> None:
    work = recipe_parser(__doc__).parse_args().work
    clean, (states, rows) = all_rows(work, SPEECH, "states"), (store.rows for store in stored_copies(work)[0])
    pairs = np.flatnonzero(rows != NO_ROW)[::4]
    before, after = clean[rows[pairs]].astype(np.float32), states[pairs].astype(np.float32)
    mean = before.mean(axis=0)
    before, after = before - mean, after - after.mean(axis=0)
    shared, total = before.T @ after / len(pairs), (before.T @ before + after.T @ after) / len(pairs)
    total += 1e-3 * np.trace(total) / len(total) * np.eye(len(total), dtype=np.float32)
    correlations, vectors = (part[..., ::-1][..., :DIRECTIONS] for part in eigh(shared + shared.T, total))
    vectors = vectors / (before @ vectors).std(axis=0)
    print("correlation of clean and distorted:", correlations[::16].round(2))
    blocks = np.array_split(clean, len(clean) // 4096 + 1)
    np.save(work / "content.npy", np.vstack([(block - mean) @ vectors for block in blocks], dtype=np.float16))


if __name__ == "__main__":
    main()
