"""Run the real command, and measure that process alone."""

import json
import subprocess
import sys
import time
from typing import NamedTuple

# A child's peak memory starts at its parent's, so a small process stands in between.
_MEASURE = """
import json, resource, subprocess, sys
output = subprocess.run(sys.argv[1:], check=True, stdout=subprocess.PIPE, text=True).stdout
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024]))
"""


class Run(NamedTuple):
    output: str
    cpu_seconds: float
    megabytes: float
    wall_seconds: float


def run_recognizer(*arguments: object) -> Run:
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "recognizer", *map(str, arguments)]
    started = time.perf_counter()
    output, cpu_seconds, megabytes = json.loads(subprocess.check_output(command))
    return Run(output, cpu_seconds, megabytes, time.perf_counter() - started)
