"""The frame loop of the Viterbi search.

A *cell* is one template frame of one live arc. It holds the best path that is there now. A *node* is a
graph state at a time, and a *link* is a way in which a path got there: together they are the lattice.

Invariants:
- Cells' costs are relative to `offset`, so float32 stays exact however long the audio is. Nodes' and
  links' costs are absolute.
- All links into a node come before all links out of it.
- The nodes from `first_token` on are those of the present frame.
- `state_slots` and `arc_slots` are sparse sets: an entry counts only if the record it points at points
  back, so they are never cleared, and only the pages near live paths are ever touched.
"""

import numpy as np

from recognizer.search.warp import COST, LANES, warp_cells
from recognizer.search.warp import NODE as CELL_NODE
from recognizer.support.jit import inlined, inner, kernel

INFINITY = np.float32(np.inf)
_FIRST_DEAD_CELL = 2

LIVE = np.dtype(
    [
        ("arc", "i4"),
        ("unit", "i4"),
        ("first_cell", "i4"),
        ("best", "f4"),
        ("entry_cost", "f4"),
        ("entry_node", "i4"),
        ("exit_cost", "f4"),
        ("exit_node", "i4"),
    ]
)
NODE = np.dtype([("cost", "f8"), ("frame", "i4"), ("state", "i4"), ("link", "i4"), ("level", "i4")])
LINK = np.dtype([("cost", "f8"), ("source", "i4"), ("target", "i4"), ("arc", "i4"), ("padding", "i4")])
STATE = np.dtype([("first_arc", "i4"), ("first_emitting", "i4"), ("end", "i4"), ("level", "i4")])
PROGRESS = np.dtype(
    [
        ("offset", "f8"),
        ("cutoff", "f8"),
        ("frame", "i8"),
        ("live", "i8"),
        ("nodes", "i8"),
        ("links", "i8"),
        ("first_token", "i8"),
        ("dead_cells", "i8"),  # the cell buffers start with this many infinite cells, for new arcs to read
        ("cells_updated", "i8"),
    ]
)
PARAMETERS = np.dtype(
    [
        ("language_weight", "f8"),
        ("word_penalty", "f8"),
        ("beam", "f8"),
        ("lattice_beam", "f8"),
        ("max_active", "i8"),
        ("skip_penalty", "f4"),
        ("drop_cost", "f4"),
        ("drop_column", "i8"),
    ]
)


@kernel
def index_states(sources: np.ndarray, targets: np.ndarray, units: np.ndarray, count: int) -> tuple:
    """The states' records, the order of the arcs that they assume, and whether empty arcs form no cycle.

    A state's level exceeds that of every state from which an empty arc leads to it.
    """
    states = np.zeros(count, STATE)
    starts = np.zeros(2 * count + 1, np.int32)
    waiting = np.zeros(count, np.int32)
    for arc in range(len(sources)):
        starts[2 * sources[arc] + (units[arc] > 0) + 1] += 1
        waiting[targets[arc]] += units[arc] == 0
    for slot in range(2 * count):
        starts[slot + 1] += starts[slot]
    for state in range(count):
        states[state].first_arc = starts[2 * state]
        states[state].first_emitting = starts[2 * state + 1]
        states[state].end = starts[2 * state + 2]
    order = np.empty(len(sources), np.int32)
    for arc in range(len(sources)):
        slot = 2 * sources[arc] + (units[arc] > 0)
        order[starts[slot]] = arc
        starts[slot] += 1

    ready, found, done = np.empty(count, np.int32), 0, 0
    for state in range(count):
        if waiting[state] == 0:
            ready[found], found = state, found + 1
    while done < found:
        state, done = ready[done], done + 1
        for place in range(states[state].first_arc, states[state].first_emitting):
            target = targets[order[place]]
            states[target].level = max(states[target].level, states[state].level + 1)
            waiting[target] -= 1
            if waiting[target] == 0:
                ready[found], found = target, found + 1
    return states, order, done == count


@inlined
def _grown(records: np.ndarray, used: int, needed: int) -> np.ndarray:
    larger = np.empty(needed, records.dtype)
    for index in range(used):
        larger[index] = records[index]
    return larger


@kernel
def empty_cells(dead: int, size: int) -> np.ndarray:
    cells = np.empty((3, size), np.int32)
    costs = cells[COST].view(np.float32)
    for cell in range(dead):
        costs[cell] = INFINITY
    return cells


