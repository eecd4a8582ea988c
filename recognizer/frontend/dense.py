"""Dense layers with 8-bit weights.

BLAS is slow on the two or three rows that a stream brings, and its sums depend on how many rows there are.
The product here keeps the weights in the cache, and sums in whole numbers, which is exact and faster.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from recognizer.support.jit import inner, kernel, vector_kernel

LANES = 16
# Weights in panels (outputs / LANES, inputs / 2, LANES, 2) of int8; outputs' scales and biases (2, outputs).
Dense = tuple[np.ndarray, np.ndarray]

# The sums in one register, and the rows that a tile holds in registers. AVX-512 has more and wider ones.
_IS_WIDE = "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2]
_SUMS, _TALL, _SHORT = (LANES, 12, 4) if _IS_WIDE else (LANES // 2, 5, 3)
_ROWS_AT_ONCE = 30 // _TALL * _TALL  # which stay in the cache while all the panels pass
_LARGEST_INPUT = 8191  # so that 2,048 products with 8-bit weights fit in 32 bits


def pack_dense(name: str, weight: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    """Round `weight` (..., outputs, inputs) to 8 bits, with one scale for each output."""
    scale = np.maximum(np.abs(weight).max(axis=-1), 1e-12) / 127
    rounded = np.round(weight / scale[..., None]).astype(np.int8)
    panels = rounded.reshape(*weight.shape[:-2], -1, LANES, weight.shape[-1]).swapaxes(-1, -2)
    affine = np.stack([scale, bias], axis=-2).astype(np.float32)
    return {f"{name}/panels": np.ascontiguousarray(panels), f"{name}/affine": affine}


def unpack_dense(name: str, arrays: Mapping[str, np.ndarray]) -> Dense:
    panels = arrays[f"{name}/panels"]
    return np.stack([panels[..., ::2, :], panels[..., 1::2, :]], axis=-1), arrays[f"{name}/affine"]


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
        whole, parts = ir.IntType(32), LANES // _SUMS
        octets, shorts, wide = (ir.VectorType(ir.IntType(bits), 2 * _SUMS) for bits in (8, 16, 32))
        narrow = ir.VectorType(whole, _SUMS)
        evens, odds = (narrow(list(range(first, 2 * _SUMS, 2))) for first in (0, 1))

        def address(data: Any, index: ir.Value, size: int, kind: ir.Type) -> ir.Value:
            return builder.bitcast(
                builder.gep(data, [builder.mul(index, count.type(size))]), kind.as_pointer()
            )

        starts = []
        for offset in range(height):
            row = builder.add(arguments[1], count.type(offset))
            row = builder.select(builder.icmp_signed("<", row, count), row, builder.sub(count, count.type(1)))
            starts.append(builder.gep(rows.data, [builder.mul(row, depth)]))
        totals = [cgutils.alloca_once_value(builder, narrow(None)) for _ in range(parts * height)]
        with cgutils.for_range(builder, builder.lshr(depth, depth.type(1))) as loop:
            pair = address(panel.data, loop.index, 2 * LANES, octets)
            loaded = (builder.load(builder.gep(pair, [whole(n)]), align=1, typ=octets) for n in range(parts))
            weights = [builder.sext(octet, wide) for octet in loaded]
            for row, start in enumerate(starts):
                both = builder.load(address(start, loop.index, 2, whole), align=2, typ=whole)
                both = builder.insert_element(narrow(None), both, whole(0))
                spread = builder.bitcast(builder.shuffle_vector(both, both, narrow(None)), shorts)
                for side, total in zip(weights, totals[parts * row :], strict=False):
                    products = builder.mul(builder.sext(spread, wide), side)
                    paired = builder.add(
                        *(builder.shuffle_vector(products, products, m) for m in (evens, odds))
                    )
                    builder.store(builder.add(builder.load(total), paired), total)
        for offset, total in enumerate(totals):
            builder.store(builder.load(total), address(sums.data, count.type(offset), _SUMS, narrow), align=4)

    @intrinsic
    def tile(typing_context: Any, rows: Any, first: Any, panel: Any, sums: Any) -> Any:
        if rows.layout == panel.layout == "C" and (rows.dtype, panel.dtype) == (types.int16, types.int8):
            return types.void(rows, types.intp, panel, sums), generate
        return None

    return tile


_tall_tile, _short_tile = _tile(_TALL), _tile(_SHORT)


@inner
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


@intrinsic
def _store(
    typing_context: Any,
    sums: Any,
    height: Any,
    units: Any,
    first: Any,
    affine: Any,
    column: Any,
    floor: Any,
    result: Any,
    row: Any,
) -> Any:
    """Scale a tile's sums into ``result[row:, column:]``. numba would do it one number at a time."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        sums, units, affine, result = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 4, 7)
        )
        height, first, column, floor, row = (arguments[i] for i in (1, 3, 5, 6, 8))
        floats, wholes = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
        width = builder.extract_value(affine.shape, 1)

        def place(array: Any, index: ir.Value, kind: ir.Type = floats) -> ir.Value:
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        def splat(value: ir.Value) -> ir.Value:
            alone = builder.insert_element(floats(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(alone, alone, wholes(None))

        scale, bias = (
            builder.load(place(affine, at), align=4, typ=floats)
            for at in (column, builder.add(column, width))
        )
        with cgutils.for_range(builder, height) as loop:
            total = builder.load(
                place(sums, builder.mul(loop.index, width.type(LANES)), wholes), align=4, typ=wholes
            )
            unit = builder.load(builder.gep(units.data, [builder.add(first, loop.index)]))
            value = builder.fadd(
                builder.fmul(builder.fmul(builder.sitofp(total, floats), splat(unit)), scale), bias
            )
            value = builder.select(builder.fcmp_ordered(">", value, splat(floor)), value, splat(floor))
            builder.store(
                value,
                place(result, builder.add(builder.mul(builder.add(row, loop.index), width), column)),
                align=4,
            )

    index = types.intp
    return types.void(sums, index, units, index, affine, index, types.float32, result, index), generate


@kernel
def product(rows: np.ndarray, panels: np.ndarray, affine: np.ndarray, floor: float) -> np.ndarray:
    """max(rows @ weights + bias, floor)"""
    if rows.shape[1] != 2 * panels.shape[1] or affine.shape[1] != len(panels) * LANES:
        raise ValueError("the network's layers do not fit together")
    result = np.empty((len(rows), affine.shape[1]), np.float32)
    sums = np.empty((_TALL, LANES), np.int32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        whole, units = _rounded(rows[start : start + _ROWS_AT_ONCE])
        for index in range(len(panels)):
            panel, column = panels[index], index * LANES
            for first in range(0, len(whole), _TALL):
                height = min(_TALL, len(whole) - first)
                if height > _SHORT:
                    _tall_tile(whole, first, panel, sums)
                else:
                    _short_tile(whole, first, panel, sums)
                row = start + first
                _store(sums, height, units, first, affine, column, np.float32(floor), result, row)  # type: ignore[call-arg]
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
