"""The DTW update of one arc's cells, eight at a time, written as LLVM vector instructions.

numba's own vectorizer gives up on loops this short. A unit's templates lie end to end, so one instruction
advances several.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
# Rows of a buffer of cells. A path's drift is the frames it has matched less the template frames passed.
COST, NODE, DRIFT = range(3)
# Rows of the table that describes each column of the cost matrix. Floats are stored as their bits.
POSITION, RADIUS, STAY_PENALTY = range(3)

_INTEGERS, _FLOATS = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.FloatType(), LANES)
_INFINITY, _ZERO, _ONE = _FLOATS([float("inf")] * LANES), _INTEGERS([0] * LANES), _INTEGERS([1] * LANES)

Token = tuple[Any, Any, Any]  # a cost, a node and a drift for each lane


class _Vectors:
    """Shorthand for the few instructions that the update needs."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self.context, self.builder = context, builder

    def rows(self, kind: types.Array, value: Any) -> list[Any]:
        """A pointer to each row of a C-ordered array of one or three rows."""
        array = self.context.make_array(kind)(self.context, self.builder, value)
        width = self.builder.extract_value(array.shape, kind.ndim - 1)
        offsets = [self.builder.mul(width, width.type(row)) for row in range(3 if kind.ndim == 2 else 1)]
        return [self.builder.gep(array.data, [offset]) for offset in offsets]

    def at(self, row: Any, index: Any, kind: ir.VectorType) -> Any:
        return self.builder.bitcast(self.builder.gep(row, [index]), kind.as_pointer())

    def load(self, row: Any, index: Any, kind: ir.VectorType = _INTEGERS) -> Any:
        return self.builder.load(self.at(row, index, kind), align=4, typ=kind)

    def load_path(self, rows: list[Any], index: Any) -> Token:
        return (
            self.load(rows[COST], index, _FLOATS),
            self.load(rows[NODE], index),
            self.load(rows[DRIFT], index),
        )

    def splat(self, value: Any) -> Any:
        kind = ir.VectorType(value.type, LANES)
        first = self.builder.insert_element(kind(ir.Undefined), value, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, first, _ZERO)

    def either(self, condition: Any, chosen: Token, otherwise: Token) -> Token:
        cost, node, drift = (
            self.builder.select(condition, a, b) for a, b in zip(chosen, otherwise, strict=True)
        )
        return cost, node, drift

    def cheaper(self, held: Token, rival: Token, allowed: Any = None) -> Token:
        wins = self.builder.fcmp_ordered("<", rival[COST], held[COST])
        return self.either(wins if allowed is None else self.builder.and_(wins, allowed), rival, held)

    def least(self, first: Any, second: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered("<", first, second), first, second)

    def least_lane(self, vector: Any) -> Any:
        for distance in (4, 2, 1):
            partners = _INTEGERS([lane ^ distance for lane in range(LANES)])
            vector = self.least(vector, self.builder.shuffle_vector(vector, vector, partners))
        return self.builder.extract_element(vector, ir.IntType(32)(0))


def _generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[Any]) -> Any:
    v = _Vectors(context, builder)
    (costs,), columns, old, new = (v.rows(*pair) for pair in zip(signature.args[:4], arguments, strict=False))
    read, written, first_column, count = arguments[4:8]
    entry_cost, entry_node, shift, skip_penalty, drop_cost = map(v.splat, arguments[8:])
    entry = (entry_cost, entry_node, _ZERO)
    best = cgutils.alloca_once_value(builder, _INFINITY)

    with cgutils.for_range_slice(builder, count.type(0), count, count.type(LANES)) as (done, _):
        cell, column = builder.add(read, done), builder.add(first_column, done)
        own, near, far = (v.load_path(old, builder.sub(cell, cell.type(back))) for back in range(3))
        position, radius = v.load(columns[POSITION], column), v.load(columns[RADIUS], column)
        # The entry stands just before each template's first frame.
        path = v.either(builder.icmp_signed("==", position, _ZERO), entry, near)
        far = v.either(builder.icmp_signed("==", position, _ONE), entry, far)

        stay_cost = builder.fadd(own[COST], v.load(columns[STAY_PENALTY], column, _FLOATS))
        stay = (stay_cost, own[NODE], builder.add(own[DRIFT], _ONE))
        path = v.cheaper(path, stay, builder.icmp_signed("<", own[DRIFT], radius))
        skip = (builder.fadd(far[COST], skip_penalty), far[NODE], builder.sub(far[DRIFT], _ONE))
        in_band = builder.icmp_signed(">", far[DRIFT], builder.sub(_ZERO, radius))
        path = v.cheaper(path, skip, builder.and_(in_band, builder.icmp_signed(">", position, _ZERO)))
        match = builder.fsub(v.load(costs, column, _FLOATS), shift)
        path = (builder.fadd(path[COST], match), path[NODE], path[DRIFT])
        path = v.cheaper(path, (builder.fadd(own[COST], drop_cost), own[NODE], own[DRIFT]))

        left = v.splat(builder.trunc(builder.sub(count, done), ir.IntType(32)))
        cost = builder.select(
            builder.icmp_signed("<", _INTEGERS(list(range(LANES))), left), path[COST], _INFINITY
        )
        for row, vector in zip(new, (cost, path[NODE], path[DRIFT]), strict=True):
            builder.store(vector, v.at(row, builder.add(written, done), vector.type), align=4)
        builder.store(v.least(cost, builder.load(best)), best)
    return v.least_lane(builder.load(best))


@intrinsic
def warp_cells(
    typing_context: Any,
    costs: Any,
    columns: Any,
    old: Any,
    new: Any,
    read: Any,
    written: Any,
    first_column: Any,
    count: Any,
    entry_cost: Any,
    entry_node: Any,
    shift: Any,
    skip_penalty: Any,
    drop_cost: Any,
) -> Any:
    """Move `count` cells from ``old[:, read:]`` a frame on, to ``new[:, written:]``; returns the best cost.

    A path stays on its template frame, advances, skips one, or drops the input frame, within its band.
    Every array must have `LANES` places to spare after those in use, and `old` two before.
    """
    index, cost = types.int64, types.float32
    arguments = (costs, columns, old, new, index, index, index, index, cost, types.int32, cost, cost, cost)
    return cost(*arguments), _generate