@inner
def _enter_arcs(
    states: np.ndarray,
    arcs: np.ndarray,
    nodes: np.ndarray,
    live: np.ndarray,
    arc_slots: np.ndarray,
    now: np.record,
    parameters: np.record,
) -> None:
    count, offset, cutoff, weight = now.live, now.offset, now.cutoff, parameters.language_weight
    for node in range(now.first_token, now.nodes):
        state = states[nodes[node].state]
        for arc in range(state.first_emitting, state.end):
            cost = nodes[node].cost + weight * arcs[arc].cost
            if cost > cutoff:
                continue
            slot = arc_slots[arc]
            if slot >= count or live[slot].arc != arc:
                slot = arc_slots[arc] = count
                count += 1
                live[slot].arc, live[slot].unit, live[slot].first_cell = arc, arcs[arc].unit, _FIRST_DEAD_CELL
            live[slot].entry_cost, live[slot].entry_node = cost - offset, node
    now.live = count


@inner
def _warp(
    row: np.ndarray,
    units: np.ndarray,
    columns: np.ndarray,
    live: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    now: np.record,
    parameters: np.record,
    shift: np.float32,
) -> np.float32:
    """One step of banded DTW in every live arc; returns the best cost."""
    skip, drop = parameters.skip_penalty, row[parameters.drop_column] + parameters.drop_cost - shift
    overall, written = INFINITY, now.dead_cells
    for slot in range(now.live):
        arc = live[slot]
        read, column, count = arc.first_cell, units[arc.unit].column, units[arc.unit].cells
        arc.best = warp_cells(  # type: ignore[call-arg]  # numba supplies the typing context
            row,
            columns,
            old,
            new,
            read,
            written,
            column,
            count,
            arc.entry_cost,
            arc.entry_node,
            shift,
            skip,
            drop,
        )
        arc.first_cell, arc.entry_cost = written, INFINITY
        overall = min(overall, arc.best)
        written += count
    now.cells_updated += written - now.dead_cells
    return overall


@inner
def _find_exits(
    units: np.ndarray, segments: np.ndarray, live: np.ndarray, cells: np.ndarray, now: np.record
) -> None:
    """A path leaves an arc from the last frame of one of its templates."""
    costs = cells[COST].view(np.float32)
    for slot in range(now.live):
        arc, unit = live[slot], units[live[slot].unit]
        last = best = arc.first_cell - 1
        cost = INFINITY
        for segment in range(unit.first_segment, unit.end_segment):
            last += segments[segment].length
            if costs[last] < cost:
                cost, best = costs[last], last
        arc.exit_cost, arc.exit_node = cost, cells[CELL_NODE, best]


@inner
def _kth_least(values: np.ndarray, k: int) -> np.float32:
    """Quickselect; reorders `values`."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[k], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < k:
            low = left
        if k < left:
            high = right
    return values[k]


@inner
def _prune(
    live: np.ndarray, arc_slots: np.ndarray, best: np.float32, now: np.record, parameters: np.record
) -> None:
    cutoff = np.float32(min(best + parameters.beam, 3e38))
    ties = now.live
    if now.live > parameters.max_active:
        within = np.empty(now.live, np.float32)
        count = 0
        for slot in range(now.live):
            within[count] = live[slot].best
            count += live[slot].best <= cutoff
        if count > parameters.max_active:
            cutoff = _kth_least(within[:count], parameters.max_active - 1)
            ties = parameters.max_active
            for index in range(count):
                ties -= within[index] < cutoff
    kept = 0
    for slot in range(now.live):
        cost = live[slot].best
        if cost < cutoff or (cost == cutoff and ties > 0):
            ties -= cost == cutoff
            live[kept] = live[slot]
            arc_slots[live[kept].arc] = kept
            kept += 1
    now.live = kept
    now.cutoff = now.offset + cutoff


@inlined
def _arrive(
    states: np.ndarray,
    nodes: np.ndarray,
    links: np.ndarray,
    state_slots: np.ndarray,
    now: np.record,
    source: int,
    arc: int,
    state: int,
    cost: float,
) -> int:
    """Record a way into `state` at the present frame; returns the state's level."""
    node = state_slots[state]
    if node < now.first_token or node >= now.nodes or nodes[node].state != state:
        node = state_slots[state] = now.nodes
        now.nodes += 1
        nodes[node].cost, nodes[node].frame = np.inf, now.frame
        nodes[node].state, nodes[node].level = state, states[state].level
    if cost < nodes[node].cost:
        nodes[node].cost, nodes[node].link = cost, now.links
    link = links[now.links]
    link.cost, link.source, link.target, link.arc = cost, source, node, arc
    now.links += 1
    return nodes[node].level


