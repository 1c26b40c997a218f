"""Counts the test cases that Meson last ran in some build folders: "N passed, N failed".

Catch2 programs, and programs that print such a line themselves, count as their cases. Any other
program counts as one case. A crash or a missing log always counts as a failure. A program
that skipped itself is named, and counts as neither.
"""

import json
import re
import sys
from pathlib import Path

SUMMARIES = (
    r"^All tests passed \(\d+ assertions? in (?P<passed>\d+) test cases?\)$",
    r"^test cases: +\d+(?: \| +(?P<passed>\d+) passed)?(?: \| +(?P<failed>\d+) failed(?! as))?",
    r"^(?P<passed>\d+) passed, (?P<failed>\d+) failed$",
)


def count_program(output: str, succeeded: bool) -> tuple[int, int]:
    """How many cases passed and failed in a program that printed `output`."""
    passed, failed = int(succeeded), 0
    for pattern in SUMMARIES:
        for summary in re.finditer(pattern, output, re.MULTILINE):
            counts = summary.groupdict(default="0")
            passed, failed = int(counts["passed"]), int(counts.get("failed", 0))
    return passed, failed if succeeded else max(failed, 1)


def count_folder(build: Path) -> list[tuple[int, int]]:
    log = build / "meson-logs" / "testlog.json"
    runs = [json.loads(line) for line in log.read_bytes().splitlines()] if log.exists() else []
    if not runs:
        print(f"no tests ran in {build}", file=sys.stderr)
        return [(0, 1)]
    if skipped := [run["name"].split(" / ")[-1] for run in runs if run["result"] == "SKIP"]:
        print(f"skipped: {', '.join(skipped)}")
    return [
        count_program(run.get("stdout", ""), succeeded=run["result"] == "OK")
        for run in runs
        if run["result"] != "SKIP"
    ]


def main() -> int:
    counts = [count for build in sys.argv[1:] for count in count_folder(Path(build))]
    passed = sum(count[0] for count in counts)
    failed = sum(count[1] for count in counts)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
