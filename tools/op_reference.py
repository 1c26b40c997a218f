"""Writes docs/op-reference.md from the ops' definitions, or checks that it is up to date."""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include" / "tfe"
PAGE = ROOT / "docs" / "op-reference.md"

INTRODUCTION = """\
# Op reference

`tools/op_reference.py` generates this page from the definitions. Each function's contract is in the
header that its section names, and the conventions are in [Ops](ops.md). An op with no function of
its own runs as `call<ops::Name>(attributes, inputs...)`.

Inputs and attributes have the names that [calls by name](runtime.md#ops-by-name) use. `name=a|b`
has the default `a`, and `name:a|b` has none. Among the dtypes, "floating" is float16, bfloat16,
float32 and float64; "integer" is "signed" and "unsigned", of 8 to 64 bits; "real" is integer and
floating; and "numeric" adds "complex". The last column says which of them run on a [GPU](cuda.md);
"as its steps" marks an op that is made of other ops.
"""

SIGNED = {"int8", "int16", "int32", "int64"}
UNSIGNED = {f"u{name}" for name in SIGNED}
FLOATING = {"float16", "bfloat16", "float32", "float64"}
COMPLEX = {"complex64", "complex128"}
DTYPE_GROUPS = {
    "all": SIGNED | UNSIGNED | FLOATING | COMPLEX | {"bool"},
    "numeric": SIGNED | UNSIGNED | FLOATING | COMPLEX,
    "real": SIGNED | UNSIGNED | FLOATING,
    "integer": SIGNED | UNSIGNED,
    "signed": SIGNED,
    "unsigned": UNSIGNED,
    "floating": FLOATING,
    "complex": COMPLEX,
}


@dataclass
class Function:
    name: str
    header: Path
    summary: str
    structs: set[str]


def code(words: list[str]) -> str:
    return ", ".join("`" + word.replace("|", "\\|") + "`" for word in words)


def dtype_text(dtypes: list[str]) -> str:
    groups = []
    for name, members in DTYPE_GROUPS.items():
        if members <= set(dtypes):
            groups.append(name)
            dtypes = [dtype for dtype in dtypes if dtype not in members]
    return ", ".join(groups + dtypes)


def gpu_text(on_gpu: list[str], on_cpu: list[str]) -> str:
    if not on_gpu:
        return "no"
    if on_gpu == ["composed"]:
        return "as its steps"
    return "yes" if set(on_cpu) <= set(on_gpu) else dtype_text(on_gpu)


def public_functions(header: Path) -> Iterator[Function]:
    """The documented functions of namespace tfe, each with the op structs that its body names."""
    inner = r"^namespace ((?:tfe::)?(?:detail|ops)[\w:]*) \{$.*?^\}  // namespace \1$"
    text = re.sub(inner, "", header.read_text(), flags=re.MULTILINE | re.DOTALL)
    for paragraph in re.split(r"\n\n(?=\S)", text):
        comment = " ".join(re.findall(r"^/// ?(.*)", paragraph, re.MULTILINE))
        name = re.search(r"^(?:auto|inline|Result|Status)\b[^(]*?(\w+)\(", paragraph, re.MULTILINE)
        if name and comment:
            structs = set(re.findall(r"\bops::(\w+)", paragraph))
            yield Function(name[1], header, re.split(r"(?<=\.) (?=[A-Z`])", comment)[0], structs)


def included_by(header: Path) -> set[Path]:
    found, pending = {header}, [header]
    while pending:
        names = re.findall(r'^#include "tfe/(.*\.hpp)"', pending.pop().read_text(), re.MULTILINE)
        fresh = {HEADERS / name for name in names} - found
        found |= fresh
        pending += fresh
    return found


def page(descriptions: str) -> str:
    headers = sorted((HEADERS / "ops").glob("*.hpp"))
    functions = [function for header in headers for function in public_functions(header)]
    home = {
        struct: header
        for header in sorted(HEADERS.glob("*/*.hpp"))
        for block in re.findall(r"^namespace \S*ops \{$.*?^\}  //", header.read_text(), re.M | re.S)
        for struct in re.findall(r"^struct (\w+)[^;\n]*$", block, re.MULTILINE)
    }
    rows: dict[Path, list[str]] = {}
    listed = set()
    for line in descriptions.splitlines():
        signature, names, inputs, attributes, dtypes, gradient, on_gpu = line.split("\t")
        struct = re.findall(r"Def = [\w:]*?(\w+)\b[^:]", signature)[0]
        # A function elsewhere only has the op among its steps, unless it has the op's name.
        own = [
            function
            for function in functions
            if (struct in function.structs and function.header == home[struct])
            or function.name == struct.lower().replace("2d", "2").replace("3d", "n")
        ]
        own_names = list(dict.fromkeys(function.name for function in own))
        listed.update(own_names)
        cells = [code(own_names), ", ".join(names.split()), code(inputs.split())]
        cells += [code(attributes.split()), dtype_text(dtypes.split()), gradient]
        cells += [gpu_text(on_gpu.split(), dtypes.split())]
        rows.setdefault(home[struct], []).append(f"| {' | '.join(cells)} |")

    umbrellas = ["tfe.hpp", "linalg.hpp", "signal.hpp", "all_ops.hpp"]
    contents = {name: included_by(HEADERS / name) for name in umbrellas}

    def umbrella(header: Path) -> str:
        return next(f"`tfe/{name}`" for name in umbrellas if header in contents[name])

    lines = [INTRODUCTION]
    for header, table in sorted(rows.items()):
        lines += [f"## {header.relative_to(HEADERS)}\n", f"Include {umbrella(header)}.\n"]
        lines += ["| Function | Raw name | Inputs | Attributes | Dtypes | Gradient | GPU |"]
        lines += ["|---|---|---|---|---|---|---|", *table, ""]
    lines += ["## Other functions\n", "| Function | Include | Gives |", "|---|---|---|"]
    for function in sorted(functions, key=lambda each: each.name):
        if function.name not in listed:
            listed.add(function.name)
            summary = function.summary.replace("|", "\\|")
            lines += [f"| `{function.name}` | {umbrella(function.header)} | {summary} |"]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("describer", type=Path, help="such as build/tests/describe_ops")
    parser.add_argument("--check", action="store_true", help="fail if the page would change")
    arguments = parser.parse_args()

    text = page(subprocess.check_output([arguments.describer.resolve()], text=True))
    if not arguments.check:
        PAGE.write_text(text)
    elif PAGE.read_text() != text:
        print(f"{PAGE.name} is out of date: run {sys.argv[0]} {arguments.describer}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
