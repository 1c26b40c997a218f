"""Runs the benchmark programs, and checks that they compute the same values."""

import os
import signal
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

# Relative to an output's largest element. Orders of summation differ by much less than this, and
# an optimiser's step changes the weights by much more.
TOLERANCE = 2e-4
# Rounding builds up over a model's fifty layers. Among the million windows of a large network's max
# pools, it also changes a few winners.
DEEP_TOLERANCE = 2e-3


def malloc_settings(**settings: int) -> dict[str, str]:
    """Also keeps freed memory in the process, so that large tensors don't fault in new pages."""
    settings |= {"mmap_max": 0, "trim_threshold": 2**32, "top_pad": 2**26}
    return {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{k}={v}" for k, v in settings.items())}


# glibc caches the slivers that aligning a block leaves, which stops it from handing the same block
# out again. Without those caches large outputs stay in the processor's cache, but small ops slow.
# tfe asks for huge pages under large blocks, so the peers get them too.
NO_MALLOC_CACHES = malloc_settings(tcache_count=0, mxfast=0, hugetlb=1)
TENSORFLOW = malloc_settings(hugetlb=1) | {
    "TF_CPP_MIN_LOG_LEVEL": "2",
    "TF_NUM_INTEROP_THREADS": "1",
}
THREAD_VARIABLES = (
    "TFE_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS",
)


@dataclass(frozen=True)
class Contender:
    """A library, with settings that it reads only as it starts."""

    library: str
    label: str
    environment: dict[str, str]


CONTENDERS = (
    Contender("tfe", "tfe", {}),
    Contender("tfe_default_flags", "tfe at default flags", {}),
    Contender("libtorch", "libtorch", malloc_settings()),
    Contender("libtorch", "libtorch without malloc's caches", NO_MALLOC_CACHES),
    Contender("tensorflow", "tensorflow with oneDNN", TENSORFLOW | {"TF_ENABLE_ONEDNN_OPTS": "1"}),
    Contender("tensorflow", "tensorflow", TENSORFLOW | {"TF_ENABLE_ONEDNN_OPTS": "0"}),
)


@dataclass(frozen=True)
class Outputs:
    """What one library computed for a case."""

    case: str
    threads: int
    label: str
    digests: list[list[float]]
    """For each output: its size, its mean magnitude, and samples of its elements."""


class Program:
    """A contender's process. It is stopped between requests, lest its idle threads spin."""

    def __init__(self, build: Path, contender: Contender, threads: int) -> None:
        self.contender = contender
        self.threads = threads
        settings = contender.environment | dict.fromkeys(THREAD_VARIABLES, str(threads))
        self.process = subprocess.Popen(
            [build / "benchmarks" / f"with_{contender.library}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | settings,
            text=True,
        )

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, request: str) -> str:
        assert self.process.stdin is not None and self.process.stdout is not None
        self.process.send_signal(signal.SIGCONT)
        print(request, file=self.process.stdin, flush=True)
        answer: str = self.process.stdout.readline()
        if not answer.endswith("\n"):
            sys.exit(f"error: {self.contender.label} failed at '{request}'")
        self.process.send_signal(signal.SIGSTOP)
        return answer

    def prepare(self, case: str) -> list[Outputs]:
        """Gives the outputs of each variant."""
        variants = []
        for description in self.ask(case).split(";"):
            name, *outputs = description.split("\t")
            label = f"{self.contender.label} ({name})"
            variants.append(Outputs(case, self.threads, label, read_digests(outputs)))
        return variants

    def time(self, variant: int) -> float:
        return float(self.ask(f"time {variant}"))


def read_digests(outputs: list[str]) -> list[list[float]]:
    return [[float(number) for number in output.split()] for output in outputs]


def list_cases(build: Path) -> list[str]:
    with closing(Program(build, CONTENDERS[0], 1)) as program:
        return program.ask("list").split()


@dataclass(frozen=True)
class Bound:
    """The time that a bare loop takes for a case's arithmetic or for its traffic."""

    kind: str
    seconds: float


def measure_bound(build: Path, case: str, threads: int) -> Bound | None:
    command = [str(build / "benchmarks" / "machine_peaks"), str(threads), case]
    fields = subprocess.check_output(command, text=True).split()
    return Bound(fields[0], float(fields[1])) if fields else None


def disagreement(a: Outputs, b: Outputs, tolerance: float = TOLERANCE) -> str | None:
    """Describes the first difference between two libraries' outputs, if there is one."""
    where = f"{a.case} on {b.threads} thread(s): {a.label} and {b.label} differ"
    sizes = [[int(digest[0]) for digest in each.digests] for each in (a, b)]
    if sizes[0] != sizes[1]:
        return f"{where} in their outputs' sizes: {sizes[0]} and {sizes[1]}"
    for output, (left, right) in enumerate(zip(a.digests, b.digests, strict=True)):
        allowed = tolerance * max(abs(value) for value in left[1:])
        for index, (x, y) in enumerate(zip(left[1:], right[1:], strict=True)):
            # Written so that a NaN is a difference.
            if not abs(x - y) <= allowed:
                what = f"sample {index}" if index else "the mean magnitude"
                return f"{where} in {what} of output {output}: {x} and {y}"
    return None
