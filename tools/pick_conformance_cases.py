"""Prints a compact subset of conformance cases, for tests/conformance/cases.jsonl.

For each op that the runner knows it keeps every error case, and the shortest case for each
combination of dtypes and attribute names, with and without a gradient.
"""

import argparse
import json
import subprocess
from pathlib import Path

LONGEST_CASE = 4000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runner", type=Path, help="such as build/tests/conformance")
    parser.add_argument("files", type=Path, nargs="+", help="the generator's JSONL files")
    arguments = parser.parse_args()

    known = subprocess.check_output([arguments.runner, "--list"], text=True).split()
    lines = [line for file in arguments.files for line in file.read_text().splitlines()]
    picked: dict[str, str] = {}
    for line in sorted(lines, key=len):
        case = json.loads(line)
        dtypes = sorted({tensor["dtype"] for tensor in case["inputs"]})
        kind = (case["op"], dtypes, sorted(case.get("attrs", {})), "grad" in case, '"nan"' in line)
        if case["op"] in known and len(line) <= LONGEST_CASE:
            picked.setdefault(case["id"] if "error" in case else repr(kind), line)
    print("\n".join(sorted(picked.values())))


if __name__ == "__main__":
    main()
