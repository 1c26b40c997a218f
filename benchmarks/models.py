"""Times whole SavedModels at batches of 1 and 16, and the processes that load them.

As a program, it takes the arguments of tools/bench.sh, and succeeds if they pick any of its cases.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from measurements import (
    DEEP_TOLERANCE,
    TENSORFLOW,
    Contender,
    Outputs,
    disagreement,
    malloc_settings,
    read_digests,
)

EXAMPLE_SHAPES = {
    "mlp": (20,),
    "lstm": (12, 8),
    "mobilenet_v2_224": (224, 224, 3),
    "resnet50_224": (224, 224, 3),
    "bert_small": (128,),
}
MODEL_CASES = {
    f"model_{model}{suffix}": (model, batch)
    for batch, suffix in [(1, ""), (16, "_batch_16")]
    for model in EXAMPLE_SHAPES
}

MEMORY_CASE = "model_memory"


class Costs(NamedTuple):
    seconds: float
    start_seconds: float
    """From the start of the process to its first result."""
    start_bytes: float
    """The peak of resident memory by the first result."""
    later_bytes: float
    """The same after the timed runs."""


ModelTimings = dict[tuple[str, int], dict[str, Costs]]
"""The least of each cost, for each library, by case and thread count."""


def contenders(threads: int, batch: int) -> Iterator[Contender]:
    yield Contender("tfe", "tfe", {})
    yield Contender("onnxruntime", "onnxruntime", malloc_settings(hugetlb=1))
    # The default malloc takes less memory, and the tuned one less time.
    plain = {"TF_CPP_MIN_LOG_LEVEL": "2", "TF_NUM_INTEROP_THREADS": "-1"}
    variants = [plain, TENSORFLOW | plain] if batch == 1 else [TENSORFLOW | plain]
    if threads > 1:
        variants.append(TENSORFLOW | {"TF_NUM_INTEROP_THREADS": str(threads)})
    for onednn, variant in product("10", variants):
        settings = variant | {"TF_ENABLE_ONEDNN_OPTS": onednn, "OMP_NUM_THREADS": str(threads)}
        yield Contender("tensorflow", f"tensorflow with {settings}", settings)


def model_folder(model: str) -> Path:
    name = Path(model) / "saved_model"
    for folder in os.environ.get("TFE_MODELS", "").split(":"):
        if (folder / name).is_dir():
            return folder / name
    sys.exit(f"error: no folder in TFE_MODELS holds {name}")


def run_process(
    build: Path, contender: Contender, mode: str, case: str, threads: int
) -> tuple[float, list[list[str]]]:
    """The seconds until its first line, and the fields of each line. It gets a core a thread."""
    program = build / "benchmarks" / f"model_{contender.library}"
    model, batch = MODEL_CASES[case]
    arguments = (mode, model_folder(model), threads, batch, *EXAMPLE_SHAPES[model])
    command = [str(each) for each in (program, *arguments)]
    environment = os.environ | contender.environment
    cores = os.sched_getaffinity(0)
    # TensorFlow logs some lines at any level, so the log is shown only after a failure.
    with tempfile.TemporaryFile("w+") as log:
        os.sched_setaffinity(0, sorted(cores)[:threads])
        start = time.perf_counter()
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process:
            os.sched_setaffinity(0, cores)
            assert process.stdout is not None
            first = process.stdout.readline()
            seconds = time.perf_counter() - start
            lines = [first, *process.stdout]
        if process.returncode != 0:
            log.seek(0)
            sys.exit(f"{log.read()}error: {contender.label} failed on {case}")
    return seconds, [line.split("\t") for line in lines]


def time_models(
    build: Path, cases: list[str], thread_counts: list[int], rounds: int
) -> ModelTimings:
    timings: ModelTimings = {}
    references: dict[str, Outputs] = {}
    for round_number, threads, case in product(range(1, rounds + 1), thread_counts, cases):
        print(f"round {round_number} of {rounds}: {case} on {threads}", file=sys.stderr)
        best = timings.setdefault((case, threads), {})
        for contender in contenders(threads, MODEL_CASES[case][1]):
            start_seconds, lines = run_process(build, contender, "time", case, threads)
            (start_bytes, *outputs), (seconds, later_bytes) = lines
            costs = Costs(float(seconds), start_seconds, int(start_bytes), int(later_bytes))
            run = Outputs(case, threads, contender.label, read_digests(outputs))
            library = contender.library
            if problem := disagreement(references.setdefault(case, run), run, DEEP_TOLERANCE):
                sys.exit(f"error: {problem}")
            best[library] = Costs(*map(min, best.get(library, costs), costs))
    return timings


def memory_over_calls(build: Path) -> dict[int, int]:
    """tfe's resident bytes after some counts of calls, up to 50,000."""
    _, lines = run_process(build, next(contenders(2, 1)), "repeat", "model_lstm", 2)
    return {int(calls): int(size) for calls, size in lines[1:]}


def main() -> int:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("filter", nargs="?", default="")
    parser.add_argument("--rounds")
    parser.add_argument("--threads", nargs="+")
    pattern = parser.parse_known_args()[0].filter
    try:
        return 0 if any(re.search(pattern, case) for case in [*MODEL_CASES, MEMORY_CASE]) else 1
    except re.error:
        return 1


if __name__ == "__main__":
    sys.exit(main())
