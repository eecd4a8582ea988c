"""The report as one self-contained HTML page, with no script in it."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from recognizer.audio import SAMPLE_RATE
from recognizer.audio.writer import wav_bytes
from recognizer.corpus import Recording
from recognizer.evaluation import summary
from recognizer.evaluation.noise import Noise
from recognizer.evaluation.report import Report
from recognizer.evaluation.runner import heard_samples
from recognizer.support.errors import InputError

_CLIP_SECONDS = 30
_CURVE_POINTS = 500
_TICK_STEPS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Chart(NamedTuple):
    """Every position is a share of its axis, from 0 to 1."""

    x_title: str
    y_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    line: list[tuple[float, float]]
    marks: list[tuple[float, float, str]]
    hints: Sequence[str] = ()
    """For each point of the line, what pointing at it shows."""


def render_page(title: str, facts: Mapping[str, str], runs: Sequence[tuple[Report, Noise | None]]) -> str:
    """One section for each run. `facts` say what was evaluated, such as the model and the settings."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html.jinja").render(
        title=title,
        facts=facts,
        runs=runs,
        reports=[report for report, _ in runs],
        noise_chart=_noise_chart([report for report, _ in runs]),
        trade_off_chart=_trade_off_chart,
        match_chart=_match_chart,
        clip=_clip,
        clip_seconds=_CLIP_SECONDS,
        summary=summary,
    )
    return page.encode(errors="replace").decode()  # a file name need not be Unicode


def _clip(recording: Recording, noise: Noise | None) -> str | None:
    """What the recognizer heard, noise included, as a WAV file in base64."""
    try:
        samples = heard_samples(recording, noise)[: _CLIP_SECONDS * SAMPLE_RATE]
    except InputError:
        return None
    return base64.b64encode(wav_bytes(samples)).decode()


def _percent_axis(highest: float) -> tuple[float, list[tuple[float, str]]]:
    step = next((step for step in _TICK_STEPS if 4 * step >= highest), highest / 4)
    return 4 * step, [(tick / 4, f"{100 * step * tick:g}%") for tick in range(5)]


def _thinned(points: list) -> list:
    return [*points[:: len(points) // _CURVE_POINTS + 1], points[-1]]


def _hints(points: Sequence[tuple[float, float, float]]) -> list[str]:
    return [f"threshold {threshold:.4f}: {x:.1%}, {y:.1%}" for threshold, x, y in points]


def _trade_off_chart(report: Report) -> Chart | None:
    points = report.trade_off()
    if not points:
        return None
    accepts, rejects = report.false_accept_rate or 0.0, report.false_reject_rate or 0.0
    # Zoom in on the corner where a threshold is worth choosing.
    equal_error = min(max(point[1:]) for point in points)
    top, ticks = _percent_axis(min(1.0, max(0.05, 4 * equal_error, 1.2 * accepts, 1.2 * rejects)))
    points = _thinned(points)
    line = [(point.false_accept_rate / top, point.false_reject_rate / top) for point in points]
    marks = [(accepts / top, rejects / top, "this run")]
    return Chart("false accepts", "false rejects", ticks, ticks, line, marks, _hints(points))


def _match_chart(report: Report) -> Chart:
    curve = _thinned(report.match_curve())
    top, x_ticks = _percent_axis(max(wrong for _, wrong, _ in curve))
    line = [(wrong / top, right) for _, wrong, right in curve]
    marks = [((report.wrong_matches.rate or 0) / top, report.right_matches.rate or 0, "this run")]
    return Chart("wrong matches", "right matches", x_ticks, _percent_axis(1)[1], line, marks, _hints(curve))


def _noise_chart(reports: list[Report]) -> Chart | None:
    by_meaning = reports[0].orders_right is not None
    levels = sorted(
        (report.snr_db, (report.orders_right if by_meaning else report.wer) or 0.0)
        for report in reports
        if report.snr_db is not None
    )
    if len(levels) < 2:
        return None
    lowest, span = levels[0][0], levels[-1][0] - levels[0][0] or 1.0
    top, y_ticks = _percent_axis(max(rate for _, rate in levels))
    marks = [((snr - lowest) / span, rate / top, "") for snr, rate in levels]
    x_ticks = [(x, f"{snr:g}") for (x, _, _), (snr, _) in zip(marks, levels, strict=True)]
    line = [(x, y) for x, y, _ in marks]
    return Chart(
        "SNR, dB", "orders right" if by_meaning else "word error rate", x_ticks, y_ticks, line, marks
    )