@kernel
def leave_arcs(
    states: np.ndarray,
    arcs: np.ndarray,
    live: np.ndarray,
    nodes: np.ndarray,
    links: np.ndarray,
    state_slots: np.ndarray,
    now: np.record,
    parameters: np.record,
) -> bool:
    """Make the present frame's nodes. Returns False, to be called again, if the lattice has no room."""
    node_count, link_count = now.nodes, now.links
    room = min(len(links), link_count + len(nodes) - node_count)
    if link_count + now.live > room:
        return False
    top = 0
    for slot in range(now.live):
        cost = now.offset + live[slot].exit_cost
        if cost <= now.cutoff:
            arc = live[slot].arc
            source = live[slot].exit_node
            top = max(
                top, _arrive(states, nodes, links, state_slots, now, source, arc, arcs[arc].target, cost)
            )
    level = 0
    while level <= top:
        for node in range(now.first_token, now.nodes):
            if nodes[node].level != level:
                continue
            state = states[nodes[node].state]
            if now.links + state.first_emitting - state.first_arc > room:
                now.nodes, now.links = node_count, link_count
                return False
            for empty in range(state.first_arc, state.first_emitting):
                step = arcs[empty]
                cost = (
                    nodes[node].cost
                    + parameters.language_weight * step.cost
                    + parameters.word_penalty * (step.word > 0)
                )
                if cost <= now.cutoff:
                    top = max(
                        top, _arrive(states, nodes, links, state_slots, now, node, empty, step.target, cost)
                    )
        level += 1
    return True


@inner
def _spread_extra_costs(
    nodes: np.ndarray, links: np.ndarray, count: int, extra_costs: np.ndarray, beam: float
) -> np.ndarray:
    """Find the links of all paths within `beam` of the best, from the extra costs of the paths' last nodes.

    As in Kaldi, a node's extra cost is how much more than the best path the best one through it costs.
    """
    useful = np.zeros(count, np.bool_)
    for index in range(count - 1, -1, -1):
        link = links[index]
        extra_cost = extra_costs[link.target] + (link.cost - nodes[link.target].cost)
        if extra_cost <= beam and extra_cost < np.inf:
            useful[index] = True
            extra_costs[link.source] = min(extra_costs[link.source], extra_cost)
    return useful


@inner
def _collect(
    units: np.ndarray,
    live: np.ndarray,
    cells: np.ndarray,
    nodes: np.ndarray,
    links: np.ndarray,
    now: np.record,
    beam: float,
) -> None:
    """Forget the nodes and links that no live path can need."""
    extra_costs = np.full(now.nodes, np.inf)
    extra_costs[0] = 0.0
    costs, cell_nodes = cells[COST].view(np.float32), cells[CELL_NODE]
    for arc in live[: now.live]:
        for cell in range(arc.first_cell, arc.first_cell + units[arc.unit].cells):
            if costs[cell] < INFINITY:
                extra_costs[cell_nodes[cell]] = 0.0
    useful = _spread_extra_costs(nodes, links, now.links, extra_costs, beam)
    numbers = np.zeros(now.nodes, np.int32)
    count = 0
    for node in range(now.nodes):
        if extra_costs[node] < np.inf:
            nodes[count] = nodes[node]
            numbers[node] = count
            count += 1
    now.nodes = now.first_token = count
    count = 0
    for index in range(now.links):
        if useful[index]:
            links[count] = links[index]
            link = links[count]
            link.source, link.target = numbers[link.source], numbers[link.target]
            if nodes[link.target].link == index:
                nodes[link.target].link = count
            count += 1
    now.links = count
    for arc in live[: now.live]:
        arc.exit_node = numbers[arc.exit_node] if arc.exit_cost < INFINITY else 0
        for cell in range(arc.first_cell, arc.first_cell + units[arc.unit].cells):
            cell_nodes[cell] = numbers[cell_nodes[cell]] if costs[cell] < INFINITY else 0


