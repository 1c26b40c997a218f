"""Times tfe beside eager PyTorch on a GPU, in turns in one process, and checks that they agree.

The exit status is 1 if a case fails or the results differ, and 77 if there is no GPU.
"""

import argparse
import ctypes
import json
import math
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import tfe_module
import torch
import with_torch
from gpu_cases import BARE_LAUNCH_TARGET, Case, all_cases

SKIPPED = 77
# A burst is long enough for its one wait not to matter, so the host's clock can time it.
BURST_SECONDS = 0.025
ROUNDS = 7

Runner = Callable[[int], None]


@dataclass(frozen=True)
class Row:
    case: str
    peer: str
    tfe_seconds: float
    peer_seconds: float
    target: float | None
    difference: float | None = None

    @property
    def ratio(self) -> float:
        """How many times as fast as the peer tfe is."""
        return self.peer_seconds / self.tfe_seconds

    @property
    def met(self) -> bool | None:
        return None if self.target is None else self.ratio >= self.target

    def __str__(self) -> str:
        target = "-" if self.target is None else f"{self.target:.2f}"
        verdict = {None: "", True: "met", False: "MISSED"}[self.met]
        return (
            f"{self.case:56} {self.peer:22} {self.tfe_seconds * 1e6:9.1f} "
            f"{self.peer_seconds * 1e6:9.1f} {self.ratio:6.2f} {target:>6} {verdict}"
        )


HEADING = f"{'case':56} {'peer':22} {'tfe us':>9} {'peer us':>9} {'ratio':>6} {'target':>6}"


def seconds_per_call(run: Runner, count: int) -> float:
    start = time.perf_counter()
    run(count)
    return (time.perf_counter() - start) / count


def burst_length(run: Runner) -> int:
    """Also warms up."""
    run(3)
    count = 1
    while (seconds := seconds_per_call(run, count)) * count < BURST_SECONDS / 5:
        count *= 4
    return math.ceil(BURST_SECONDS / seconds)


def time_in_turns(runners: list[Runner], smoke: bool) -> list[float]:
    """The median seconds per call of each. The order rotates, as heat makes clocks drift."""
    if smoke:
        return [seconds_per_call(run, 1) for run in runners]
    counts = [burst_length(run) for run in runners]
    samples: list[list[float]] = [[] for _ in runners]
    for first in range(ROUNDS):
        for turn in range(len(runners)):
            i = (first + turn) % len(runners)
            samples[i].append(seconds_per_call(runners[i], counts[i]))
    return [statistics.median(each) for each in samples]


def checked_difference(
    case: Case, session: tfe_module.Session, variants: list[with_torch.Variant]
) -> float:
    """The largest relative difference between an output of tfe's and the same of a variant's."""
    expected = [variant.outputs() for variant in variants]
    actual = session.compute([output.shape for output in expected[0]])
    worst = 0.0
    for variant, outputs in zip(variants, expected, strict=True):
        for index, (ours, theirs) in enumerate(zip(actual, outputs, strict=True)):
            wanted = theirs.double()
            difference = float((ours.to(wanted.device) - wanted).norm() / wanted.norm())
            # Written so that a NaN is a difference.
            if not difference <= case.tolerance:
                raise RuntimeError(
                    f"output {index} differs from PyTorch's ({variant.label}) by "
                    f"{difference:.1e}, and {case.tolerance:.0e} is allowed"
                )
            worst = max(worst, difference)
    return worst


def measure(case: Case, module: ctypes.CDLL, device: str, smoke: bool) -> list[Row]:
    inputs = case.inputs()
    variants = with_torch.variants(case, inputs, device)
    tf32 = case.precision == "tf32"
    with tfe_module.Session(module, tf32) as session, tfe_module.Session(module, tf32) as bare:
        session.prepare(case.workload, case.dtype, inputs)
        difference = checked_difference(case, session, variants)
        runners: list[Runner] = [session.run]
        runners += [partial(with_torch.run, variant, device) for variant in variants]
        if case.beside_bare_launch:
            bare.prepare("bare_launch", case.dtype, [])
            runners.append(bare.run)
        ours, *theirs = time_in_turns(runners, smoke)

    best, label = min(zip(theirs, (variant.label for variant in variants), strict=False))
    target = None if smoke else case.target
    rows = [Row(case.name, f"PyTorch {label}", ours, best, target, difference)]
    if case.beside_bare_launch:
        target = None if smoke else BARE_LAUNCH_TARGET
        rows.append(Row(case.name, "a bare launch", ours, theirs[-1], target))
    return rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path, help="the shared module built from this folder")
    parser.add_argument("--json", type=Path, help="where to write the results")
    parser.add_argument("--only", type=re.compile, default="", help="a pattern for cases' names")
    parser.add_argument("--strict", action="store_true", help="also fail if a target is missed")
    parser.add_argument(
        "--smoke",
        action="store_true",
        help="only try the harness, on tiny inputs: PyTorch needs no GPU, and times mean nothing",
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device != "cuda" and not arguments.smoke:
        print("skipped: PyTorch finds no GPU")
        return SKIPPED
    cases = [case for case in all_cases(arguments.smoke) if arguments.only.search(case.name)]
    if not cases:
        sys.exit(f"no case matches {arguments.only.pattern}")
    module = tfe_module.load(arguments.module)
    setting = {
        "device": torch.cuda.get_device_name() if device == "cuda" else device,
        "pytorch": torch.__version__,
        "cudnn": torch.backends.cudnn.version(),
        "smoke": arguments.smoke,
    }
    print(", ".join(f"{key}: {value}" for key, value in setting.items()))
    print(HEADING)

    rows: list[Row] = []
    failures: dict[str, str] = {}
    for case in cases:
        try:
            for row in measure(case, module, device, arguments.smoke):
                rows.append(row)
                print(row, flush=True)
        except RuntimeError as error:
            failures[case.name] = str(error)
            print(f"{case.name:56} FAILED: {error}", flush=True)
        # After every case, so that a run which is cut short leaves what it had.
        if arguments.json:
            results = [asdict(row) | {"ratio": row.ratio, "met": row.met} for row in rows]
            report = setting | {"results": results, "failures": failures}
            arguments.json.write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")

    verdicts = [row.met for row in rows if row.met is not None]
    print(f"{sum(verdicts)} of {len(verdicts)} targets met; {len(failures)} case(s) failed")
    return int(bool(failures) or (arguments.strict and not all(verdicts)))


if __name__ == "__main__":
    sys.exit(main())
