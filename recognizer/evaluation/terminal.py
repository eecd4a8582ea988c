"""Scores and reports as plain text."""

import re
import shutil
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from recognizer.evaluation import summary
from recognizer.evaluation.edits import Column
from recognizer.evaluation.scoring import Comparison, Score

if TYPE_CHECKING:
    from recognizer.evaluation.report import Report
    from recognizer.evaluation.tuning import Tuning

_ROWS_SHOWN = 10
_ALIGNMENT_ROWS = 4
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A transcript must not be able to send commands to the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def table(rows: Sequence[Sequence[str]], numbers: Sequence[int] = ()) -> str:
    """Columns are padded to the left, but for those in `numbers`."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, column: int) -> str:
        blank = " " * (widths[column] - cell_len(cell))
        return blank + cell if column in numbers else cell + blank

    return "\n".join("  ".join(map(padded, row, range(len(row)))).rstrip() for row in cells)


def alignment_text(columns: list[Column]) -> str:
    """Reference over hypothesis, with S, D or I under each error, wrapped to the terminal."""
    limit = shutil.get_terminal_size((100, 24)).columns - 1
    chunks: list[list[tuple[str, str, str]]] = []
    used = limit
    for above, below in columns:
        width = max(cell_len(printable(word or "")) for word in (above, below))
        if used + width + 2 > limit:
            chunks.append([("  said", "  heard", "")])
            used = 7
        mark = "" if above == below else "I" if above is None else "D" if below is None else "S"
        chunks[-1].append((above or "*" * width, below or "*" * width, mark))
        used += width + 2
    wrong = [chunk for chunk in chunks if any(mark for _, _, mark in chunk)]
    shown = chunks if len(chunks) <= _ALIGNMENT_ROWS else wrong[:_ALIGNMENT_ROWS]
    ellipsis = ["  ..."] if len(shown) < len(chunks) else []
    return "\n".join([table(list(zip(*chunk, strict=True))) for chunk in shown] + ellipsis)


def _details(score: Score) -> Iterator[str]:
    if len(score.speakers) > 1:
        hidden = len(score.speakers) - _ROWS_SHOWN
        more = f"\n... and {summary.counted(hidden, 'better speaker')}" if hidden > 0 else ""
        yield table(summary.speaker_table(score)[: _ROWS_SHOWN + 1], range(1, 6)) + more
    if score.confusions:
        yield table(summary.confusion_table(score, _ROWS_SHOWN // 2), [2])


def score_text(score: Score, shown: int) -> str:
    parts = [
        f"{printable(pair.id)}\n{alignment_text(score.alignment(pair))}"
        for pair in score.worst.items()[:shown]
    ]
    return "\n\n".join([*parts, *_details(score), table(summary.score_figures(score), [1])])


def report_text(report: "Report", shown: int) -> str:
    parts = []
    for mistake in report.worst.items()[:shown]:
        lines = [printable(mistake.recording.id), alignment_text(report.alignment(mistake))]
        lines += [f"  {printable(remark)}" for remark in summary.remarks(mistake)]
        parts.append("\n".join(filter(None, lines)))
    parts.extend(_details(report.score))
    if report.slot_confusions:
        parts.append(table(summary.slot_confusion_table(report, _ROWS_SHOWN // 2), [3]))
    parts += (table(rows, [1]) for rows in summary.outside_tables(report, _ROWS_SHOWN // 2))
    if report.unsayable:
        parts.append(table(summary.unsayable_table(report, _ROWS_SHOWN // 2)))
    return "\n\n".join([*parts, table(summary.report_figures(report), [1])])


def comparison_text(names: tuple[str, str], scores: tuple[Score, Score], comparison: Comparison) -> str:
    rows = [[name, summary.percent(score.wer)] for name, score in zip(names, scores, strict=True)]
    low, high = comparison.interval
    winner = printable(names[comparison.wer_difference < 0])
    verdict = f"{winner} is better" if comparison.significant else "The difference may be chance"
    return (
        f"{table([['system', 'WER'], *rows], [1])}\n\n"
        f"Second minus first: {100 * comparison.wer_difference:+.2f} points "
        f"(95% interval {100 * low:+.2f} to {100 * high:+.2f}).\n"
        f"The second is better on {summary.counted(comparison.better_utterances, 'utterance')} "
        f"and worse on {comparison.worse_utterances:,}.\n"
        f"{verdict} (p = {comparison.p_value:.2g}, paired permutation test)."
    )


def tuning_text(tuning: "Tuning") -> str:
    before, after = tuning.before, tuning.after
    rows = [["", "before", "after"]]
    rows += [
        [name, f"{getattr(before.settings, name):.4g}", f"{value:.4g}"]
        for name, value in tuning.chosen().items()
    ]
    rows.append(
        [f"{tuning.measure}, no rejection", *(summary.percent(t.error_rate) for t in (before, after))]
    )
    rows += [
        [name.replace("_", " "), *(summary.percent(trial.outcomes()[name]) for trial in (before, after))]
        for name in before.outcomes()
    ]
    if tuning.rejection:
        rows.append(
            ["false accepts", *(summary.percent(point.false_accept_rate) for point in tuning.rejection)]
        )
        rows.append(
            ["false rejects", *(summary.percent(point.false_reject_rate) for point in tuning.rejection)]
        )
    rows.append(["real-time factor", *(f"{trial.real_time_factor:.4f}" for trial in (before, after))])
    parts = [table(rows, [1, 2])]
    if len(tuning.noise_curve) > 1:
        curve = [[f"{snr:g} dB", summary.percent(rate)] for snr, rate in tuning.noise_curve]
        parts.append(table([["SNR", tuning.measure], *curve], [0, 1]))
    if not tuning.rejection:
        parts.append("The threshold is unchanged: no recording has an empty text to mark it for rejection.")
    return "\n\n".join([*parts, "The settings were chosen on these recordings, so report figures on others."])
