"""The compact network's arithmetic.

BLAS is slow on the two or three rows that a stream brings, and its sums depend on how many rows there are.
The product here keeps 8-bit weights in the cache, and sums in whole numbers, which is exact and faster.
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

# Weights in panels (outputs / LANES, inputs / 2, LANES, 2) of int8; outputs' scales and biases (2, outputs).
Dense = tuple[np.ndarray, np.ndarray]

_TALL, _SHORT = 5, 3  # rows that a tile holds in registers
_LARGEST_INPUT = 8191  # so that 2,048 products with 8-bit weights fit in 32 bits
_LEVEL_DECAY = 0.99  # for each 10 ms: 4.4 dB a second
_MEMORY_FRAMES = 100
_DYNAMIC_RANGE = 1e-7
_QUIETEST_LEVEL, _LOUDEST_POWER = 1e-7, 1e30


def _tile(height: int) -> Any:
    """An operation that fills sums[:height] with `height` rows, from row `first` on, times one panel.

    numba does not keep an array of sums in registers, so the loop is written in LLVM's portable vectors.
    Products are added in pairs, which x86 does in one instruction. Past the last row it repeats that row.
    """

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        rows, panel, sums = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 3)
        )
        count, depth = cgutils.unpack_tuple(builder, rows.shape)
        whole, half = ir.IntType(32), LANES // 2
        octets, shorts, wide = (ir.VectorType(ir.IntType(bits), LANES) for bits in (8, 16, 32))
        narrow = ir.VectorType(whole, half)
        evens, odds = (narrow(list(range(first, LANES, 2))) for first in (0, 1))

        def address(data: Any, index: ir.Value, size: int, kind: ir.Type) -> ir.Value:
            return builder.bitcast(
                builder.gep(data, [builder.mul(index, count.type(size))]), kind.as_pointer()
            )

        starts = []
        for offset in range(height):
            row = builder.add(arguments[1], count.type(offset))
            row = builder.select(builder.icmp_signed("<", row, count), row, builder.sub(count, count.type(1)))
            starts.append(builder.gep(rows.data, [builder.mul(row, depth)]))
        totals = [cgutils.alloca_once_value(builder, narrow(None)) for _ in range(2 * height)]
        with cgutils.for_range(builder, builder.lshr(depth, depth.type(1))) as loop:
            pair = address(panel.data, loop.index, 2 * LANES, octets)
            halves = (builder.load(builder.gep(pair, [whole(n)]), align=1, typ=octets) for n in (0, 1))
            weights = [builder.sext(octet, wide) for octet in halves]
            for row, start in enumerate(starts):
                both = builder.load(address(start, loop.index, 2, whole), align=2, typ=whole)
                both = builder.insert_element(narrow(None), both, whole(0))
                spread = builder.bitcast(builder.shuffle_vector(both, both, narrow(None)), shorts)
                for side, total in zip(weights, totals[2 * row :], strict=False):
                    products = builder.mul(builder.sext(spread, wide), side)
                    paired = builder.add(
                        *(builder.shuffle_vector(products, products, m) for m in (evens, odds))
                    )
                    builder.store(builder.add(builder.load(total), paired), total)
        for offset, total in enumerate(totals):
            builder.store(builder.load(total), address(sums.data, count.type(offset), half, narrow), align=4)

    @intrinsic
    def tile(typing_context: Any, rows: Any, first: Any, panel: Any, sums: Any) -> Any:
        if rows.layout == panel.layout == "C" and (rows.dtype, panel.dtype) == (types.int16, types.int8):
            return types.void(rows, types.intp, panel, sums), generate
        return None

    return tile


_tall_tile, _short_tile = _tile(_TALL), _tile(_SHORT)


@kernel
def _rounded(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row as whole numbers, and what one of them is worth."""
    whole, units = np.empty(rows.shape, np.int16), np.empty(len(rows), np.float32)
    bits, largest = rows.view(np.int32), np.empty(1, np.int32)
    for t in range(len(rows)):
        most = np.int32(1 << 23)  # sizes of floats order as their bits do, and integer maxima vectorize
        for i in range(rows.shape[1]):
            most = max(most, np.int32(bits[t, i] & np.int32(0x7FFFFFFF)))
        largest[0] = most
        units[t] = max(largest.view(np.float32)[0], np.float32(1e-20)) / np.float32(_LARGEST_INPUT)
        factor = np.float32(1) / units[t]
        for i in range(rows.shape[1]):
            whole[t, i] = np.int32(np.rint(rows[t, i] * factor))
    return whole, units


@kernel
def product(rows: np.ndarray, panels: np.ndarray, affine: np.ndarray, floor: float) -> np.ndarray:
    """max(rows @ weights + bias, floor)"""
    if rows.shape[1] != 2 * panels.shape[1] or affine.shape[1] != len(panels) * LANES:
        raise ValueError("the network's layers do not fit together")
    whole, units = _rounded(rows)
    result = np.empty((len(rows), affine.shape[1]), np.float32)
    sums = np.empty((_TALL, LANES), np.int32)
    for index in range(len(panels)):
        panel, column = panels[index], np.uint64(index * LANES)
        for first in range(0, len(rows), _TALL):
            height = min(_TALL, len(rows) - first)
            if height > _SHORT:
                _tall_tile(whole, first, panel, sums)
            else:
                _short_tile(whole, first, panel, sums)
            for row in range(height):
                unit = units[first + row]
                for lane in range(LANES):
                    i = column + np.uint64(lane)
                    result[first + row, i] = max(
                        np.float32(sums[row, lane]) * unit * affine[0, i] + affine[1, i], np.float32(floor)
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
