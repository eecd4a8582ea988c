"""The compact network's arithmetic.

BLAS is slow on the two or three rows that a stream brings, and its sums depend on how many rows there are.
The product here keeps 8-bit weights in the cache, and sums each output in one fixed order.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from recognizer.jit import kernel, vector_kernel

LANES = 16
TAPS = 5
# The first layer sees patches of 8 mel frames by 6 bands, 4 frames and 2 bands apart.
PATCH_FRAMES, PATCH_BANDS, STEP_FRAMES, BAND_STRIDE = 8, 6, 4, 2
# The second joins 4 neighbouring patches, also 2 apart.
JOINED_PATCHES = 4

# Weights in panels (outputs / LANES, inputs, LANES) of int8; each output's scale and bias (2, outputs).
Dense = tuple[np.ndarray, np.ndarray]

_LEVEL_DECAY = 0.99  # for each 10 ms: 4.4 dB a second
_MEMORY_FRAMES = 100
_DYNAMIC_RANGE = 1e-7
_QUIETEST_LEVEL, _LOUDEST_POWER = 1e-7, 1e30


def _tile(height: int) -> Any:
    """An operation that fills sums[:height] with `height` rows, from row `first` on, times one panel.

    numba does not keep an array of sums in registers, so the loop is written in LLVM's portable vectors.
    Past the last row it repeats that row.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        rows, panel, sums = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3)
        )
        count, depth = cgutils.unpack_tuple(builder, rows.shape)
        floats, octets = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(8), LANES)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(floats, [floats] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)

        def vector_at(array: Any, index: ir.Value, kind: ir.VectorType) -> ir.Value:
            address = builder.gep(array.data, [builder.mul(index, count.type(LANES))])
            return builder.bitcast(address, kind.as_pointer())

        starts = []
        for offset in range(height):
            row = builder.add(arguments[1], count.type(offset))
            row = builder.select(builder.icmp_signed("<", row, count), row, builder.sub(count, count.type(1)))
            starts.append(builder.gep(rows.data, [builder.mul(row, depth)]))
        totals = [cgutils.alloca_once_value(builder, floats(None)) for _ in starts]
        with cgutils.for_range(builder, depth) as loop:
            weights = builder.sitofp(builder.load(vector_at(panel, loop.index, octets), align=1), floats)
            for start, total in zip(starts, totals, strict=True):
                value = builder.load(builder.gep(start, [loop.index]))
                value = builder.insert_element(floats(None), value, ir.IntType(32)(0))
                spread = builder.shuffle_vector(value, value, lane_zero)
                builder.store(builder.call(multiply_add, [spread, weights, builder.load(total)]), total)
        for offset, total in enumerate(totals):
            builder.store(builder.load(total), vector_at(sums, count.type(offset), floats), align=4)

    @intrinsic
    def tile(typing_context: Any, rows: Any, first: Any, panel: Any, sums: Any) -> Any:
        if rows.layout == panel.layout == "C" and (rows.dtype, panel.dtype) == (types.float32, types.int8):
            return types.void(rows, types.intp, panel, sums), generate
        return None

    return tile


_six_rows, _three_rows = _tile(6), _tile(3)


@kernel
def product(rows: np.ndarray, panels: np.ndarray, affine: np.ndarray, floor: float) -> np.ndarray:
    """max(rows @ weights + bias, floor)"""
    if rows.shape[1] != panels.shape[1] or affine.shape[1] != len(panels) * LANES:
        raise ValueError("the network's layers do not fit together")
    result = np.empty((len(rows), affine.shape[1]), np.float32)
    sums = np.empty((6, LANES), np.float32)
    for index in range(len(panels)):
        panel, column = panels[index], np.uint64(index * LANES)
        for first in range(0, len(rows), 6):
            height = min(6, len(rows) - first)
            if height > 3:
                _six_rows(rows, first, panel, sums)
            else:
                _three_rows(rows, first, panel, sums)
            for row in range(height):
                for lane in range(LANES):
                    i = column + np.uint64(lane)
                    result[first + row, i] = max(
                        sums[row, lane] * affine[0, i] + affine[1, i], np.float32(floor)
                    )
    return result


