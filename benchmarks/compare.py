"""Times tfe beside LibTorch and TensorFlow. Run it through tools/bench.sh.

The libraries take turns over several rounds, so that a slow spell of the machine hits them all,
and each one's least time counts. It fails if their values differ.
"""

import argparse
import json
import math
import re
import subprocess
import sys
from pathlib import Path

from compile_time import compile_table
from measurements import CONTENDERS, Measurement, disagreement, list_cases, measure
from models import MEMORY_CASE, MODEL_CASES, ModelTimings, memory_over_calls, time_models
from runtime import RuntimeTiming, time_runtime

LIBRARIES = {"tfe": "tfe", "libtorch": "LibTorch", "tensorflow": "TensorFlow"}

Timings = dict[tuple[str, int], dict[str, float]]
"""Each library's seconds, by case and thread count."""

Record = dict[str, object]


def time_cases(build: Path, cases: list[str], thread_counts: list[int], rounds: int) -> Timings:
    timings: Timings = {
        (case, threads): dict.fromkeys(LIBRARIES, math.inf)
        for threads in thread_counts
        for case in cases
    }
    references: dict[str, Measurement] = {}
    for round_number in range(1, rounds + 1):
        print(f"round {round_number} of {rounds}", file=sys.stderr)
        for threads in thread_counts:
            for contender in CONTENDERS:
                for run in measure(build, contender, cases, threads):
                    if problem := disagreement(references.setdefault(run.case, run), run):
                        sys.exit(f"error: {problem}")
                    seconds = timings[run.case, threads]
                    seconds[run.library] = min(seconds[run.library], run.seconds)
    return timings


def microseconds(seconds: float) -> str:
    """To three significant digits, or to the nearest microsecond."""
    value = seconds * 1e6
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def speed_table(timings: Timings) -> list[list[str]]:
    titles = [f"{title}, µs" for title in LIBRARIES.values()]
    rows = [["Case", "Threads", *titles, "Faster peer / tfe"]]
    for (case, threads), seconds in timings.items():
        ratio = min(seconds["libtorch"], seconds["tensorflow"]) / seconds["tfe"]
        rows.append([case, str(threads), *map(microseconds, seconds.values()), f"{ratio:.2f}"])
    return rows


def model_table(timings: ModelTimings) -> list[list[str]]:
    rows = [["Model at batch 1", "Threads", "tfe, µs", "TensorFlow, µs", "TensorFlow / tfe"]]
    for (case, threads), costs in timings.items():
        ours, theirs = (each.seconds for each in costs.values())
        times = map(microseconds, (ours, theirs))
        rows.append([case, str(threads), *times, f"{theirs / ours:.2f}"])
    return rows


def start_table(timings: ModelTimings) -> list[list[str]]:
    titles = ["First result, ms", "Peak by then, MB", "Peak after many, MB"]
    rows = [["Whole process: tfe, TensorFlow, ratio", "Threads", *titles]]
    for (case, threads), costs in timings.items():
        columns = zip(
            *(
                (each.start_seconds * 1e3, each.start_bytes / 1e6, each.later_bytes / 1e6)
                for each in costs.values()
            ),
            strict=True,
        )
        cells = [f"{ours:.1f}, {theirs:.0f}, {theirs / ours:4.1f}" for ours, theirs in columns]
        rows.append([case, str(threads), *cells])
    return rows


def model_records(timings: ModelTimings) -> list[Record]:
    records: list[Record] = []
    for (case, threads), costs in timings.items():
        seconds = {library: each.seconds for library, each in costs.items()}
        records.append({"case": case, "threads": threads, "seconds": seconds})
        records.append(
            {
                "case": f"{case}_start",
                "threads": threads,
                "seconds": {library: each.start_seconds for library, each in costs.items()},
                "peak_bytes": {library: each.start_bytes for library, each in costs.items()},
            }
        )
    return records


def runtime_table(timings: dict[str, RuntimeTiming]) -> list[list[str]]:
    rows = [["Runtime case", "Time, µs", "Worst, µs"]]
    for case, (seconds, worst) in sorted(timings.items()):
        rows.append([case, microseconds(seconds), microseconds(worst) if worst else ""])
    return rows


def print_markdown(rows: list[list[str]]) -> None:
    """Prints a heading and rows, with the first column aligned left and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print()
    for first, *others in [rows[0], rule, *rows[1:]]:
        cells = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)


def case_records(timings: Timings) -> list[Record]:
    return [
        {"case": case, "threads": threads, "seconds": seconds}
        for (case, threads), seconds in timings.items()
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
    parser.add_argument("--rounds", type=positive, default=4)
    parser.add_argument("--threads", type=positive, nargs="+", default=[1, 2])
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--json", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    build = arguments.build.resolve()

    # For such a filter, tools/bench.sh builds only the models' programs.
    all_cases = [] if re.fullmatch(r"model\w*", arguments.filter) else list_cases(build)
    names = [*all_cases, *MODEL_CASES, MEMORY_CASE, "runtime", "compile"]
    chosen = [name for name in names if re.search(arguments.filter, name)]
    if not chosen:
        parser.error(f"'{arguments.filter}' matches none of: {', '.join(names)}")

    cases = [name for name in chosen if name in all_cases]
    models = [name for name in chosen if name in MODEL_CASES]
    records: list[Record] = []
    if cases or models:
        arguments.json.unlink(missing_ok=True)
    if cases:
        timings = time_cases(build, cases, arguments.threads, arguments.rounds)
        records += case_records(timings)
        write_json(arguments.json, records)
        print_markdown(speed_table(timings))
        print("\nAll three libraries computed the same values.")
    if models:
        costs = time_models(build, models, arguments.threads, min(arguments.rounds, 2))
        write_json(arguments.json, records + model_records(costs))
        print_markdown(model_table(costs))
        print_markdown(start_table(costs))
        print("\nBoth libraries computed the same values.")
    if MEMORY_CASE in chosen:
        resident = memory_over_calls(build)
        rows = [[f"{calls:,}", f"{size // 1000:,}"] for calls, size in resident.items()]
        print_markdown([["Calls of the LSTM", "Resident memory, kB"], *rows])
    if "runtime" in chosen:
        print_markdown(runtime_table(time_runtime(build, arguments.rounds)))
    if "compile" in chosen:
        print_markdown(compile_table(build, rounds=min(arguments.rounds, 2)))


if __name__ == "__main__":
    try:
        main()
    except re.error as error:
        sys.exit(f"error: the filter is not a regular expression: {error}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {error}")
