"""Runs the Google Benchmark programs named runtime_*, which time the runtime's own features."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from measurements import TENSORFLOW

SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
SETTINGS_IN_NAMES = ("iterations:", "manual_time", "min_time:", "process_time", "real_time")


class RuntimeTiming(NamedTuple):
    seconds: float
    worst_seconds: float
    """The case's counter of this name, or 0."""


def run_program(program: Path) -> dict[str, RuntimeTiming]:
    # TensorFlow's async mode is faster when oneDNN doesn't rewrite each op.
    settings = TENSORFLOW | {"TF_ENABLE_ONEDNN_OPTS": "0"} if "tensorflow" in program.name else {}
    report = subprocess.check_output(
        [program, "--benchmark_format=json"], env=os.environ | settings, text=True
    )
    timings = {}
    for run in json.loads(report)["benchmarks"]:
        if run.get("error_occurred"):
            sys.exit(f"error: {run['name']}: {run['error_message']}")
        if run["run_type"] == "iteration":
            parts = [p for p in run["name"].split("/") if not p.startswith(SETTINGS_IN_NAMES)]
            seconds = run["real_time"] * SECONDS_PER_UNIT[run["time_unit"]]
            timings["/".join(parts)] = RuntimeTiming(seconds, run.get("worst_seconds", 0.0))
    return timings


def time_runtime(build: Path, rounds: int) -> dict[str, RuntimeTiming]:
    """Each case's best round. The programs take turns, as the libraries do."""
    programs = sorted(
        path
        for path in (build / "benchmarks").glob("runtime_*")
        if path.is_file() and os.access(path, os.X_OK)
    )
    best: dict[str, RuntimeTiming] = {}
    for round_number in range(1, rounds + 1):
        print(f"runtime round {round_number} of {rounds}", file=sys.stderr)
        for program in programs:
            for case, timing in run_program(program).items():
                best[case] = min(best.get(case, timing), timing)
    return best