@vector_kernel
def standardize(rows: np.ndarray) -> None:
    width = np.float32(rows.shape[1])
    for t in range(len(rows)):
        mean = squares = np.float32(0)
        for i in range(rows.shape[1]):
            mean += rows[t, i]
        mean /= width
        for i in range(rows.shape[1]):
            squares += (rows[t, i] - mean) * (rows[t, i] - mean)
        scale = np.float32(1) / np.sqrt(squares / width + np.float32(1e-5))
        for i in range(rows.shape[1]):
            rows[t, i] = (rows[t, i] - mean) * scale


@kernel
def relative_power(power: np.ndarray, means: np.ndarray, tracker: np.ndarray) -> np.ndarray:
    """Each band against the recent peak of all bands and against its own recent mean: (frames, bands, 2).

    `means` and `tracker` (the peak, and the frames seen) carry the past and start as zeros.
    """
    ratios = np.empty((len(power), len(means), 2), np.float32)
    for t in range(len(power)):
        level = max(tracker[0] * _LEVEL_DECAY, _QUIETEST_LEVEL)
        for band in range(len(means)):
            level = max(level, min(power[t, band], _LOUDEST_POWER))
        tracker[0], tracker[1] = level, min(tracker[1] + 1, _MEMORY_FRAMES)
        floor, share = level * _DYNAMIC_RANGE, 1 / tracker[1]
        for band in range(len(means)):
            value = min(power[t, band], _LOUDEST_POWER) + floor
            means[band] += (value - means[band]) * share
            ratios[t, band, 0] = value / level
            ratios[t, band, 1] = value / (means[band] + floor)
    return ratios


@kernel
def _windows(groups: np.ndarray, width: int, stride: int) -> np.ndarray:
    """The overlapping stretches of each row, one below the other."""
    places = (groups.shape[1] - width) // stride + 1
    windows = np.empty((len(groups) * places, width), np.float32)
    for row in range(len(windows)):
        source = groups[row // places, row % places * stride :]
        for i in range(width):
            windows[row, i] = source[i]
    return windows


@kernel
def stem(features: np.ndarray, first: Dense, second: Dense, third: Dense) -> np.ndarray:
    """Features (mel frames, bands * 2) to one row for each 40 ms step whose patch is complete."""
    steps = (len(features) - PATCH_FRAMES) // STEP_FRAMES + 1
    by_band = np.empty((steps, features.shape[1] * PATCH_FRAMES), np.float32)
    for step in range(steps):
        for frame in range(PATCH_FRAMES):
            for i in range(features.shape[1]):
                by_band[step, i * PATCH_FRAMES + frame] = features[step * STEP_FRAMES + frame, i]
    band = 2 * PATCH_FRAMES
    rows = product(_windows(by_band, PATCH_BANDS * band, BAND_STRIDE * band), first[0], first[1], 0.0)
    patch = rows.shape[1]
    joined = _windows(rows.reshape(steps, -1), JOINED_PATCHES * patch, BAND_STRIDE * patch)
    rows = product(joined, second[0], second[1], 0.0)
    rows = product(rows.reshape(steps, -1), third[0], third[1], -np.inf)
    standardize(rows)
    return rows


@kernel
def blocks(
    rows: np.ndarray,
    taps: np.ndarray,
    ahead: np.ndarray,
    expand: Dense,
    contract: Dense,
    past: np.ndarray,
    held: np.ndarray,
    last: bool,
) -> np.ndarray:
    """Pass rows through the residual blocks; block b answers `ahead[b]` rows late.

    The first `held[b]` rows of `past[b]` are the inputs that block b still needs, at first zeros.
    """
    width = rows.shape[1]
    for b in range(len(taps)):
        known = held[b] + len(rows)
        inputs = np.zeros((known + (ahead[b] if last else 0), width), np.float32)
        for t in range(known):
            source = past[b, t] if t < held[b] else rows[t - held[b]]
            for i in range(width):
                inputs[t, i] = source[i]
        count = max(0, len(inputs) - TAPS + 1)
        held[b] = len(inputs) - count
        for t in range(held[b]):
            for i in range(width):
                past[b, t, i] = inputs[count + t, i]
        mixed = np.zeros((count, width), np.float32)
        for t in range(count):
            for tap in range(TAPS):
                for i in range(width):
                    mixed[t, i] += taps[b, tap, i] * inputs[t + tap, i]
        standardize(mixed)
        rows = product(
            product(mixed, expand[0][b], expand[1][b], 0.0), contract[0][b], contract[1][b], -np.inf
        )
        for t in range(count):
            source = inputs[t + TAPS - 1 - ahead[b]]
            for i in range(width):
                rows[t, i] += source[i]
    standardize(rows)
    return rows
