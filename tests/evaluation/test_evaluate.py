import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import av
import jiwer
import numpy as np
import pytest
import soundfile

from recognizer import Recognizer
from recognizer.audio import read_audio
from recognizer.corpus import read_corpus
from recognizer.evaluation import Noise, evaluate
from recognizer.evaluation.formats import ctm_lines, trn_line
from recognizer.evaluation.runner import resumable
from recognizer.support.errors import InputError
from recognizer.support.files import bundled


def repeatable(figures):
    return {
        name: value
        for name, value in figures.items()
        if name not in ("cpu_seconds", "real_time_factor", "resumed")
    }


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture(scope="module")
def serial(an4, speech):
    return evaluate(an4, speech).to_json()


def test_figures_equal_jiwers_on_the_decoded_text(an4, speech, serial):
    peer = jiwer.process_words(
        [r.text.lower() for r in speech], [an4.decode(r.audio).text.lower() for r in speech]
    )
    assert (serial["wer"], serial["insertions"]) == (peer.wer, peer.insertions)
    assert serial["lattice_oracle_wer"] <= serial["nbest_oracle_wer"] < serial["wer"] < 0.5


def test_order_and_jobs_change_nothing(an4, speech, serial):
    assert repeatable(evaluate(an4, speech, jobs=2).to_json()) == repeatable(serial)
    backwards = evaluate(an4, speech[::-1]).to_json()
    for name in ("wer", "wer_interval", "speakers", "lattice_oracle_wer"):
        assert backwards[name] == serial[name]


def test_a_bad_recording_is_counted_and_listed(an4_lm, speech, manifest_of, run_cli, tmp_path):
    lost = replace(speech[1], audio=tmp_path / "lost.wav", text="a b c d e f g")
    run = run_cli("evaluate", "--lm", an4_lm, manifest_of([speech[0], lost]), "--format", "json")
    figures = json.loads(run.stdout)
    assert run.returncode == 1
    assert f"error: {lost.id}: {lost.audio}: No such file" in run.stderr
    assert [entry["id"] for entry in figures["failed"]] == [lost.id]
    assert figures["deletions"] >= 7
    assert figures["wer"] < 1


def test_noise_curve_on_orders(shared, manifest_of, run_cli):
    folder = shared / "corpora/barista"
    manifest = manifest_of(read_corpus(folder / "orders.jsonl")[:6])
    options = ["--noise", folder / "kitchen.flac", "--snr", 30, "--snr", -25, "--format", "json"]
    run = run_cli("evaluate", "--grammar", folder / "barista.gram", manifest, *options)
    quiet, loud = map(json.loads, run.stdout.splitlines())
    assert (quiet["snr_db"], loud["snr_db"], quiet["wer"]) == (30, -25, None)
    assert quiet["orders_right"] > 0.6 > loud["orders_right"]


def test_wrong_usage(run_cli):
    assert run_cli("evaluate", "--lm", "a.lm", "set.jsonl", "--snr", 6).returncode == 2
    assert run_cli("evaluate", "--lm", "a.lm", "set.jsonl", "--report", "set.jsonl").returncode == 2


def test_a_killed_run_resumes(an4_lm, speech, serial, manifest_of, run_cli, tmp_path):
    blocking = tmp_path / "blocking.flac"
    os.mkfifo(blocking)
    manifest = manifest_of([*speech[:20], replace(speech[20], audio=blocking), *speech[21:]])
    arguments = ["evaluate", "--model", "compact", "--lm", str(an4_lm), str(manifest), "--format", "json"]
    journals = tmp_path / "cache/evaluations"
    others_journals = shutil.ignore_patterns(journals.name)
    shutil.copytree(os.environ["RECOGNIZER_CACHE"], journals.parent, ignore=others_journals)
    environment = os.environ | {"RECOGNIZER_CACHE": str(journals.parent)}
    with subprocess.Popen([sys.executable, "-m", "recognizer", *arguments], env=environment) as first:
        try:
            wait_until(lambda: sum(path.read_text().count("\n") for path in journals.glob("*")) == 20)
        finally:
            first.kill()
    blocking.unlink()
    shutil.copy(speech[20].audio, blocking)
    resumed = json.loads(run_cli(*arguments, env=environment).stdout)
    assert resumed["resumed"] == 20
    assert repeatable(resumed) == json.loads(json.dumps(repeatable(serial)))
    assert list(journals.glob("*")) == []


