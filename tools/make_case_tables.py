"""Writes include/tfe/graph/text/case_tables.hpp from how TensorFlow changes each code point's case.

Run it with a Python that has TensorFlow.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

HEADER = Path(__file__).parents[1] / "include/tfe/graph/text/case_tables.hpp"
# Later planes hold no letters with case, and none that case ignores but those of plane 14.
CODES = [*range(1, 0xD800), *range(0xE000, 0x20000), *range(0xE0000, 0xE0200)]
START = """#pragma once

// Written by tools/make_case_tables.py. Each table is sorted.

namespace tfe::detail::text {

/// Every `step`th code point from `first` to `last` moves by the same distance.
struct CaseShift {
  char32_t first;
  char32_t last;
  char32_t step;
  char32_t first_result;
};

/// A code point that becomes several. Zeros are padding.
struct CaseExpansion {
  char32_t code;
  char32_t result[3];
};

// clang-format off
"""
END = "// clang-format on\n\n}  // namespace tfe::detail::text\n"


def converted(convert: Callable[..., Any], template: str) -> dict[int, str]:
    results = convert([template.format(chr(code)) for code in CODES], "utf-8").numpy()
    return {code: result.decode() for code, result in zip(CODES, results, strict=True)}


def shifts(mapping: dict[int, str]) -> list[str]:
    runs: list[list[int]] = []
    for code, result in mapping.items():
        if len(result) != 1 or ord(result) == code:
            continue
        if runs:
            first, last, step, target = runs[-1]
            fits = code - last <= 2 if first == last else code - last == step
            if fits and ord(result) - code == target - first:
                runs[-1] = [first, code, code - last, target]
                continue
        runs.append([code, code, 1, ord(result)])
    return [f"{{{a:#x}, {b:#x}, {step}, {target:#x}}}" for a, b, step, target in runs]


def expansions(mapping: dict[int, str]) -> list[str]:
    return [
        f"{{{code:#x}, {{{', '.join(hex(ord(each)) for each in result)}}}}}"
        for code, result in mapping.items()
        if len(result) > 1
    ]


def bounds(members: set[int]) -> list[str]:
    return [hex(code) for code in sorted(members ^ {code + 1 for code in members})]


def table(declaration: str, entries: list[str]) -> str:
    lines = ["   "]
    for entry in entries:
        if len(lines[-1]) + len(entry) + 2 > 100:
            lines.append("   ")
        lines[-1] += f" {entry},"
    return f"inline constexpr {declaration}[] = {{\n" + "\n".join(lines) + "\n};\n"


def keeping_sigma_inside(template: str) -> set[int]:
    """A capital sigma takes its final form unless a cased letter follows."""
    lowered = converted(tf.strings.lower, "A\N{GREEK CAPITAL LETTER SIGMA}" + template)
    return {code for code, text in lowered.items() if text[1] == "\N{GREEK SMALL LETTER SIGMA}"}


def main() -> None:
    tables = []
    for name, convert in (("lower", tf.strings.lower), ("upper", tf.strings.upper)):
        mapping = converted(convert, "{}")
        tables.append(table(f"CaseShift {name}_shifts", shifts(mapping)))
        tables.append(table(f"CaseExpansion {name}_expansions", expansions(mapping)))
    cased = keeping_sigma_inside("{}")
    ignorable = keeping_sigma_inside("{}A") - cased
    tables.append(table("char32_t cased_bounds", bounds(cased)))
    tables.append(table("char32_t case_ignorable_bounds", bounds(ignorable)))
    HEADER.write_text(START + "\n".join(tables) + END)


if __name__ == "__main__":
    main()