@kernel
def advance(
    costs: np.ndarray,
    states: np.ndarray,
    arcs: np.ndarray,
    units: np.ndarray,
    segments: np.ndarray,
    columns: np.ndarray,
    state_slots: np.ndarray,
    arc_slots: np.ndarray,
    progress: np.ndarray,
    settings: np.ndarray,
    buffers: tuple,
) -> tuple:
    """Consume a (frames, columns) cost matrix. Returns the buffers, which may have grown."""
    live, cells, spare, nodes, links = buffers
    now, parameters = progress[0], settings[0]
    for frame in range(len(costs)):
        needed = now.live
        for node in range(now.first_token, now.nodes):
            needed += states[nodes[node].state].end - states[nodes[node].state].first_emitting
        if needed > len(live):
            live = _grown(live, now.live, 2 * needed)
        shift = INFINITY if now.live else np.float32(0)
        for slot in range(now.live):
            shift = min(shift, live[slot].best)
        _enter_arcs(states, arcs, nodes, live, arc_slots, now, parameters)

        needed = now.dead_cells + LANES
        for slot in range(now.live):
            needed += units[live[slot].unit].cells
        if needed > spare.shape[1]:
            spare = empty_cells(now.dead_cells, 2 * needed)
        best = _warp(costs[frame], units, columns, live, cells, spare, now, parameters, shift)
        cells, spare = spare, cells
        now.offset += shift
        now.frame += 1
        _prune(live, arc_slots, best, now, parameters)

        _find_exits(units, segments, live, cells, now)
        now.first_token = now.nodes
        while not leave_arcs(states, arcs, live, nodes, links, state_slots, now, parameters):
            before = now.links
            _collect(units, live, cells, nodes, links, now, parameters.lattice_beam)
            # Doubling when little was freed keeps the total work linear.
            if 2 * now.links >= before:
                nodes = _grown(nodes, now.nodes, 2 * len(nodes))
                links = _grown(links, now.links, 2 * len(links))
    return live, cells, spare, nodes, links


@kernel
def finish(
    arcs: np.ndarray,
    final_costs: np.ndarray,
    nodes: np.ndarray,
    links: np.ndarray,
    now: np.record,
    parameters: np.record,
) -> tuple:
    """The lattice of the paths that end in a final state now: empty if there are none.

    Returns the arrays of a `Lattice`, in the order of its fields.
    """
    extra_costs = np.full(now.nodes, np.inf)
    best = np.inf
    for node in range(now.first_token, now.nodes):
        if final_costs[nodes[node].state] < np.inf:
            extra_costs[node] = nodes[node].cost + parameters.language_weight * final_costs[nodes[node].state]
            best = min(best, extra_costs[node])
    ends = []
    for node in range(now.first_token, now.nodes):
        if extra_costs[node] < np.inf and extra_costs[node] - best <= parameters.lattice_beam:
            extra_costs[node] -= best
            ends.append(node)
        else:
            extra_costs[node] = np.inf
    useful = _spread_extra_costs(nodes, links, now.links, extra_costs, parameters.lattice_beam)

    numbers = np.empty(now.nodes, np.int32)
    node_frames = np.empty(now.nodes + 1, np.int32)
    last = 0
    for node in range(now.nodes):
        if extra_costs[node] < np.inf:
            numbers[node], node_frames[last] = last, nodes[node].frame
            last += 1
    node_frames[last] = now.frame
    count = len(ends)
    for index in range(now.links):
        count += useful[index]
    sources, targets = np.zeros(count, np.int32), np.zeros(count, np.int32)
    words, units = np.zeros(count, np.int32), np.zeros(count, np.int32)
    acoustic_costs, graph_costs = np.zeros(count), np.zeros(count)
    count = 0
    for index in range(now.links):
        if useful[index]:
            link = links[index]
            arc = arcs[link.arc]
            sources[count], targets[count] = numbers[link.source], numbers[link.target]
            words[count], units[count], graph_costs[count] = arc.word, arc.unit, arc.cost
            if arc.unit:
                acoustic_costs[count] = (
                    link.cost - nodes[link.source].cost - parameters.language_weight * arc.cost
                )
            count += 1
    for node in ends:
        sources[count], targets[count], graph_costs[count] = (
            numbers[node],
            last,
            final_costs[nodes[node].state],
        )
        count += 1
    return sources, targets, words, units, acoustic_costs, graph_costs, node_frames[: last + 1].copy()


@kernel
def trace_back(nodes: np.ndarray, links: np.ndarray, node: int) -> np.ndarray:
    """The arcs of the best path into `node`, each with the frame at which it was left: (count, 2)."""
    count, back = 0, node
    while back:
        count, back = count + 1, links[nodes[back].link].source
    path = np.empty((count, 2), np.int32)
    for step in range(count - 1, -1, -1):
        link = links[nodes[node].link]
        path[step, 0], path[step, 1] = link.arc, nodes[node].frame
        node = link.source
    return path
