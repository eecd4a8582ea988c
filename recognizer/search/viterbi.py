"""The time-synchronous Viterbi search: a checked wrapper over the kernels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recognizer.graph.lattice import Lattice
from recognizer.graph.network import Network
from recognizer.model import SILENCE, Settings
from recognizer.search import kernels, warp
from recognizer.search.scoring import Layout
from recognizer.support.errors import InputError

_FIRST_LATTICE_SIZE = 1 << 14
_FRAMES_WITH_ONE_BEAM = 8
_NO_CUTOFF = 1e38  # finite, so that an arc of infinite cost is still beyond it


def _record(kind: np.dtype, **fields: float) -> np.ndarray:
    """An array of one record, with zero in the fields that are not given."""
    return np.array([tuple(fields.get(name, 0) for name in kind.names or ())], kind)


class _Buffers(NamedTuple):
    live: np.ndarray
    cells: np.ndarray
    spare_cells: np.ndarray
    nodes: np.ndarray
    links: np.ndarray


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """A network with its arcs ordered for the search. Any number of searches can share it."""

    states: np.ndarray
    arcs: np.ndarray
    final_costs: np.ndarray
    words: list[str]

    @classmethod
    def of(cls, network: Network) -> "SearchSpace":
        arcs = network.arcs
        sources, targets, units = [np.ascontiguousarray(arcs[n]) for n in ("source", "target", "unit")]
        # The kernels check no index.
        limits = [(sources, network.state_count), (targets, network.state_count), (units, np.inf)]
        for column, limit in [*limits, (arcs["word"], len(network.words))]:
            if len(column) and not 0 <= column.min() <= column.max() < limit:
                raise InputError("the graph is damaged, or calls a sub-graph that it lacks")
        states, order, acyclic = kernels.index_states(sources, targets, units, network.state_count)
        if not acyclic:
            raise InputError("a repeated rule or class can match without any speech")
        return cls(states, arcs[order], network.final_costs, network.words)


class BestPath(NamedTuple):
    arcs: np.ndarray
    """Indices into the search space's arcs."""
    ends: np.ndarray
    """The frame at which each arc is left."""
    cost: float


