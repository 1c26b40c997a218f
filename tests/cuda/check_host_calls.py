"""Checks that nvcc, whose path is the argument, refuses elementwise ops that use host code."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "host_calls.cu"


def main() -> int:
    lines = enumerate(SOURCE.read_text().splitlines(), start=1)
    expected = {number for number, line in lines if line.endswith("// refused")}
    flags = ["-std=c++20", "-arch=sm_80", "--expt-relaxed-constexpr", "-cubin"]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.argv[1], *flags, f"-I{HERE.parent.parent / 'include'}", str(SOURCE)]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    refused = {int(number) for number in re.findall(r"ELEMENTWISE_on_line_(\d+)_", run.stderr)}
    if refused == expected:
        return 0
    print(f"expected lines {sorted(expected)} to be refused, got {sorted(refused)}\n{run.stderr}")
    return 1


if __name__ == "__main__":
    sys.exit(main())
