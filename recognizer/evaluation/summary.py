"""Figures as rows of (name, value, detail), for the terminal and the page alike."""

from collections import Counter
from typing import NamedTuple

from recognizer.evaluation.answer import slot_value
from recognizer.evaluation.edits import Counts
from recognizer.evaluation.report import THRESHOLDS, Mistake, Report, Share, best_point
from recognizer.evaluation.scoring import Score

_ACCEPT_LIMITS = (0.2, 0.1, 0.05, 0.02, 0.01, 0.001, 0.0)


class Figure(NamedTuple):
    name: str
    value: str
    detail: str = ""


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{100 * rate:.2f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def _edits(counts: Counts, unit: str) -> str:
    kinds = {
        "substitution": counts.substitutions,
        "deletion": counts.deletions,
        "insertion": counts.insertions,
    }
    return ", ".join(counted(n, kind) for kind, n in kinds.items()) + f" in {counted(counts.length, unit)}"


def score_figures(score: Score) -> list[Figure]:
    figures = [Figure("Word error rate", percent(score.wer), _edits(score.words, "word"))]
    if interval := score.interval():
        figures.append(Figure("95% interval", "", " to ".join(map(percent, interval))))
    return [
        *figures,
        Figure(
            "Sentence error rate", percent(score.ser), f"{score.wrong_utterances:,} of {score.utterances:,}"
        ),
        Figure("Character error rate", percent(score.cer), _edits(score.characters, "character")),
    ]


def _counts(lead: str, counts: Counter[str]) -> str:
    return lead * bool(counts) + ", ".join(f"{name} {count:,}" for name, count in counts.most_common(5))


def report_figures(report: Report) -> list[Figure]:
    def shares(*rows: tuple[str, Share, str]) -> list[Figure]:
        return [
            Figure(name, percent(share.rate), f"{share.count:,} of {share.total:,}{detail}")
            for name, share, detail in rows
            if share.total
        ]

    figures = []
    if words := report.score.words.length:
        figures += score_figures(report.score)
        if report.longest_nbest > 1:
            detail = f"the best of up to {report.longest_nbest}"
            figures.append(Figure("N-best oracle WER", percent(report.nbest_errors / words), detail))
        figures.append(Figure("Lattice oracle WER", percent(report.lattice_errors / words), "the best path"))
    figures += shares(
        ("Orders right", report.right, ": the intent and every labelled slot"),
        ("Orders exact", report.exact, ": and no extra slot"),
        ("Intents right", report.intents, ""),
        ("Slots right", report.slots, ""),
        ("Right matches", report.right_matches, ""),
        ("Wrong matches", report.wrong_matches, ": accepted, with another meaning than was said"),
        (
            "Refusals",
            report.refusals,
            _counts(": ", report.reasons) + _counts("; doubtful: ", report.doubtful),
        ),
        *(
            (f"Accepted, {kind.replace('_', ' ')}", share, " near misses")
            for kind, share in report.near_misses.items()
        ),
        ("False accepts", report.false_accepts, " that should be rejected"),
        ("False rejects", report.false_rejects, " that should be accepted"),
    )
    if report.real_time_factor is not None:
        detail = f"{report.cpu_seconds:,.1f} CPU s for {report.audio_seconds:,.0f} s of audio"
        figures.append(Figure("Real-time factor", f"{report.real_time_factor:.4f}", detail))
    if report.unsayable:
        figures.append(
            Figure("Outside the grammar", f"{len(report.unsayable):,}", "references that it cannot say")
        )
    if report.failed:
        figures.append(Figure("Failed recordings", f"{len(report.failed):,}", "counted as errors"))
    if report.unlabelled:
        figures.append(Figure("Not scored", f"{report.unlabelled:,}", "no text, intent or slots"))
    return figures


def condition_name(report: Report) -> str:
    return "no added noise" if report.snr_db is None else f"{report.snr_db:g} dB SNR"


def curve_table(reports: list[Report]) -> list[list[str]]:
    """A header, then a row for each noise level, with the columns that the labels allow."""
    columns = {
        "WER": [report.wer for report in reports],
        "orders right": [report.orders_right for report in reports],
        "wrong matches": [report.wrong_matches.rate for report in reports],
        **{
            kind.replace("_", " "): [report.near_misses[kind].rate for report in reports]
            for kind in reports[0].near_misses
        },
        "false accepts": [report.false_accept_rate for report in reports],
        "false rejects": [report.false_reject_rate for report in reports],
    }
    shown = [[name, *map(percent, rates)] for name, rates in columns.items() if rates[0] is not None]
    return [list(row) for row in zip(["noise", *map(condition_name, reports)], *shown, strict=True)]


def speaker_table(score: Score) -> list[list[str]]:
    """A header, then the speakers from the worst to the best."""
    ranked = sorted(score.speakers.items(), key=lambda entry: (-entry[1].rate, entry[0]))
    return [["speaker", "WER", "words", "sub", "del", "ins"]] + [
        [name, percent(c.rate), *(f"{n:,}" for n in (c.length, c.substitutions, c.deletions, c.insertions))]
        for name, c in ranked
    ]


def confusion_table(score: Score, count: int) -> list[list[str]]:
    return [["said", "recognized", "times"]] + [
        [above or "(nothing)", below or "(nothing)", f"{times:,}"]
        for (above, below), times in score.confusions.most_common(count)
    ]


def slot_confusion_table(report: Report, count: int) -> list[list[str]]:
    return [["slot", "labelled", "recognized", "times"]] + [
        [slot, wanted or "(nothing)", given or "(nothing)", f"{times:,}"]
        for (slot, wanted, given), times in report.slot_confusions.most_common(count)
    ]


def outside_tables(report: Report, count: int) -> list[list[list[str]]]:
    """Of what the decoder heard in the refusals."""
    kinds = {"said outside the grammar": report.said_outside, "word that it lacks": report.unknown_words}
    return [
        [[name, "times"], *([text, f"{times:,}"] for text, times in counts.most_common(count))]
        for name, counts in kinds.items()
        if counts
    ]


def unsayable_table(report: Report, count: int) -> list[list[str]]:
    return [["id", "reference that the grammar cannot say", "why"], *map(list, report.unsayable[:count])]


def match_table(report: Report) -> list[list[str]]:
    return [["threshold", "right matches", "wrong matches", "refusals"]] + [
        [f"{threshold:g}", percent(right), percent(wrong), percent(abs(1 - right - wrong))]
        for threshold, wrong, right in report.match_curve(THRESHOLDS)
    ]


def remarks(mistake: Mistake) -> list[str]:
    answer = mistake.answer
    confidences = ", ".join(f"{word} {chance:.2f}" for word, chance in answer.words)
    return [
        *_faults(mistake),
        *[f"confidences: {confidences}"] * bool(confidences),
        *[f"the reference cannot be said: {answer.unsayable}"] * bool(answer.unsayable),
    ]


def _faults(mistake: Mistake) -> list[str]:
    """What went wrong beyond the words."""
    recording, answer, pair, meaning = mistake
    if answer.status != "match":
        best = f"; the best path was {answer.nbest[0][0]!r}" if answer.nbest else ""
        labels = ", ".join(f"{name}: {value}" for name, value in (recording.slots or {}).items())
        rejection = f"rejected with match score {answer.match_score:.2f} ({answer.reason}){best}"
        return [
            rejection,
            *[f"doubtful: {', '.join(answer.doubtful)}"] * bool(answer.doubtful),
            *[f"the decoder heard {answer.heard!r}"] * bool(answer.heard),
            *[f"labelled {labels}"] * bool(labels),
        ]
    if meaning is None:
        wrongly_accepted = pair is not None and not pair.reference.strip()
        return [f"accepted with match score {answer.match_score:.2f}"] if wrongly_accepted else []
    lines = [] if pair else [f"recognized {answer.text!r}"]
    if not meaning.intent_right:
        lines.append(f"intent: {answer.intent or '(nothing)'}, labelled {recording.intent}")
    labelled = recording.slots or {}
    return lines + [
        f"{name}: {slot_value(answer.slots, name) or '(nothing)'}, labelled {labelled[name]}"
        for name in meaning.wrong_slots
    ]


def threshold_table(report: Report) -> list[list[str]]:
    """The best threshold under each of a few limits on false accepts."""
    points = report.trade_off()
    chosen = {best_point(points, limit) for limit in _ACCEPT_LIMITS}
    return [["threshold", "false accepts", "false rejects"]] + [
        [f"{threshold:.4f}", percent(accepts), percent(rejects)]
        for threshold, accepts, rejects in sorted(chosen)
    ]
