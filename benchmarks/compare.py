"""Times tfe beside LibTorch, TensorFlow and ONNX Runtime. Run it through tools/bench.sh.

The libraries take turns over several rounds, so that a slow spell of the machine hits them all,
and each one's least time counts. It fails if their values differ.
"""

import argparse
import json
import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from chart import draw_chart
from compile_time import compile_table
from measurements import list_cases
from models import MEMORY_CASE, MODEL_CASES, ModelTimings, memory_over_calls, time_models
from op_cases import time_cases
from report import (
    model_table,
    print_markdown,
    runtime_table,
    speed_table,
    start_table,
    summary_table,
)
from results import Timing, Timings
from runtime import time_runtime

Record = dict[str, object]


def steady_timings(costs: ModelTimings) -> Timings:
    timings: Timings = {}
    for (case, threads), by_library in costs.items():
        seconds = {library: each.seconds for library, each in by_library.items()}
        timings.setdefault(case, {})[threads] = Timing(seconds)
    return timings


def case_records(timings: Timings) -> list[Record]:
    return [
        {"case": case, "threads": threads, **asdict(timing)}
        for case, by_threads in timings.items()
        for threads, timing in by_threads.items()
    ]


def start_records(timings: ModelTimings) -> list[Record]:
    return [
        {
            "case": f"{case}_start",
            "threads": threads,
            "seconds": {library: each.start_seconds for library, each in costs.items()},
            "peak_bytes": {library: each.start_bytes for library, each in costs.items()},
        }
        for (case, threads), costs in timings.items()
    ]


def write_json(path: Path, records: list[Record]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(records, indent=2) + "\n")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench.sh", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for cases")
    parser.add_argument("--rounds", type=positive, default=2)
    parser.add_argument("--threads", type=positive, nargs="+", default=[1, 2])
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--json", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    build = arguments.build.resolve()

    # For such a filter, tools/bench.sh builds only the models' programs.
    all_cases = [] if re.fullmatch(r"model\w*", arguments.filter) else list_cases(build)
    names = [*all_cases, *MODEL_CASES, MEMORY_CASE, "runtime", "growth", "compile"]
    chosen = [name for name in names if re.search(arguments.filter, name)]
    if not chosen:
        parser.error(f"'{arguments.filter}' matches none of: {', '.join(names)}")

    cases = [name for name in chosen if name in all_cases]
    models = [name for name in chosen if name in MODEL_CASES]
    timings: Timings = {}
    if cases or models:
        arguments.json.unlink(missing_ok=True)
    if cases:
        timings = time_cases(build, cases, arguments.threads, arguments.rounds)
        write_json(arguments.json, case_records(timings))
        print_markdown(speed_table(timings))
    if models:
        costs = time_models(build, models, arguments.threads, arguments.rounds)
        timings |= steady_timings(costs)
        write_json(arguments.json, case_records(timings) + start_records(costs))
        print_markdown(model_table(steady_timings(costs)))
        print_markdown(start_table(costs))
    if timings:
        print_markdown(summary_table(timings))
        print("\nAll libraries computed the same values.")
        draw_chart(arguments.json.with_suffix(".svg"), timings, arguments.threads[0])
    if MEMORY_CASE in chosen:
        resident = memory_over_calls(build)
        rows = [[f"{calls:,}", f"{size // 1000:,}"] for calls, size in resident.items()]
        print_markdown([["Calls of the LSTM", "Resident memory, kB"], *rows])
    if "runtime" in chosen:
        print_markdown(runtime_table(time_runtime(build, arguments.rounds)))
    if "growth" in chosen:
        sys.stdout.flush()
        subprocess.run([build / "benchmarks" / "growth"], check=True)
    if "compile" in chosen:
        print_markdown(compile_table(build, rounds=min(arguments.rounds, 2)))


if __name__ == "__main__":
    try:
        main()
    except re.error as error:
        sys.exit(f"error: the filter is not a regular expression: {error}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {error}")
