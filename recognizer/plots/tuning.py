"""What `tune` measured: error against CPU time, and against noise."""

from itertools import groupby
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

if TYPE_CHECKING:
    from recognizer.evaluation.tuning import Tuning


def tuning_figure(tuning: "Tuning") -> Figure:
    """One curve for each count beam as the score beam widens, and a second panel for several noise levels."""
    panels = 2 if len(tuning.noise_curve) > 1 else 1
    figure = Figure(figsize=(7 * panels, 4.8), layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False)[0]
    speed = axes[0]
    for count, group in groupby(tuning.beams, lambda trial: trial.settings.max_active):
        trials = list(group)
        points = [(trial.real_time_factor, trial.error_rate) for trial in trials]
        speed.plot(*zip(*points, strict=True), marker="o", markersize=4, label=f"count beam {count:,}")
    for trial in trials:  # the widest count beam's curve is the most spread out
        point = (trial.real_time_factor, trial.error_rate)
        speed.annotate(f"{trial.settings.beam:g}", point, (3, 5), textcoords="offset points", fontsize=8)
    chosen = tuning.after
    speed.plot(
        chosen.real_time_factor, chosen.error_rate, "ko", markersize=13, fillstyle="none", label="chosen"
    )
    speed.set(xlabel="CPU seconds for a second of audio", title="Beams (the numbers are score beams)")
    speed.legend()
    if panels == 2:
        axes[1].plot(*zip(*tuning.noise_curve, strict=True), marker="o")
        axes[1].set(xlabel="SNR, dB", title="Noise, with the chosen settings")
        axes[1].set_xticks([snr for snr, _ in tuning.noise_curve])
    for panel in axes:
        panel.set_ylabel(tuning.measure)
        panel.set_ylim(0, max(0.01, panel.get_ylim()[1] * 1.05))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.grid(alpha=0.3)
    return figure
