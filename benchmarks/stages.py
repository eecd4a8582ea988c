"""Where a recognizer's time goes, and how near each stage runs to this CPU's matrix-product rate."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, timed
from recognizer import Recognizer
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.frontend import compact
from recognizer.frontend.base import FrontEnd
from recognizer.frontend.compact import FRAMES_PER_STEP, CompactFrontEnd
from recognizer.search.viterbi import Search

_DECISION = "the decision, with any decoder and second search"
_SIDE = 1024
_BLOCK = 192
# A real transform of 512 points takes about 2.5 N log2 N operations, and there are 100 a second.
_SPECTRUM_OPERATIONS = 100 * 2.5 * 512 * 9
# Adding the two penalties, the match and the drop, and three comparisons.
_CELL_OPERATIONS = 7


def matrix_product_rate() -> float:
    """Operations a second in BLAS's float32 product of large squares: the best of ten."""
    matrix = np.random.default_rng(0).random((_SIDE, _SIDE), np.float32)
    return 2 * _SIDE**3 / min(timed(lambda: matrix @ matrix)[1] for _ in range(10))


def _multiply_adds(front_end: FrontEnd, frames: int) -> float:
    """Of the front end's matrix products, for an utterance of this many frames."""
    arrays = front_end.arrays
    if isinstance(front_end, CompactFrontEnd):
        stride = compact.BAND_STRIDE
        patches = (front_end.analyser.bands - compact.PATCH_BANDS) // stride + 1
        uses = {
            "patch/panels": patches,
            "join/panels": (patches - compact.JOINED_PATCHES) // stride + 1,
        }
        step = sum(
            array.size * uses.get(name, 1) for name, array in arrays.items() if name.endswith("/panels")
        )
        return step * frames / FRAMES_PER_STEP
    projection = sum(array.size for name, array in arrays.items() if name.endswith(("projection", "/panels")))
    if front_end.name != "whisper":
        return projection * frames
    layers, heads, padding, head_width = arrays["padding/keys"].shape
    width, keys = heads * head_width, frames + padding
    convolutions = 3 * width * (2 * len(arrays["filter_bank"]) + width)
    return frames * (convolutions + layers * (12 * width + 2 * keys) * width + projection)


def _measure(recognizer: Recognizer, files: Sequence[Path]) -> tuple[Counter[str], Counter[str], float]:
    """Each stage's CPU seconds and arithmetic operations, and the seconds of audio."""
    seconds: Counter[str] = Counter()
    operations: Counter[str] = Counter()
    duration, front_end = 0.0, recognizer.model.front_end

    def run(stage: str, work: partial) -> np.ndarray:
        value, spent = timed(work)
        seconds[stage] += spent
        return value

    recognizer.decode(files[0])
    for file in files:
        samples = run("reading the file", partial(read_audio, file))
        rows = run("front end", partial(recognizer.frames, samples))
        frames = np.ascontiguousarray(rows[:, : front_end.dimension])
        search = run(
            "search",
            partial(
                Search,
                recognizer.decoder.space,
                recognizer.decoder.layout(recognizer.settings.band),
                recognizer.settings,
            ),
        )
        for first in range(0, len(frames), _BLOCK):
            costs = run("distances", partial(recognizer.decoder.scorer.costs, frames[first : first + _BLOCK]))
            run("search", partial(search.advance, costs))
            operations["distances"] += 2 * costs.size * front_end.dimension
        run(_DECISION, partial(recognizer.decode_frames, rows))
        duration += len(samples) / SAMPLE_RATE
        operations["front end"] += 2 * _multiply_adds(front_end, len(frames))
        operations["search"] += _CELL_OPERATIONS * search.cells_updated
    seconds[_DECISION] -= seconds["search"] + seconds["distances"]
    operations["front end"] += _SPECTRUM_OPERATIONS * duration
    return seconds, operations, duration


def print_stages(recognizers: Mapping[str, Recognizer], files: Sequence[Path]) -> None:
    peak = matrix_product_rate()

    def rows() -> Iterator[list[str]]:
        for name, recognizer in recognizers.items():
            seconds, operations, duration = _measure(recognizer, files)
            for stage, spent in seconds.items():
                rate = operations[stage] / spent
                arithmetic = [f"{rate / 1e9:.1f}", f"{rate / peak:.0%}"] if rate else ["", ""]
                yield [
                    name,
                    stage,
                    f"{1000 * spent / duration:.2f}",
                    f"{spent / seconds.total():.0%}",
                    *arithmetic,
                ]

    print(f"\nThis CPU multiplies float32 matrices at {peak / 1e9:.0f} GFLOP/s\n")
    print_table(
        ["model", "stage", "CPU ms for a second of audio", "share", "GFLOP/s", "of that rate"], rows()
    )
