"""Times single ops and training steps.

A shared machine's speed can halve for seconds at a time. So all libraries have a case ready at
once, and take turns of some milliseconds. Each one's least time counts.
"""

import sys
from contextlib import ExitStack, closing
from pathlib import Path

from measurements import (
    CONTENDERS,
    DEEP_TOLERANCE,
    TOLERANCE,
    Program,
    disagreement,
    measure_bound,
)
from results import Timing, Timings

TURNS_PER_ROUND = 4


def checked_variants(programs: list[Program], case: str) -> list[tuple[Program, int]]:
    outputs = {program: program.prepare(case) for program in programs}
    tolerance = DEEP_TOLERANCE if case.startswith("cnn_step") else TOLERANCE
    for variants in outputs.values():
        for variant in variants:
            if problem := disagreement(outputs[programs[0]][0], variant, tolerance):
                sys.exit(f"error: {problem}")
    return [(program, i) for program in programs for i in range(len(outputs[program]))]


def take_turns(variants: list[tuple[Program, int]], timing: Timing) -> None:
    for turn in range(TURNS_PER_ROUND):
        times = {(program, i): program.time(i) for program, i in variants}
        for (program, _), seconds in times.items():
            timing.note(program.contender.library, seconds)
        if turn > 0:
            # A variant that is this far behind its own library's best can't be that best.
            variants = [
                (program, i)
                for program, i in variants
                if times[program, i] < 2.5 * timing.seconds[program.contender.library]
            ]


def time_cases(build: Path, cases: list[str], thread_counts: list[int], rounds: int) -> Timings:
    timings = {case: {threads: Timing() for threads in thread_counts} for case in cases}
    for round_number in range(1, rounds + 1):
        for threads in thread_counts:
            print(f"round {round_number} of {rounds} on {threads} thread(s)", file=sys.stderr)
            with ExitStack() as running:
                programs = [
                    running.enter_context(closing(Program(build, contender, threads)))
                    for contender in CONTENDERS
                ]
                for case in cases:
                    variants = checked_variants(programs, case)
                    timing = timings[case][threads]
                    timing.note_bound(measure_bound(build, case, threads))
                    take_turns(variants, timing)
                    timing.note_bound(measure_bound(build, case, threads))
    return timings
