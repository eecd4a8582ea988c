"""Pictures of an automaton: drawn in layers from left to right, or written for Graphviz."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path as Curve

from recognizer.plots.figures import save_figure
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, write_text

Arc = tuple[int, int, str, float]  # source, target, label, cost
Edge = tuple[int, int]
Spot = int | tuple[Edge, int]  # a state, or the place where an edge crosses a layer
Point = tuple[float, float]

MOST_EDGES = 600
_MOST_CROSSINGS = 20_000
_MOST_LABELS = 8
_LARGEST_INCHES = 120
_LINE, _LETTER, _RADIUS, _LOOP = 0.16, 0.075, 0.17, 0.42  # inches
_FONT: dict[str, Any] = {"fontsize": 8, "ha": "center", "parse_math": False}


def draw_fst(arcs: Sequence[Arc], final_costs: Sequence[float], path: PathLike, title: str = "") -> None:
    """State 0 is the start. The file's extension picks dot, png, svg or pdf."""
    if Path(path).suffix.lower() in (".dot", ".gv"):
        write_text(path, dot_text(arcs, final_costs))
    elif (count := len({arc[:2] for arc in arcs})) > MOST_EDGES:
        cause = (
            f"{count:,} edges are more than a picture's limit of {MOST_EDGES}; pick a --rule, or write .dot"
        )
        raise InputError(cause, path)
    elif _crossings(arcs) > _MOST_CROSSINGS:
        raise InputError(
            "its edges are too long for a picture; write .dot, and lay that out with Graphviz", path
        )
    else:
        save_figure(fst_figure(arcs, final_costs, title), path)


def _crossings(arcs: Sequence[Arc]) -> int:
    """How often an edge passes a layer, which is what drawing takes its time for."""
    edges = list({arc[:2] for arc in arcs})
    depth = _depths(edges)
    return sum(abs(depth[target] - depth[source]) for source, target in edges if source in depth)


def dot_text(arcs: Sequence[Arc], final_costs: Sequence[float]) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    lines = ["digraph FST {", "rankdir=LR;", "node [shape=circle];", "0 [style=bold];"]
    for state, cost in enumerate(final_costs):
        if cost < math.inf:
            lines.append(f"{state} [shape=doublecircle, label={quoted(_with_cost(str(state), cost))}];")
    lines += [f"{s} -> {t} [label={quoted(_with_cost(label, cost))}];" for s, t, label, cost in arcs]
    return "\n".join([*lines, "}\n"])


def _with_cost(label: str, cost: float) -> str:
    return (label or "ε") + (f"/{cost:.2f}" if abs(cost) >= 0.005 else "")


def fst_figure(arcs: Sequence[Arc], final_costs: Sequence[float], title: str = "") -> Figure:
    """States stand in even layers. Parallel arcs share an edge, whose labels stand in an odd layer."""
    labels: dict[Edge, list[str]] = defaultdict(list)
    for source, target, label, cost in arcs:
        labels[source, target].append(_with_cost(label, cost))
    depth = _depths(list(labels))
    routes = {edge: _route(edge, depth) for edge in labels if edge[0] in depth and edge[0] != edge[1]}
    texts = {route[1]: _shortened(labels[edge]) for edge, route in routes.items()}
    texts |= {state: _shortened(labels[state, state]) for state in depth if (state, state) in labels}
    points, width, height = _positions(depth, list(routes.values()), texts)

    shrink = min(1, _LARGEST_INCHES / max(width, height))
    figure = Figure(figsize=(width * shrink, height * shrink))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height / 2, -height / 2))
    axes.set_axis_off()
    font: dict[str, Any] = _FONT | {"fontsize": 8 * shrink}
    axes.text(0.1, 0.25 - height / 2, title, **font).set(ha="left", weight="bold")
    for route in routes.values():
        _draw_edge(axes, [points[spot] for spot in route], shrink)
        x, y = points[route[1]]
        axes.text(x, y - 0.03, "\n".join(texts[route[1]]), va="bottom", **font)
    for state in depth:
        if state in texts:
            _draw_loop(axes, points[state], shrink)
            axes.text(
                points[state][0], points[state][1] - _LOOP, "\n".join(texts[state]), va="bottom", **font
            )
        final = final_costs[state] < math.inf
        for radius in (_RADIUS, 0.8 * _RADIUS)[: 1 + final]:
            colour = "#ffe9b0" if state == 0 else "white"
            axes.add_artist(Circle(points[state], radius, fc=colour, ec="black", lw=0.8, zorder=2))
        axes.text(*points[state], str(state), va="center", **font)
        if final and abs(final_costs[state]) >= 0.005:
            axes.text(points[state][0], points[state][1] + 0.3, f"/{final_costs[state]:.2f}", **font)
    return figure


