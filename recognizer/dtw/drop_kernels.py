"""The loops of Drop-DTW, for any table of transitions.

Node ``(i, j)`` has dealt with ``i`` frames of `a` and ``j`` of `b`. Row ``i`` holds the nodes from
``starts[i]`` on, and they are numbered from ``offsets[i]``. `costs` has each node's match cost.
A transition is ``(state, rows back, columns back, earlier state, what it pays for)``.
"""

import numpy as np

from recognizer.support.jit import inlined, kernel

MATCH, DROP_B, DROP_A = range(3)


@inlined
def _node(starts: np.ndarray, offsets: np.ndarray, i: int, j: int) -> int:
    """The node's number, or -1 outside the window."""
    if i < 0 or j < starts[i] or j - starts[i] >= offsets[i + 1] - offsets[i]:
        return -1
    return offsets[i] + j - starts[i]


@kernel
def best_choices(
    costs: np.ndarray,
    drop_a: np.ndarray,
    drop_b: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    states: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The last node's totals, and the transition into each state of each node."""
    totals = np.full((2, len(drop_b), states), np.inf)
    choices = np.zeros((len(costs), states), np.uint8)
    for i in range(len(starts)):
        for node in range(offsets[i], offsets[i + 1]):
            j = starts[i] + node - offsets[i]
            for state in range(states):
                totals[i & 1, j, state] = 0.0 if node == 0 and state == 0 else np.inf
            prices = (costs[node], drop_b[j], drop_a[i])
            for t in range(len(transitions)):
                state, row, column = transitions[t, 0], i - transitions[t, 1], j - transitions[t, 2]
                if _node(starts, offsets, row, column) >= 0:
                    total = totals[row & 1, column, transitions[t, 3]] + prices[transitions[t, 4]]
                    if total < totals[i & 1, j, state]:
                        totals[i & 1, j, state], choices[node, state] = total, t
    return totals[(len(starts) - 1) & 1, -1].copy(), choices


@kernel
def trace(
    choices: np.ndarray, starts: np.ndarray, offsets: np.ndarray, transitions: np.ndarray, j: int, state: int
) -> np.ndarray:
    """``(frame of a, frame of b, what was paid for)`` along the path that ends in `state`, last first."""
    i, count = len(starts) - 1, 0
    events = np.empty((i + j, 3), np.int64)
    while i > 0 or j > 0:
        t = choices[_node(starts, offsets, i, j), state]
        events[count, 0], events[count, 1], events[count, 2] = i - 1, j - 1, transitions[t, 4]
        i, j, state, count = i - transitions[t, 1], j - transitions[t, 2], transitions[t, 3], count + 1
    return events[:count]


@kernel
def soft_totals(
    costs: np.ndarray,
    drop_a: np.ndarray,
    drop_b: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    states: int,
    gamma: float,
) -> np.ndarray:
    """The soft minimum over all paths into each state of each node."""
    totals = np.full((len(costs), states), np.inf)
    totals[0, 0] = 0.0
    for i in range(len(starts)):
        for node in range(offsets[i], offsets[i + 1]):
            j = starts[i] + node - offsets[i]
            prices = (costs[node], drop_b[j], drop_a[i])
            for t in range(len(transitions)):
                source = _node(starts, offsets, i - transitions[t, 1], j - transitions[t, 2])
                if source >= 0:
                    new = totals[source, transitions[t, 3]] + prices[transitions[t, 4]]
                    if new < np.inf:
                        old = totals[node, transitions[t, 0]]
                        softening = gamma * np.log1p(np.exp(-abs(new - old) / gamma))
                        totals[node, transitions[t, 0]] = min(new, old) - softening
    return totals


@kernel
def soft_gradients(
    costs: np.ndarray,
    drop_a: np.ndarray,
    drop_b: np.ndarray,
    starts: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    gamma: float,
    totals: np.ndarray,
    shares: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hand each state's share of the paths back to its sources. A price's gradient is the share that pays it.

    On entry `shares` is filled in for the last node alone.
    """
    of_costs, of_a, of_b = np.zeros(len(costs)), np.zeros(len(drop_a)), np.zeros(len(drop_b))
    for i in range(len(starts) - 1, -1, -1):
        for node in range(offsets[i + 1] - 1, offsets[i] - 1, -1):
            j = starts[i] + node - offsets[i]
            prices = (costs[node], drop_b[j], drop_a[i])
            for t in range(len(transitions)):
                state, earlier, paid = transitions[t, 0], transitions[t, 3], transitions[t, 4]
                source = _node(starts, offsets, i - transitions[t, 1], j - transitions[t, 2])
                if source < 0 or shares[node, state] == 0:
                    continue
                excess = totals[source, earlier] + prices[paid] - totals[node, state]
                share = shares[node, state] * np.exp(-excess / gamma)
                shares[source, earlier] += share
                if paid == MATCH:
                    of_costs[node] += share
                elif paid == DROP_B:
                    of_b[j] += share
                else:
                    of_a[i] += share
    return of_costs, of_a, of_b