class Search:
    """One utterance's search. Give it cost matrices in time order, of any number of frames each."""

    def __init__(
        self, space: SearchSpace, layout: Layout, settings: Settings, lattice_beam: float | None = None
    ) -> None:
        self.space, self.layout, self.settings = space, layout, settings
        self._parameters = _record(
            kernels.PARAMETERS,
            language_weight=settings.language_weight,
            word_penalty=settings.word_penalty,
            lattice_beam=settings.beam if lattice_beam is None else lattice_beam,
            skip_penalty=layout.skip_penalty,
            drop_cost=settings.drop_cost,
            drop_column=SILENCE,
        )
        self.use_beams(settings)
        self._state_slots = np.zeros(len(space.states), np.int32)
        self._arc_slots = np.zeros(len(space.arcs), np.int32)
        dead_cells = int(layout.units["cells"].max()) + 2 * warp.LANES
        cells = kernels.empty_cells(dead_cells, dead_cells)
        live = np.empty(0, kernels.LIVE)
        size = _FIRST_LATTICE_SIZE
        while True:
            self._progress = _record(kernels.PROGRESS, cutoff=_NO_CUTOFF, nodes=1, dead_cells=dead_cells)
            nodes, links = np.empty(size, kernels.NODE), np.empty(size, kernels.LINK)
            nodes[:1] = _record(kernels.NODE, link=-1)
            graph = space.states, space.arcs
            if kernels.leave_arcs(
                *graph, live, nodes, links, self._state_slots, self._progress[0], self._parameters[0]
            ):
                break
            size *= 4
        self._buffers = _Buffers(live, cells, cells.copy(), nodes, links)

    @property
    def frame(self) -> int:
        """How many it has consumed."""
        return int(self._progress["frame"][0])

    @property
    def live_arcs(self) -> int:
        return int(self._progress["live"][0])

    @property
    def cells_updated(self) -> int:
        return int(self._progress["cells_updated"][0])

    @property
    def leading_cost(self) -> float:
        """Of the best path so far, complete or not."""
        now = self._progress[0]
        return float(now["offset"] + self._buffers.live["best"][: now["live"]].min(initial=np.inf))

    def use_beams(self, settings: Settings) -> None:
        """For the frames that follow."""
        self._parameters["beam"] = settings.beam
        self._parameters["max_active"] = min(settings.max_active, len(self.space.arcs) + 1)

    def advance(self, costs: np.ndarray) -> None:
        """Consume `costs`: float32, (frames, the layout's columns)."""
        space, layout = self.space, self.layout
        if (missing := layout.columns.shape[1] - costs.shape[1]) > 0:  # the last vector reads past its unit
            costs = np.pad(costs, ((0, 0), (0, missing)))
        buffers = kernels.advance(
            costs,
            space.states,
            space.arcs,
            layout.units,
            layout.segments,
            layout.columns,
            self._state_slots,
            self._arc_slots,
            self._progress,
            self._parameters,
            tuple(self._buffers),  # numba is slow to recognise a named one
        )
        self._buffers = _Buffers(*buffers)

    def advance_below(self, ceiling: float, blocks: Callable[[], Iterable[np.ndarray]]) -> None:
        """Consume all the `blocks`, with the beam narrowed to the paths that could still end below `ceiling`.

        No path pays less for a frame than its cheapest column, so what the ceiling leaves can only shrink.
        """
        if ceiling == np.inf or self.settings.word_penalty < 0:  # a bonus for each word breaks that bound
            for block in blocks():
                self.advance(block)
            return
        used = slice(SILENCE, self.layout.columns.shape[1] - warp.LANES + 1)
        floors = [block[:, used].min(axis=1) for block in blocks()]
        to_come = float(np.concatenate(floors).sum(dtype=float))
        for block, floor in zip(blocks(), floors, strict=True):
            for start in range(0, len(block), _FRAMES_WITH_ONE_BEAM):
                span = slice(start, start + _FRAMES_WITH_ONE_BEAM)
                room = ceiling - to_come - (self.leading_cost if self.frame else 0)
                self._parameters["beam"] = min(max(room, 0), self.settings.beam)
                self.advance(block[span])
                to_come -= float(floor[span].sum(dtype=float))

    def lattice(self) -> Lattice | None:
        """All that survived of the paths that are complete now, or None if none is. The search can go on."""
        space, nodes, links = self.space, self._buffers.nodes, self._buffers.links
        columns = kernels.finish(
            space.arcs, space.final_costs, nodes, links, self._progress[0], self._parameters[0]
        )
        fields: tuple = *columns, space.words, self.settings.language_weight, self.settings.word_penalty
        lattice = Lattice(*fields)
        return lattice if len(lattice.sources) else None

    def complete_path(self) -> BestPath | None:
        """The best path that is in a final state now."""
        now, nodes, links = self._progress[0], self._buffers.nodes, self._buffers.links
        first = int(now["first_token"])
        tokens = nodes[first : now["nodes"]]
        final_costs = self.space.final_costs[tokens["state"]]
        finals = np.flatnonzero(final_costs < np.inf)
        if not len(finals):
            return None
        totals = tokens["cost"][finals] + self.settings.language_weight * final_costs[finals]
        path = kernels.trace_back(nodes, links, first + int(finals[totals.argmin()]))
        return BestPath(path[:, 0], path[:, 1], float(totals.min()))

    def leading_path(self) -> BestPath | None:
        """The best path so far, complete or not, with the arc that it is in."""
        now, buffers = self._progress[0], self._buffers
        if not now["live"]:
            return None
        arc = buffers.live[buffers.live["best"][: now["live"]].argmin()]
        own = buffers.cells[:, arc["first_cell"] :][:, : self.layout.units["cells"][arc["unit"]]]
        path = kernels.trace_back(
            buffers.nodes, buffers.links, int(own[warp.NODE, own[warp.COST].view(np.float32).argmin()])
        )
        cost = float(now["offset"] + arc["best"])
        return BestPath(np.append(path[:, 0], arc["arc"]), np.append(path[:, 1], now["frame"]), cost)
