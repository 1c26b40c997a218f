"""Prints what Doxygen should see of a header: all that is public, on the lines where it stands.

Namespaces named `detail` go, but for the few classes whose members public ones inherit. So do the
definitions in `tfe::ops` and their kernels, which docs/op-reference.md describes.
"""

import re
import sys
from pathlib import Path

INHERITED = ("CallSettings", "Optimizer", "Workers")

TEMPLATE_HEAD = r"(?:^///.*\n)*(?:^template <.*\n(?:  .*\n)*?)?"
HIDDEN_NAMESPACE = re.compile(
    r"^namespace ((?:tfe::)?(?:detail|ops)\b[\w:]*) \{$.*?^\}  // namespace \1$", re.M | re.S
)
INHERITED_CLASS = re.compile(
    rf"{TEMPLATE_HEAD}^class (?:{'|'.join(INHERITED)})\b.*\{{\n(?:.*\n)*?^\}};$", re.M
)
SPECIALISATION = re.compile(
    rf"{TEMPLATE_HEAD}^(?:struct|class) "
    r"(?:(?:(?:tfe::)?Kernel|\w+::(?:formatter|StringMaker|bad_expected_access))<|detail::)"
    r"(?:[^{]*\{\};|(?:.*\n)*?^\};)$",
    re.M,
)
# Functions of those namespaces that are defined outside them, and defaulted copies.
STRAY_DEFINITION = re.compile(
    rf"{TEMPLATE_HEAD}^\w[^(\n]* (?:detail|ops::\w+)::\w+\((?:.*\}}$|(?:.*\n)*?^\}}$)", re.M
)
DEFAULTED_COPY = re.compile(r"^  (?!friend)\w.*&\) (?:noexcept )?= default;$", re.M)
ABI_NAMESPACE = re.compile(r"^.*namespace TFE_DETAIL_ABI.*$", re.M)


def blank(text: str) -> str:
    return "\n" * text.count("\n")


def inherited_only(namespace: re.Match[str]) -> str:
    text = namespace[0]
    kept = INHERITED_CLASS.search(text)
    if kept is None:
        return blank(text)
    before, after = blank(text[: kept.start()]), blank(text[kept.end() :])
    return f"namespace {namespace[1]} {{{before}{kept[0]}{after}}}"


def public_view(header: str) -> str:
    header = HIDDEN_NAMESPACE.sub(inherited_only, header)
    for hidden in (SPECIALISATION, STRAY_DEFINITION, DEFAULTED_COPY, ABI_NAMESPACE):
        header = hidden.sub(lambda found: blank(found[0]), header)
    return header


if __name__ == "__main__":
    sys.stdout.write(public_view(Path(sys.argv[1]).read_text(encoding="utf-8")))
