"""The loops of plain DTW. Shapes and options are checked by their callers."""

import numpy as np

from recognizer.support.jit import inlined, kernel

EUCLIDEAN, SQUARED, ABSOLUTE, GIVEN = range(4)
LARGEST_VALUE = 1e140  # sums of squares stay finite
START = 255  # in place of a step's index, where a path begins


@inlined
def _row_costs(frame: np.ndarray, columns: np.ndarray, metric: int, start: int, out: np.ndarray) -> None:
    """Costs between one frame and ``columns[:, start:start + len(out)]``, or a piece of a given matrix row.

    The inner loops run along time, so they vectorize at any dimension without reordering a sum.
    """
    width = len(out)
    stop = start + width
    if metric == GIVEN:
        given = frame[start:stop]
        for j in range(width):
            out[j] = given[j]
        return
    for j in range(width):
        out[j] = 0.0
    grouped = 0 if metric == ABSOLUTE else len(frame) // 4 * 4
    for d in range(0, grouped, 4):
        p, q, r, s = frame[d], frame[d + 1], frame[d + 2], frame[d + 3]
        ps, qs = columns[d, start:stop], columns[d + 1, start:stop]
        rs, ss = columns[d + 2, start:stop], columns[d + 3, start:stop]
        for j in range(width):
            out[j] = out[j] + (p - ps[j]) ** 2 + (q - qs[j]) ** 2 + (r - rs[j]) ** 2 + (s - ss[j]) ** 2
    for d in range(grouped, len(frame)):
        value, values = frame[d], columns[d, start:stop]
        if metric == ABSOLUTE:
            for j in range(width):
                out[j] += abs(value - values[j])
        else:
            for j in range(width):
                out[j] += (value - values[j]) ** 2
    if metric == EUCLIDEAN:
        for j in range(width):
            out[j] = np.sqrt(out[j])


