"""`evaluate` on a large set: wall time with one job and with two, and memory when the set grows tenfold.

The set is AN4's dev recordings, listed again and again under new ids. Wall times need an idle machine.
"""

import argparse
import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.process import run_recognizer
from recipes.places import CORPORA
from recognizer.corpus import read_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--recordings", type=int, default=5000)
    arguments = parser.parse_args()
    an4, large = arguments.corpora / "an4", arguments.recordings
    recordings = read_corpus(an4 / "dev.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        manifest, runs = Path(folder, "set.jsonl"), {}
        for size, jobs in [(1, 1), (large // 10, 1), (large, 1), (large, 2)]:
            rows = (
                {"id": f"{r.id}-{number}", "audio": str(r.audio), "text": r.text, "speaker": r.speaker}
                for number, r in enumerate(islice(cycle(recordings), size))
            )
            manifest.write_text("\n".join(map(json.dumps, rows)))
            options = ["--lm", an4 / "an4.lm", "--jobs", jobs, "--format", "json"]
            runs[size, jobs] = run_recognizer("evaluate", manifest, *options)
    del runs[1, 1]  # it only compiled the graph and the kernels
    print_table(
        ["recordings", "jobs", "wall s", "CPU s", "peak MB of a process", "WER"],
        (
            (
                *key,
                f"{run.wall_seconds:.1f}",
                f"{run.cpu_seconds:.1f}",
                f"{run.megabytes:.0f}",
                wer(run.output),
            )
            for key, run in runs.items()
        ),
    )
    speed_up = runs[large, 1].wall_seconds / runs[large, 2].wall_seconds
    print(f"\nTwo jobs are {speed_up:.2f} times as fast as one.")


def wer(output: str) -> str:
    return f"{json.loads(output)['wer']:.2%}"


if __name__ == "__main__":
    main()
