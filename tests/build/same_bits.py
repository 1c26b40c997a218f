"""Q2: checks that bits.cpp gives the same results header-only and precompiled."""

import subprocess
import sys


def bits_from(program: str, runtime: str) -> list[str]:
    output = subprocess.run([program], check=True, capture_output=True, text=True).stdout
    reported, *bits = output.splitlines()
    if reported != runtime or not bits:
        sys.exit(f"{program} must be {runtime} and print results, but said {reported}")
    return bits


def main() -> None:
    header_only = bits_from(sys.argv[1], "header-only")
    precompiled = bits_from(sys.argv[2], "precompiled")
    for index, (ours, theirs) in enumerate(zip(header_only, precompiled, strict=True)):
        if ours != theirs:
            sys.exit(f"value {index} is {ours} header-only, but {theirs} precompiled")


if __name__ == "__main__":
    main()
