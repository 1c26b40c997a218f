"""Runs clang-tidy on everything that a build folder compiles, and on every header of the library.

Walking the headers is most of the work, so the sources are checked as a few generated files.
File-local names must therefore be unique within a unit.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCOPE_PLUGIN = ROOT / "tools" / "tidy_scope.cpp"
PARSER_FLAGS = ("-I", "-isystem", "-D", "-std=", "--std=", "-march=")
# The unit with the library's sources is also Clang's check of them, with warnings as errors.
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]

# A file joins the first unit that has its folder. tests/build/ ends its unit, since it defines the
# platform macros.
UNITS = {
    "plugin": ["tools/tidy_scope.cpp"],
    "cuda": [
        *(f"{folder}/cuda" for folder in ("include/tfe", "src", "tests", "examples", "benchmarks")),
        "tests/mpi",  # It is built with the stand-in's flags.
    ],
    "remote": [
        "include/tfe/distributed/remote",
        "src/remote",
        "tests/remote",
        "benchmarks/remote",
    ],
    "numeric": [f"tests/{name}" for name in ("autodiff", "cpu", "math", "ops", "testing", "train")],
    "library": ["include", "src", "tools", "tests/build"],
    "programs": ["examples", "benchmarks", "tests/examples"],
    "runtime": ["tests"],
}


def included(path: Path, index: int) -> str:
    """Includes a file, with its `main` renamed so that programs can share a unit."""
    text = f'#define main main_{index}\n#include "{path}"  // NOLINT\n#undef main\n'
    source = path.read_text()
    if path.parent != ROOT / "examples" or "struct tfe::" in source:
        return text
    # Examples have no namespace of their own, so they get one, with their headers outside it.
    headers = "".join(re.findall(r"^#include .*\n", source, re.MULTILINE))
    headers = headers.replace("\n", "  // NOLINT\n")
    return f"{headers}namespace example_{index} {{\n{text}}}\n"


@dataclass
class Unit:
    """Some files, and every flag that any of them needs."""

    files: dict[Path, None] = field(default_factory=dict)
    flags: dict[str, None] = field(default_factory=dict)

    def source(self) -> str:
        return "".join(included(path, index) for index, path in enumerate(self.files))


def sources_in(path: Path, build: Path) -> Iterator[Path]:
    """The file itself, or what it gathers if Meson made it."""
    if not path.is_relative_to(build):
        yield path
        return
    # One that wraps a .cu file exists only after a build.
    text = path.read_text() if path.exists() else ""
    for name in re.findall(r"^#include ?<(.*)>", text, re.MULTILINE):
        yield from sources_in((build / name).resolve(), build)


def plugin_flags() -> list[str]:
    headers = subprocess.check_output(["llvm-config-19", "--includedir"], text=True).strip()
    return ["-std=c++20", f"-isystem{headers}"]


def compiled_files(build: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each file with its command."""
    yield SCOPE_PLUGIN, plugin_flags()
    for header in sorted((ROOT / "include").rglob("*.hpp")):
        yield header, []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for path in sources_in((build / entry["file"]).resolve(), build):
            yield path, shlex.split(entry["command"])
    for folder in UNITS["cuda"]:
        yield from ((source, []) for source in sorted((ROOT / folder).rglob("*.cu")))


def find_units(build: Path) -> dict[str, Unit]:
    units = {name: Unit() for name in UNITS}
    unplaced = [
        (path, command)
        for path, command in compiled_files(build)
        if path.suffix != ".c" and not path.is_relative_to(ROOT / "subprojects")
    ]
    for name, folders in UNITS.items():
        for folder in folders:
            for path, command in unplaced:
                if path.is_relative_to(ROOT / folder):
                    units[name].files[path] = None
                    flags = [word for word in command if word.startswith(PARSER_FLAGS)]
                    units[name].flags.update(dict.fromkeys(flags))
            unplaced = [each for each in unplaced if each[0] not in units[name].files]
    if unplaced:
        sys.exit(f"error: {unplaced[0][0]} is in none of the units of {__file__}")
    return units


def tidy(build: Path, name: str, text: str, flags: list[str]) -> subprocess.CompletedProcess[str]:
    source = build / "tidy" / f"{name}.cpp"
    source.write_text(text)
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}", "--load=tidy/scope.so"]
    command = ["clang-tidy-19", *options, str(source), "--", *flags]
    return subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)


def prepare(build: Path) -> None:
    """Builds the plugin, and makes sure that a fault in a header is still found with it."""
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    command = ["clang++-19", *plugin_flags(), "-shared", "-fPIC", str(SCOPE_PLUGIN)]
    subprocess.run([*command, f"-o{folder / 'scope.so'}"], check=True)
    (folder / "planted.hpp").write_text("inline int* planted = 0;\n")
    run = tidy(build, "planted", '#include "planted.hpp"\n', ["-std=c++20"])
    if "modernize-use-nullptr" not in run.stdout:
        sys.exit(f"error: clang-tidy missed a planted fault\n{run.stderr}")


def check(build: Path, name: str, unit: Unit) -> bool:
    # The kernels are checked once, with the library, and not again with each of their callers.
    flags = [*unit.flags, "-DTFE_PRECOMPILED", "-ferror-limit=0"]
    flags += [*(WARNINGS if name == "library" else []), "-Wno-return-type"]
    start = time.monotonic()
    run = tidy(build, name, unit.source(), flags)
    verdict = "clean" if run.returncode == 0 else f"FAILED\n{run.stdout}{run.stderr}"
    seconds = time.monotonic() - start
    print(f"clang-tidy {name} ({len(unit.files)} files, {seconds:.0f} s): {verdict}", flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("units", nargs="*", help=f"among {', '.join(UNITS)}; by default, all")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    units = find_units(build)
    # The largest go first, so that none is left to run alone at the end.
    names = arguments.units or sorted(units, key=lambda name: -len(units[name].files))
    if unknown := set(names) - set(units):
        parser.error(f"there is no unit named {', '.join(sorted(unknown))}")
    prepare(build)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        clean = list(pool.map(partial(check, build), names, [units[name] for name in names]))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
