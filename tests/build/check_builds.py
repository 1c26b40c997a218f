"""Checks what only a compiler can show: layering, headers alone, misuse, and unsafe flags."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
HEADERS = ROOT / "include" / "tfe"

# The folders that each may include directly; what those may include is allowed too.
LAYERS = {
    "core": [],
    "math": ["core"],
    "runtime": ["core"],
    "ops": ["runtime", "math"],
    "cpu": ["ops"],
    "cuda": ["ops", "io"],
    "autodiff": ["ops"],
    "train": ["autodiff"],
    "io": ["runtime"],
    "devices": ["ops"],
    "monitoring": ["io"],
    "graph": ["autodiff", "cpu", "io"],
    "distributed": ["devices", "graph"],
    "testing": ["autodiff", "io"],
}
LIBRARY_HOMES = {
    "core": ("fmt/", "tl/"),
    "cpu": ("xsimd/", "Eigen/", "unsupported/Eigen/"),
    "cuda": ("cuda_runtime",),
    "io": ("curl/", "dlpack/", "nlohmann/", "zlib.h"),
    "graph": ("re2/",),
    "distributed": ("grpc/", "grpcpp/", "mpi.h"),
}

Check = Callable[[], str]
"""Returns what is wrong, or nothing."""


class Compiler:
    """The compiler and include paths that built macros_first.cpp."""

    def __init__(self, build: Path) -> None:
        commands = json.loads((build / "compile_commands.json").read_text())
        entry = next(entry for entry in commands if entry["file"].endswith("macros_first.cpp"))
        words = shlex.split(entry["command"])
        first_flag = next(i for i, word in enumerate(words) if word.startswith("-"))
        flags = [word for word in words if word.startswith(("-I", "-isystem", "-std=", "--std="))]
        self.command = [*words[:first_flag], *flags]
        self.build = build

    def run(self, *arguments: str, source: str = "") -> str:
        """The compiler's complaints if it fails, and otherwise nothing."""
        run = subprocess.run(
            [*self.command, *arguments],
            input=source,
            cwd=self.build,
            capture_output=True,
            text=True,
            check=False,
        )
        return "" if run.returncode == 0 else run.stderr or "it failed silently"

    def parse(self, source: str, *flags: str) -> str:
        return self.run(*flags, "-fsyntax-only", "-xc++", "-", source=source)


def reachable(folder: str) -> set[str]:
    return {folder}.union(*map(reachable, LAYERS[folder]))


def check_layers() -> str:
    faults = []
    for header in sorted([*HEADERS.glob("*/**/*.[hi]pp"), *HEADERS.glob("*/**/*.cuh")]):
        folder = header.relative_to(HEADERS).parts[0]
        for name in re.findall(r'^#include [<"](.*)[>"]', header.read_text(), re.MULTILINE):
            outside = any(name.startswith(v) and folder != k for k, v in LIBRARY_HOMES.items())
            if outside or (name.startswith("tfe/") and name.split("/")[1] not in reachable(folder)):
                faults.append(f"{header} includes {name}")
    return "\n".join(faults)


def check_system_calls_stay_together() -> str:
    system = re.compile(r"^#include <(?:dlfcn|fcntl|io|pthread|sched|sys/\w+|unistd)\.h>", re.M)
    sources = [*HEADERS.rglob("*.[hi]pp"), *(ROOT / "src").rglob("*.[ch]pp")]
    strays = [path for path in sources if system.search(path.read_text())]
    return " ".join(str(path) for path in strays if path.parent != HEADERS / "core" / "system")


def check_public_headers_are_listed() -> str:
    listed = (HERE / "public_headers.hpp").read_text()
    headers = {header.name for header in HEADERS.glob("*.hpp")} - {"testing.hpp"}  # Catch2 throws.
    return " ".join(name for name in headers if f"<tfe/{name}>" not in listed)