def test_results_are_reused_only_for_the_same_work(an4, speech, tmp_path):
    results = tmp_path / "results.jsonl"
    recordings = [replace(r, audio=tmp_path / r.audio.name) for r in speech[:3]]
    for original in speech[:3]:
        shutil.copy(original.audio, tmp_path)

    def reused(recognizer=an4, **options):
        with resumable(recognizer, results) as journal:
            return evaluate(recognizer, recordings, journal=journal, **options).resumed

    assert [reused(), reused()] == [0, 3]
    results.write_bytes(results.read_bytes()[:-30])
    assert [reused(), reused()] == [2, 3]
    shutil.copy(speech[5].audio, recordings[0].audio)
    assert reused() == 2
    hiss = np.random.default_rng(0).normal(size=9000)
    assert [reused(noise=Noise(*level)) for level in [(hiss, 6), (hiss, 6), (hiss, 7), (-hiss, 6)]] == [
        0,
        3,
        0,
        0,
    ]
    (tmp_path / "phrases.txt").write_text("yes\nno\n")
    for other in (an4.with_settings(max_active=77), Recognizer(tmp_path / "phrases.txt")):
        with pytest.raises(InputError, match="another model, language, settings"):
            reused(other)
    with resumable(an4, results), pytest.raises(InputError, match="another run"):
        reused()
    results.write_text("my notes")
    with pytest.raises(InputError, match="results.jsonl:1: not a line"):
        reused()
    assert results.read_text() == "my notes"


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, all on loopback."""
    pytest.importorskip("distributed")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = []

    def start(program, *options):
        log = tmp_path / f"{len(processes)}.log"
        with log.open("w") as file:
            command = [sys.executable, "-m", f"distributed.cli.{program}", *options, *local]
            processes.append(subprocess.Popen(command, stderr=file, cwd=tmp_path))
        return log

    try:
        log = start("dask_scheduler", "--port", "0")
        address = wait_until(lambda: re.search(r"Scheduler at: +(tcp://127\S+)\n", log.read_text()))[1]
        logs = [start("dask_worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs))
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cluster_equals_the_serial_run_though_a_worker_dies(an4, speech, cluster):
    address, (scheduler, worker, _) = cluster
    # More recordings than are sent ahead, so that work is left when the worker dies.
    many = [replace(r, id=f"{r.id}-{n}", start=0.1 * n, end=0.1 * n + 0.5) for n in range(5) for r in speech]

    def killing(process):
        def progress(steps, name, total):
            for number, step in enumerate(steps):
                if number == 10:
                    process.kill()
                yield step

        return progress

    report = evaluate(an4, many, scheduler=address, progress=killing(worker))
    assert worker.poll() is not None
    assert report.failed == []
    assert repeatable(report.to_json()) == repeatable(evaluate(an4, many).to_json())
    with pytest.raises(InputError, match="lost the Dask scheduler"):
        evaluate(an4, many, scheduler=address, progress=killing(scheduler))


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs Debian's sctk")
def test_sclite_reads_our_trn_and_ctm(an4, speech, serial, tmp_path):
    results = {r.id: an4.decode(r.audio) for r in speech}
    ordered = sorted(speech, key=lambda r: r.id)
    files = {
        "ref.trn": [f"{r.text} ({r.id})" for r in ordered],
        "hyp.trn": [trn_line(r.id, results[r.id]) for r in ordered],
        "ref.stm": [f"{r.id} 1 {r.speaker} 0 100 {r.text}" for r in ordered],
        "hyp.ctm": [line for r in ordered for line in ctm_lines(r.id, results[r.id])],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    for inputs in ("-r ref.trn trn -h hyp.trn trn -i spu_id", "-r ref.stm stm -h hyp.ctm ctm"):
        output = subprocess.check_output(
            f"sctk sclite {inputs} -o rsum stdout".split(), cwd=tmp_path, text=True
        )
        _, words, _, _, _, _, errors = map(int, re.findall(r"\d+", re.search(r"\| Sum .*", output)[0])[:7])
        assert (words, errors / words) == (serial["words"], serial["wer"])


def test_one_clip_gives_the_same_words_in_every_form(shared, tmp_path):
    folder = shared / "corpora/barista"
    recognizer = Recognizer(folder / "barista.gram")
    original = read_corpus(folder / "orders.jsonl")[0].audio
    samples = read_audio(original)
    forms = [(f"{kind}.wav", samples, 16000, {"subtype": kind}) for kind in ("PCM_24", "FLOAT", "ULAW")]
    forms += [(f"a.{kind}", samples, 16000, {}) for kind in ("wavex", "flac", "mp3", "nist")]
    forms += [(f"{g}.wav", np.outer(samples, g), 16000, {}) for g in ((1, 1), (0, 1), (1, -1), (0.0316,))]
    for rate in (8000, 44100, 48000):
        resampled = np.fft.irfft(np.fft.rfft(samples), len(samples) * rate // 16000) * rate / 16000
        forms.append((f"{rate}.wav", resampled, rate, {}))
    for name, data, rate, options in forms:
        soundfile.write(tmp_path / name, data, rate, **options)
    with av.open(str(tmp_path / "a.m4a"), "w") as container:
        stream = container.add_stream("aac", rate=16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = 16000
        container.mux([*stream.encode(frame), *stream.encode(None)])
    expected = recognizer.decode(original).text
    assert "light roast" in expected
    heard = {path.name: recognizer.decode(path).text for path in tmp_path.iterdir()}
    assert heard == dict.fromkeys(heard, expected)


def test_near_misses_are_made_from_a_test_set(shared, manifest_of, run_cli):
    orders = manifest_of(read_corpus(shared / "corpora/barista/orders.jsonl")[:4])
    command = "evaluate", orders, "--grammar", shared / "corpora/barista/barista.gram", "--near-misses"
    strict, lax = (
        json.loads(run_cli(*command, "--format", "json", *more).stdout) for more in ([], ["--no-reject"])
    )
    assert set(strict["near_misses"]) == {"word_missing", "broken_off", "two_in_one"}
    assert all(share["accepted"] == share["trials"] >= 3 for share in lax["near_misses"].values())
    assert sum(share["accepted"] for share in strict["near_misses"].values()) <= 1


def test_a_slots_column_is_matched_in_any_letter_case(run_cli, tmp_path):
    latte = bundled("data", "samples", "latte.flac")
    (table := tmp_path / "set.csv").write_text(
        f"id,audio,slot.Size,slot.DRINK\n1,{latte},large,latte\n2,{latte},small,latte\n"
    )
    figures = json.loads(run_cli("evaluate", table, "--grammar", "coffee", "--format", "json").stdout)
    assert (figures["right_matches"], figures["wrong_matches"], figures["refusals"]) == (1, 1, 0)
