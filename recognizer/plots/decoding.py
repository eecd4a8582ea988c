"""A recording's spectrogram, with the words found and their paths through the templates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from recognizer import Recognizer, Result
from recognizer.audio import SAMPLE_RATE
from recognizer.decoding.result import FrameAlignment, Word
from recognizer.model import FIRST_SPEECH_UNIT, Model
from recognizer.model.costs import match_costs
from recognizer.plots.figures import save_figure
from recognizer.plots.warping import DROP_COLOUR, PATH_COLOUR
from recognizer.support.files import PathLike

_WINDOW = 320
_MOST_COLUMNS = 8000
_INCHES_A_SECOND = 3.0
_WIDEST = 60.0


def plot_decoding(recognizer: Recognizer, samples: np.ndarray, result: Result, path: PathLike) -> None:
    """`samples` are at 16 kHz. For a rejected recording it draws what came closest."""
    seconds = max(len(samples) / SAMPLE_RATE, 0.1)
    figure = Figure(figsize=(np.clip(_INCHES_A_SECOND * seconds, 9, _WIDEST), 8), layout="constrained")
    sound, paths, excess = figure.subplots(3, sharex=True, height_ratios=(3, 4, 1.2))
    words = result.words or (result.nbest[0].words if result.nbest else [])
    closest = f'; closest: "{result.nbest[0].text}"' if words else ""
    title = f'"{result.text}"' if result.status == "match" else f"no match{closest}"
    figure.suptitle(f"{title}  (match score {result.match_score:.2f})", parse_math=False, wrap=True)

    _draw_spectrogram(sound, samples)
    for word in words:
        label = word.word if word.confidence is None else f"{word.word}\n{word.confidence:.2f}"
        middle, above = (word.start + word.end) / 2, sound.get_xaxis_transform()
        sound.text(middle, 1.02, label, ha="center", va="bottom", transform=above, parse_math=False)
        for axes, colour in ((sound, "white"), (paths, "0.6"), (excess, "0.6")):
            axes.vlines([word.start, word.end], 0, 1, colour, transform=axes.get_xaxis_transform(), lw=0.8)
    if result.alignment is not None:
        frames, step = recognizer.model.front_end.frames(samples), recognizer.model.front_end.frame_seconds
        _draw_paths(paths, recognizer.model, frames, result.alignment, words)
        edges = np.arange(len(result.alignment.excess) + 1) * step
        excess.stairs(result.alignment.excess, edges, fill=True, color="0.35")
    for number, (start, end) in enumerate(result.dropped):
        for axes in (paths, excess):
            legend = "dropped" if axes is paths and not number else None
            axes.axvspan(start, end, color=DROP_COLOUR, alpha=0.45, linewidth=0, label=legend)
    if result.dropped:
        paths.legend(loc="upper right")
    paths.set_ylabel("frame of the word's templates")
    excess.set(xlim=(0, seconds), xlabel="seconds", ylabel="cost above\nbackground")
    save_figure(figure, path)


def _draw_spectrogram(axes: Axes, samples: np.ndarray) -> None:
    if len(samples) > _WINDOW:
        hop = max(_WINDOW // 4, len(samples) // _MOST_COLUMNS)
        windows = np.lib.stride_tricks.sliding_window_view(np.diff(samples), _WINDOW)[::hop]
        decibels = 20 * np.log10(np.abs(np.fft.rfft(windows * np.hanning(_WINDOW))) + 1e-9)
        margin = (_WINDOW - hop) / 2
        extent = (margin / SAMPLE_RATE, (margin + len(windows) * hop) / SAMPLE_RATE, 0, SAMPLE_RATE / 2000)
        axes.imshow(
            decibels.T, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=decibels.max() - 70
        )
    axes.set_ylabel("kHz")


def _draw_paths(
    axes: Axes, model: Model, frames: np.ndarray, alignment: FrameAlignment, words: list[Word]
) -> None:
    """For each word, the templates that it used, stacked: their costs as a heat map, and the path."""
    templates, step = model.templates, model.front_end.frame_seconds
    starts = np.append(0, alignment.ends[:-1])
    dearest = np.median(match_costs(templates, templates.background, templates.background))
    tallest = 1
    for word in words:
        inside = (starts < word.end / step - 1e-6) & (alignment.ends > word.start / step + 1e-6)
        arcs = np.flatnonzero(inside & (alignment.units >= FIRST_SPEECH_UNIT))
        if not len(arcs):
            continue
        first, last = starts[arcs[0]], alignment.ends[arcs[-1]]
        rows: list[int] = []
        heights = np.full(last - first, np.nan)
        for arc in arcs:
            matched = alignment.rows[starts[arc] : alignment.ends[arc]]
            template = np.searchsorted(templates.template_starts, matched.max(), "right") - 1
            low, high = templates.template_starts[template : template + 2]
            heights[starts[arc] - first :][: len(matched)] = np.where(
                matched < 0, np.nan, matched - low + len(rows)
            )
            axes.hlines(len(rows), first * step, last * step, "white", linewidth=0.6)
            name = model.unit_phones[alignment.units[arc]]
            backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
            axes.text(
                first * step + 0.004, len(rows) + (high - low) / 2, name, va="center", size=8, bbox=backing
            )
            rows.extend(range(low, high))
        costs = match_costs(templates, frames[first:last], templates.frames[rows]) + templates.biases[rows]
        extent = (first * step, last * step, 0, len(rows))
        axes.imshow(costs.T, origin="lower", aspect="auto", extent=extent, cmap="YlGnBu", vmax=1.2 * dearest)
        axes.plot((np.arange(first, last) + 0.5) * step, heights + 0.5, ".-", color=PATH_COLOUR, markersize=4)
        tallest = max(tallest, len(rows))
    axes.set_ylim(0, tallest)
