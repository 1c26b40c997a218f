"""Runs clang-tidy on everything that a build folder compiles, and on every header of the library.

Parsing the headers is most of the work, so each folder's sources are checked as one generated
file. File-local names must therefore be unique within a folder.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PARSER_FLAGS = ("-I", "-isystem", "-D", "-std=", "--std=", "-march=")


@dataclass
class Unit:
    """The files of one folder, and every flag that any of them needs."""

    files: dict[Path, None] = field(default_factory=dict)
    flags: dict[str, None] = field(default_factory=dict)

    def source(self) -> str:
        """Includes each file, with its `main` renamed so that programs can share a unit."""
        return "".join(
            f'#define main main_{index}\n#include "{path}"  // NOLINT\n#undef main\n'
            for index, path in enumerate(self.files)
        )


def find_units(build: Path) -> dict[str, Unit]:
    units: dict[str, Unit] = defaultdict(Unit)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = (build / entry["file"]).resolve()
        if path.is_relative_to(build) or path.is_relative_to(ROOT / "subprojects"):
            continue
        if path.suffix == ".c":  # A unit is C++.
            continue
        unit = units[path.parent.relative_to(ROOT).as_posix()]
        unit.files[path] = None
        words = shlex.split(entry["command"])
        unit.flags.update({word: None for word in words if word.startswith(PARSER_FLAGS)})
    units["src"].files.update(dict.fromkeys(sorted((ROOT / "include").rglob("*.hpp"))))
    return units


def check(build: Path, folder: str, unit: Unit) -> bool:
    source = build / "tidy" / (folder.replace("/", "_") + ".cpp")
    source.parent.mkdir(exist_ok=True)
    source.write_text(unit.source())
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source)]
    # The kernels are checked once, with src/, and not again with each of their callers.
    flags = [*unit.flags, "-DTFE_PRECOMPILED", "-Wno-return-type"]
    start = time.monotonic()
    run = subprocess.run(
        [*command, "--", *flags], cwd=build, capture_output=True, text=True, check=False
    )
    verdict = "clean" if run.returncode == 0 else f"FAILED\n{run.stdout}{run.stderr}"
    print(f"clang-tidy {folder} ({time.monotonic() - start:.0f} s): {verdict}", flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder, not a unity build")
    parser.add_argument("folders", nargs="*", help="such as tests/core; by default, all")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    units = find_units(build)
    folders = [folder.rstrip("/") for folder in arguments.folders] or list(units)
    if unknown := set(folders) - set(units):
        parser.error(f"{build} compiles nothing in {', '.join(sorted(unknown))}")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        clean = list(pool.map(partial(check, build), folders, [units[name] for name in folders]))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