def check_snippets_come_from_examples() -> str:
    def squeezed(text: str) -> str:
        return "".join(text.split())

    sources = [*(ROOT / "examples").rglob("*.?pp"), *(ROOT / "examples").rglob("*.cu")]
    examples = [squeezed(path.read_text()) for path in sources]
    return "\n".join(
        f"{page.name}: {snippet.splitlines()[0]}"
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        for snippet in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)
        if not any(squeezed(snippet) in example for example in examples)
    )


def check_refused(compiler: Compiler, source: str, flags: list[str], message: str) -> str:
    """The first error must match, or else be a call that the concept in `message` refused."""
    complaints = compiler.parse(source, *flags)
    first_error = re.search(r"error: .*", complaints)
    if first_error and re.search(message, first_error[0]):
        return ""
    names_concept = f"{message}<" in complaints or f"satisfy '{message}'" in complaints
    if first_error and "no matching function" in first_error[0] and names_concept:
        return ""
    return f"expected '{message}' first, got {first_error[0] if first_error else 'success'}"


def check_standards_do_not_mix(compiler: Compiler) -> str:
    """A function that only returns a Result must have another symbol under each `expected`."""
    source = "#include <tfe/core/result.hpp>\ntfe::Result<int> answer() { return 1; }"
    symbols = set()
    with tempfile.TemporaryDirectory() as folder:
        assembly = Path(folder) / "answer.s"
        for standard in ("-std=c++20", "-std=c++23"):
            if fault := compiler.run(standard, "-S", f"-o{assembly}", "-xc++", "-", source=source):
                return fault
            symbols.update(re.findall(r"^(_Z6answer\w*):", assembly.read_text(), re.MULTILINE))
    return "" if len(symbols) == 2 else f"both standards give {symbols}"


def checks(compiler: Compiler, scratch: Path, every_header: bool) -> Iterator[tuple[str, Check]]:
    yield "includes point one way", check_layers
    yield "the system's calls are all in core/system/", check_system_calls_stay_together
    yield "public_headers.hpp lists every public header", check_public_headers_are_listed
    yield "the manual's snippets come from examples", check_snippets_come_from_examples
    yield "C++20 and C++23 results don't link", partial(check_standards_do_not_mix, compiler)
    # Header-only, the public headers of graphs each instantiate every kernel, which is slow.
    alone = [(header, "-DTFE_PRECOMPILED") for header in HEADERS.glob("*.hpp")]
    if every_header:
        alone += [(header, "-DTFE_PRECOMPILED") for header in HEADERS.glob("*/**/*.hpp")]
        alone += [(header, "-UTFE_PRECOMPILED") for header in HEADERS.glob("*.hpp")]
    for header, mode in sorted(alone):
        yield f"{header} alone, {mode}", partial(compiler.parse, f'#include "{header}"', mode)
    for flag in ("-ffast-math", "-ffinite-math-only"):
        source = "#include <tfe/cpu/simd.hpp>"
        yield flag, partial(check_refused, compiler, source, [flag], "add -fno-fast-math")

    # Each misuse is a compilation of its own, so they share one precompiled header.
    header = scratch / "precompiled.hpp"
    header.write_text("#include <tfe/custom_op.hpp>")
    shared = ["-DTFE_PRECOMPILED", f"-I{HERE}"]
    complaints = compiler.run(*shared, "-xc++-header", str(header), f"-o{header}.gch")
    yield "custom_op.hpp precompiles", lambda: complaints
    shared = [*shared, "-include", str(header)]
    for path in sorted(HERE.glob("misused_*.cpp")):
        source = path.read_text()
        yield f"the twins in {path.name}", partial(compiler.parse, source, *shared)
        for number, message in re.findall(r'MISUSE\(\s*(\d+),\s*"(.*?)"', source):
            flags = [*shared, f"-DWRONG={number}"]
            yield f"{path.name} {number}", partial(check_refused, compiler, source, flags, message)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("--every-header", action="store_true", help="not just the public ones")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        named = checks(Compiler(arguments.build), Path(scratch), arguments.every_header)
        running = [(name, pool.submit(check)) for name, check in named]
        faults = [f"FAILED {name}: {run.result()}" for name, run in running if run.result()]
    for fault in faults:
        print(fault)
    failed = len(faults)
    passed = len(running) - failed
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
