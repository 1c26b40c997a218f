"""Runs models through `tfe run`, and compares their outputs with the stored ones.

A case is a file named case*.json, as tests/models/README.md describes. This needs NumPy, and ends
with "N passed, N failed".
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


def difference(actual: Array, expected: Array, rtol: float, atol: float) -> str:
    """How two arrays differ; nothing if they agree."""
    are_strings = actual.dtype.kind == expected.dtype.kind == "S"
    if actual.shape != expected.shape or not (are_strings or actual.dtype == expected.dtype):
        return f"is {actual.dtype} {actual.shape}, not {expected.dtype} {expected.shape}"
    if expected.dtype.kind in "fc":
        wrong = ~np.isclose(actual, expected, rtol, atol, equal_nan=True)
    else:
        wrong = np.asarray(actual != expected)
    if not wrong.any():
        return ""
    first = np.unravel_index(np.argmax(wrong), wrong.shape)
    text = f"differs in {wrong.sum()} of {wrong.size}, as {actual[first]} for {expected[first]}"
    if expected.dtype.kind in "fc":
        text += f", by at most {np.abs(actual[wrong] - expected[wrong]).max():.3g}"
    return text


def run_case(tfe: list[str], path: Path, scratch: Path) -> list[str]:
    """What went wrong."""
    case = json.loads(path.read_text())
    folder = path.parent
    command = [tfe[0], "run", str(folder / case["model"]), *tfe[1:]]
    if "signature" in case:
        command += ["--signature", case["signature"]]
    for name, file in case["inputs"].items():
        command += ["--input", f"{name}={folder / file}"]
    results = {name: scratch / f"{index}.npy" for index, name in enumerate(case["outputs"])}
    for name, result in results.items():
        command += ["--output", f"{name}={result}"]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode != 0:
        return [f"exit code {run.returncode}: {run.stderr.strip()}"]
    faults = []
    for name, file in case["outputs"].items():
        actual, expected = np.load(results[name]), np.load(folder / file)
        if fault := difference(actual, expected, case["rtol"], case["atol"]):
            faults.append(f"{name} {fault}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tfe", help="the command")
    parser.add_argument("folders", nargs="+", type=Path, help="searched for cases")
    parser.add_argument("--unoptimised", action="store_true", help="run without any graph pass")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    arguments = parser.parse_args()

    tfe = [arguments.tfe, "--device", arguments.device]
    if arguments.unoptimised:
        tfe.append("--unoptimised")
    passed = failed = 0
    for folder in arguments.folders:
        cases = sorted(folder.rglob("case*.json"))
        if not cases:
            print(f"FAILED {folder}: it holds no case")
            failed += 1
        for path in cases:
            with tempfile.TemporaryDirectory() as scratch:
                faults = run_case(tfe, path, Path(scratch))
            for fault in faults:
                print(f"FAILED {path}: {fault}", flush=True)
            failed += bool(faults)
            passed += not faults
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
