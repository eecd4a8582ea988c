import json

import pytest

from recognizer import Recognizer
from recognizer.corpus import read_corpus
from recognizer.evaluation import Noise, evaluate
from recognizer.evaluation.noise import read_noise
from recognizer.evaluation.tuning import Trial, _cheapest_safe, tune
from recognizer.model import Settings, read_settings, write_settings
from recognizer.plots.tuning import tuning_figure
from recognizer.support.errors import InputError


def test_tuning_repairs_bad_settings_and_its_figures_hold(
    an4, an4_lm, speech, noises, manifest_of, run_cli, tmp_path
):
    good, dev = an4.settings, speech[:12]
    bad, saved, plot = tmp_path / "bad.json", tmp_path / "tuned.json", tmp_path / "beams.png"
    write_settings(bad, {"word_penalty": -12 * good.language_weight, "threshold": 0.0})
    options = ["--settings", bad, "-o", saved, "--plot", plot, "--false-accepts", 0, "--format", "json"]
    run = run_cli("tune", "--lm", an4_lm, manifest_of(dev + noises), *options)
    before, after = (json.loads(run.stdout)[name] for name in ("before", "after"))
    assert after["error_rate"] < before["error_rate"]
    assert after["false_accept_rate"] == 0
    assert plot.read_bytes().startswith(b"\x89PNG")
    tuned = an4.with_settings(**read_settings(saved))
    assert evaluate(tuned.with_settings(threshold=0.0), dev).wer == after["error_rate"]
    report = evaluate(tuned, dev + noises)
    assert (report.false_accept_rate, report.false_reject_rate) == (0, after["false_reject_rate"])


def test_orders_in_noise_use_each_recordings_frames_once(shared, monkeypatch):
    folder = shared / "corpora/barista"
    recognizer, orders = Recognizer(folder / "barista.gram"), read_corpus(folder / "orders.jsonl")[:2]
    lengths, frames = [], Recognizer.frames
    monkeypatch.setattr(
        Recognizer,
        "frames",
        lambda self, audio, *rest: lengths.append(len(audio)) or frames(self, audio, *rest),
    )
    kitchen = read_noise(folder / "kitchen.flac")
    tuning = tune(recognizer, orders, noises=[Noise(kitchen, 30), Noise(kitchen, -25)])
    assert len([length for length in lengths if length > 16000]) == 4
    assert (tuning.measure, tuning.noise_curve, tuning.rejection) == (
        "orders wrong",
        [(-25, 1), (30, 0)],
        None,
    )
    assert tuning.after.settings.threshold == recognizer.settings.threshold
    beams, noise = tuning_figure(tuning).axes
    assert (len(beams.lines), len(noise.lines)) == (5, 1)


def test_a_narrow_beam_that_is_right_by_luck_is_not_chosen():
    def chosen(error_rates):
        trials = [
            Trial(Settings(beam=beam), rate, beam / 100, None, None, None)
            for beam, rate in enumerate(error_rates, 1)
        ]
        return _cheapest_safe(trials, Settings(beam=4), tolerance=0.001).settings.beam

    assert chosen([0.09, 0.2, 0.1, 0.1, 0.1]) == 3
    assert chosen([0.3, 0.3, 0.2, 0.2, 0.1]) == 5
    assert chosen([0.3, 0.3, 0.2, 0.1, 0.2]) == 4


def test_tuning_needs_speech(an4, noises):
    with pytest.raises(InputError, match="needs readable speech"):
        tune(an4, noises[:1])
