"""The evidence on made-up paths, whose faults are known, and the fit on made-up trials."""

import dataclasses

import numpy as np
import pytest

from recognizer import load_model
from recognizer.confidence.evidence import AGAINST, EVIDENCE, Path, PathFit
from recognizer.confidence.heard import Heard
from recognizer.confidence.judge import judge
from recognizer.decoding.leeway import Leeway
from recognizer.model import FIRST_SPEECH_UNIT, SILENCE
from recognizer.model.costs import cost_scale
from recognizer.search.trace import Trace
from recognizer.training.calibration import fit_calibration
from recognizer.training.trials import Trial

MODEL = load_model("compact")
# A pause, a word of two phones, a pause, another such word and a pause, of ten frames each.
UNITS = np.array([SILENCE, 50, 51, 0, SILENCE, 52, 53, 0, SILENCE], np.int32)
WORDS = np.array([0, 0, 0, 1, 0, 0, 0, 2, 0], np.int32)
ENDS = np.array([10, 15, 20, 20, 30, 35, 40, 40, 50], np.int32)
SPOKEN = np.repeat([False, True, False, True, False], 10)


def heard(speech=SPOKEN, softness=0.0):
    ones = np.ones(len(speech))
    return Heard(
        0.02,
        np.zeros((len(speech), 1)),
        speech,
        0.1 * ones,
        0.1 + 0.8 * speech,
        3 * ones,
        softness * ones,
        np.zeros((len(speech), 0)),
    )


def trace(excess, ends=ENDS):
    templates = MODEL.templates
    rows = np.repeat(templates.template_starts[templates.unit_starts[UNITS]], np.diff(ends, prepend=0))
    return Trace(rows, (0.1 + excess) * cost_scale(MODEL).contrast)


def compared(excess=0.0, speech=SPOKEN, ends=ENDS, **options):
    return PathFit(
        MODEL, heard(speech), Path(UNITS, WORDS, ends, trace(np.zeros(50) + excess, ends)), **options
    )


def within(first, last):
    return (first <= np.arange(50)) & (np.arange(50) < last)


def faults(evidence):
    """The places of the evidence against."""
    return sorted({place for name in AGAINST for place in np.flatnonzero(evidence[name] > 1e-3).tolist()})


def test_a_path_that_fits_has_nothing_against_it():
    evidence = compared().evidence
    assert evidence["is_word"].tolist() == [0, 1, 0, 1, 0]
    assert faults(evidence) == []


def test_a_word_that_fits_badly_is_blamed_alone():
    assert faults(compared(0.5 * within(32, 38)).evidence) == [3]


def test_speech_in_a_gap_counts_unless_it_may_be_passed_over_or_is_garbage():
    extra = within(22, 28)
    assert faults(compared(0.8 * extra, SPOKEN | extra).evidence) == [2]
    assert faults(compared(0.8 * extra, SPOKEN | extra, passable=extra).evidence) == []
    assert faults(compared(0.8 * extra, SPOKEN | extra, garbage=np.array([False, True])).evidence) == []


def test_phones_beyond_the_edge_are_counted_as_lost():
    ends = np.array([0, 0, 20, 20, 30, 35, 40, 40, 50], np.int32)
    assert compared(speech=SPOKEN | within(0, 10), ends=ends).evidence["lost"].tolist() == [0, 1, 0, 0, 0]


def test_a_transcript_counts_by_what_it_saves_where_it_differs():
    comparison = compared(0.3 * SPOKEN)
    comparison.add_transcript(trace(0.3 * within(10, 20) + 0.1 * within(30, 40)), [3])
    np.testing.assert_allclose(comparison.evidence["transcript_gain"][1::2], [0, 2], atol=0.01)
    comparison.add_transcript(trace(0.5 * SPOKEN), [3])
    assert comparison.evidence["transcript_gain"][3] < -1.9


def test_only_an_edge_within_speech_gives_leeway():
    assert not Leeway(MODEL, heard())
    cut = Leeway(MODEL, heard(SPOKEN | within(0, 10)))
    blocks = list(cut.costs([np.ones((50, FIRST_SPEECH_UNIT + 1), "f")]))
    assert cut.cuts == (True, False) and list(map(len, blocks)) == [8, 15, 35]
    assert np.flatnonzero(cut.blurred).tolist() == [0, 1, 2]
    assert [cut.is_near_cut(frame) for frame in (0, 8, 23, 57)] == [True, True, False, False]
    softly = next(Leeway(MODEL, heard(SPOKEN | within(0, 10), softness=2.5)).costs([blocks[1]]))
    assert softly[0, -1] > 2 * blocks[0][0, -1]


@pytest.mark.parametrize("name", sorted(AGAINST))
def test_more_evidence_against_never_helps(each_model, name):
    evidence = np.zeros(500, EVIDENCE)
    for field in EVIDENCE.names:
        evidence[field] = np.random.default_rng(list(field.encode())).exponential(2, len(evidence))
    worse = evidence.copy()
    worse[name] += 1
    before, after = judge(each_model, evidence), judge(each_model, worse)
    assert (after.harmless <= before.harmless + 1e-6).all() and (after.right <= before.right + 1e-6).all()


def test_the_fit_finds_the_chances_that_made_its_trials():
    random, trials = np.random.default_rng(0), []

    def chance_of_a_fault(evidence):
        return evidence["is_word"] / (1 + np.exp(6 - 3 * np.log1p(evidence["left_out"])))

    for _ in range(3000):
        evidence = np.zeros(3, EVIDENCE)
        evidence["is_word"], evidence["left_out"] = [0, 1, 0], [0, random.exponential(6), 0]
        wrong = random.random(3) < chance_of_a_fault(evidence)
        trials.append(Trial("word", evidence, not wrong.any(), wrong))
    model = dataclasses.replace(MODEL, calibration=fit_calibration(trials, pull=0.5, steps=60, stakes={}))
    errors = [
        judge(model, each.evidence).match_score - np.prod(1 - chance_of_a_fault(each.evidence))
        for each in trials[:200]
    ]
    assert np.abs(errors).mean() < 0.03
