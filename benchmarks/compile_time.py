"""Times the build of the smallest program in tfe and in LibTorch, and weighs the result."""

import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAMS = {
    "smallest_libtorch": "LibTorch",
    "smallest_header_only": "tfe, header-only",
    "smallest_precompiled": "tfe, precompiled",
}
# What our own build adds to a user's plain -O2.
OWN_WORDS = ("ccache", "sccache", "-march=native", "-DNDEBUG")


def build_commands(build: Path, target: str) -> list[list[str]]:
    """The commands that compile and link `target` itself."""
    listing = subprocess.check_output(["ninja", "-t", "commands", target], cwd=build, text=True)
    lines = [line for line in listing.splitlines() if f"{target}.p/" in line]
    return [
        [word for word in shlex.split(line) if Path(word).name not in OWN_WORDS] for line in lines
    ]


def build_seconds(build: Path, target: str) -> float:
    commands = build_commands(build, target)
    (build / f"{target}.p").mkdir(exist_ok=True)
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=build, check=True)
    return time.perf_counter() - start


def stripped_bytes(program: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder) / "stripped"
        subprocess.run(["strip", "-o", stripped, program], check=True)
        return stripped.stat().st_size


def compile_table(build: Path, rounds: int) -> list[list[str]]:
    """A heading, and a row for each program. Each must also run."""
    subprocess.run(["ninja", "src/libtfe.a"], cwd=build, stdout=sys.stderr, check=True)
    timings = [
        [build_seconds(build, f"benchmarks/{name}") for name in PROGRAMS] for _ in range(rounds)
    ]
    least = [min(seconds) for seconds in zip(*timings, strict=True)]

    rows = [["Smallest program", "Compile and link, -O2", "Share of LibTorch's", "Stripped size"]]
    for (name, title), seconds in zip(PROGRAMS.items(), least, strict=True):
        program = build / "benchmarks" / name
        subprocess.run([program], stdout=subprocess.DEVNULL, check=True)
        size = f"{stripped_bytes(program) / 1000:,.0f} kB"
        if name == "smallest_libtorch":
            size += " and its shared libraries"
        rows.append([title, f"{seconds:.1f} s", f"{seconds / least[0]:.2f}", size])
    return rows