@kernel
def window_costs(
    rows: np.ndarray, columns: np.ndarray, metric: int, starts: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """The costs of a window's cells, row after row."""
    costs = np.empty(offsets[-1])
    for i in range(len(rows)):
        _row_costs(rows[i], columns, metric, starts[i], costs[offsets[i] : offsets[i + 1]])
    return costs


@inlined
def _classic_row(above: np.ndarray, costs: np.ndarray, diagonal_weight: float, totals: np.ndarray) -> None:
    """`above` begins one column to the left of `costs` and `totals`."""
    total = np.inf
    for j in range(len(costs)):
        cost = costs[j]
        diagonal, down = above[j] + diagonal_weight * cost, above[j + 1] + cost
        other = diagonal if diagonal < down else down
        total += cost
        total = total if total < other else other
        totals[j] = total


@kernel
def _classic_choices(
    above: np.ndarray, costs: np.ndarray, diagonal_weight: float, totals: np.ndarray, choices: np.ndarray
) -> None:
    """Which step gave each total. `above` and `totals` begin one column to the left of `costs`."""
    for j in range(len(costs)):
        total = totals[j + 1]
        other = 1 if totals[j] + costs[j] == total else 2
        choices[j] = 0 if above[j] + diagonal_weight * costs[j] == total else other


@kernel
def accumulate(
    rows: np.ndarray,
    columns: np.ndarray,
    metric: int,
    starts: np.ndarray,
    stops: np.ndarray,
    steps: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    diagonal_weight: float,
    open_start: bool,
    limits: np.ndarray,
    choices: np.ndarray,
) -> np.ndarray:
    """The last row of accumulated costs.

    If `choices` is not empty it receives the step into each cell of the window. If `limits` is not empty,
    the work is abandoned, with infinite totals, at the first row whose cheapest total exceeds its limit.

    Only the few rows that a step can span are kept, in a ring; totals are infinite outside the window.
    """
    depth, margin = 2, 1
    for step in range(len(steps)):
        depth, margin = max(depth, steps[step, 0] + 1), max(margin, steps[step, 1])
    totals = np.full((depth, margin + columns.shape[1]), np.inf)
    costs = np.full((depth, margin + columns.shape[1]), np.inf)
    ring = np.zeros(depth, np.int64)  # ring[k] is the place of the row k above this one
    # A step lands inside the window, but the cells that it crosses may lie just outside.
    reach = depth - 1 if len(cells) > len(steps) else 0
    here = offset = 0
    for i in range(len(rows)):
        here = here + 1 if here + 1 < depth else 0
        for k in range(depth):
            ring[k] = here - k if k <= here else here - k + depth
        start, stop = starts[i] + margin, stops[i] + margin
        if i >= depth:
            for j in range(starts[i - depth] + margin, start):
                totals[here, j] = np.inf
        row_costs = costs[here, start:stop]
        row_choices = choices[offset : offset + stop - start]
        offset += stop - start
        first, last = starts[max(i - reach, 0)], stops[min(i + reach, len(rows) - 1)]
        _row_costs(rows[i], columns, metric, first, costs[here, first + margin : last + margin])

        if diagonal_weight > 0 and i > 0:
            above = totals[ring[1], start - 1 : stop]
            _classic_row(above, row_costs, diagonal_weight, totals[here, start:stop])
            if len(choices):
                _classic_choices(
                    above, row_costs, diagonal_weight, totals[here, start - 1 : stop], row_choices
                )
        else:
            for j in range(start, stop):
                best, choice = np.inf, START
                if i == 0 and (open_start or j == margin):
                    best = costs[here, j]
                for step in range(len(steps)):
                    total = totals[ring[steps[step, 0]], j - steps[step, 1]]
                    for cell in range(steps[step, 2], steps[step, 3]):
                        total += weights[cell] * costs[ring[cells[cell, 0]], j - cells[cell, 1]]
                    if total < best:
                        best, choice = total, step
                totals[here, j] = best
                if len(choices):
                    row_choices[j - start] = choice

        if len(limits):
            alive = False
            for j in range(start, stop):
                if totals[here, j] <= limits[i]:
                    alive = True
                    break
            if not alive:
                return np.full(columns.shape[1], np.inf)
    return totals[here, margin:].copy()


@kernel
def _in_range(series: np.ndarray) -> bool:
    faults = 0
    values = series.ravel()
    for k in range(len(values)):
        faults += not abs(values[k]) <= LARGEST_VALUE
    return faults == 0


@kernel
def classic_distance(a: np.ndarray, b: np.ndarray, metric: int, radius: int, diagonal_weight: float) -> float:
    """The commonest case of `accumulate` in one call, as checks in Python cost more than a short series does.

    NaN if a value is out of range.
    """
    if not (_in_range(a) and _in_range(b)):
        return np.nan
    columns = np.empty((b.shape[1], len(b)))
    for j in range(len(b)):
        for d in range(b.shape[1]):
            columns[d, j] = b[j, d]
    costs = np.empty(len(b))
    totals = np.full((2, len(b) + 1), np.inf)
    for i in range(len(a)):
        start, stop, here = max(i - radius, 0), min(i + radius + 1, len(b)), i & 1
        row_costs = costs[: stop - start]
        _row_costs(a[i], columns, metric, start, row_costs)
        if i == 0:
            for j in range(stop):
                totals[0, j + 1] = costs[j] + (totals[0, j] if j else 0.0)
        else:
            _classic_row(totals[1 - here, start:], row_costs, diagonal_weight, totals[here, start + 1 :])
    return totals[(len(a) - 1) & 1, -1]


@kernel
def trace(
    choices: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    cells: np.ndarray,
    column: int,
    path: np.ndarray,
) -> int:
    """Write the path that ends at `column` of the last row into the end of `path`; return where it begins."""
    i, j, at = len(starts) - 1, column, len(path)
    while True:
        step = choices[offsets[i] + j - starts[i]]
        if step == START:
            path[at - 1, 0], path[at - 1, 1] = i, j
            return at - 1
        for cell in range(steps[step, 3] - 1, steps[step, 2] - 1, -1):
            at -= 1
            path[at, 0], path[at, 1] = i - cells[cell, 0], j - cells[cell, 1]
        i, j = i - steps[step, 0], j - steps[step, 1]


@kernel
def window_maxima(columns: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each row of a window, the largest value of each dimension over its columns, in linear time."""
    maxima = np.empty((len(starts), len(columns)))
    queue = np.empty(columns.shape[1], np.int64)  # columns whose values decrease from head to tail
    for d in range(len(columns)):
        head = tail = j = 0
        for i in range(len(starts)):
            while j < stops[i]:
                while tail > head and columns[d, queue[tail - 1]] <= columns[d, j]:
                    tail -= 1
                queue[tail] = j
                tail += 1
                j += 1
            while queue[head] < starts[i]:
                head += 1
            maxima[i, d] = columns[d, queue[head]]
    return maxima