def _shortened(labels: list[str]) -> list[str]:
    if len(labels) <= _MOST_LABELS:
        return labels
    return [*labels[: _MOST_LABELS - 1], f"and {len(labels) - _MOST_LABELS + 1:,} more"]


def _depths(edges: list[Edge]) -> dict[int, int]:
    """Twice the longest way from the start, leaving out the edges that close a cycle."""
    following = defaultdict(list)
    for source, target in edges:
        following[source].append(target)
    finished: list[int] = []
    seen, path = {0}, [(0, iter(following[0]))]
    while path:
        target = next((state for state in path[-1][1] if state not in seen), -1)
        if target < 0:
            finished.append(path.pop()[0])
        else:
            seen.add(target)
            path.append((target, iter(following[target])))
    rank = {state: number for number, state in enumerate(reversed(finished))}
    depth = dict.fromkeys(rank, 0)
    for state in rank:
        for target in following[state]:
            if rank[target] > rank[state]:
                depth[target] = max(depth[target], depth[state] + 2)
    return depth


def _route(edge: Edge, depth: dict[int, int]) -> list[Spot]:
    start, end = depth[edge[0]], depth[edge[1]]
    crossed = range(start + 1, end) if end > start else range(start - 1, end, -1)
    return [edge[0], *((edge, layer) for layer in crossed), edge[1]]


def _positions(
    depth: dict[int, int], routes: list[list[Spot]], texts: dict[Spot, list[str]]
) -> tuple[dict[Spot, Point], float, float]:
    """Each spot's centre, and the picture's size. Spots move towards their neighbours to undo crossings."""
    neighbours: dict[Spot, list[Spot]] = {state: [] for state in depth}
    for route in routes:
        for one, other in pairwise(route):
            neighbours.setdefault(one, []).append(other)
            neighbours.setdefault(other, []).append(one)
    layer_of = {spot: depth[spot] if isinstance(spot, int) else spot[1] for spot in neighbours}
    layers: list[list[Spot]] = [[] for _ in range(max(layer_of.values()) + 1)]
    for spot, number in layer_of.items():
        layers[number].append(spot)

    def below(spot: Spot) -> float:
        return 2 * _RADIUS if isinstance(spot, int) else 0.07

    def room(spot: Spot) -> float:
        return 2 * below(spot) + _LINE * len(texts.get(spot, ())) + 0.1 * (spot in texts)

    y = dict.fromkeys(neighbours, 0.0)
    for side in (-1, 1, -1, 1, -1):
        for layer in layers[::-side]:
            pull = {
                spot: fmean(
                    [y[n] for n in neighbours[spot] if layer_of[n] == layer_of[spot] + side] or [y[spot]]
                )
                for spot in layer
            }
            layer.sort(key=pull.__getitem__)
            bottom = -sum(map(room, layer)) / 2
            for spot in layer:
                bottom += room(spot)
                y[spot] = bottom - below(spot)

    points: dict[Any, Point] = {}
    left = 0.3
    for layer in layers:
        letters = max((len(line) for spot in layer for line in texts.get(spot, ())), default=0)
        width = max(_LETTER * letters, 2 * _RADIUS) + 0.3
        points |= {spot: (left + width / 2, y[spot]) for spot in layer}
        left += width
    return points, max(left + 0.3, 3), max(sum(map(room, layer)) for layer in layers) + 0.9


def _draw_edge(axes: Axes, points: list[Point], shrink: float) -> None:
    vertices = [points[0]]
    for (x, y), (next_x, next_y) in pairwise(points):
        vertices += [((x + next_x) / 2, y), ((x + next_x) / 2, next_y), (next_x, next_y)]
    x, y = points[-1]
    vertices[-1] = (x + math.copysign(_RADIUS, points[-2][0] - x), y)
    _draw_arrow(axes, vertices, shrink)


def _draw_loop(axes: Axes, centre: Point, shrink: float) -> None:
    offsets = [(-0.08, -0.15), (-0.3, -0.5), (0.3, -0.5), (0.08, -0.15)]
    _draw_arrow(axes, [(centre[0] + x, centre[1] + y) for x, y in offsets], shrink)


def _draw_arrow(axes: Axes, vertices: list[Point], shrink: float) -> None:
    curve = Curve(vertices, [Curve.MOVETO, *[Curve.CURVE4] * (len(vertices) - 1)])
    axes.add_artist(
        FancyArrowPatch(path=curve, arrowstyle="-|>", mutation_scale=9 * shrink, color="#777", lw=0.7)
    )
