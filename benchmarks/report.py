"""The benchmark's results as Markdown."""

import math
from statistics import geometric_mean

from models import MODEL_CASES, ModelTimings
from results import PEERS, Timing, Timings
from runtime import RuntimeTiming

Table = list[list[str]]
"""A heading, and rows."""


def microseconds(seconds: float) -> str:
    """To three significant digits, or to the nearest microsecond."""
    value = seconds * 1e6
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def share_of_peak(timing: Timing) -> str:
    if timing.bound is None:
        return ""
    return f"{timing.bound.seconds / timing.seconds['tfe']:.0%} {timing.bound.kind}"


def speed_table(timings: Timings) -> Table:
    """The peer's name and the ratio at default flags are for the first thread count."""
    counts = list(next(iter(timings.values())))
    titles = [title for n in counts for title in (f"{n}: tfe, µs", f"{n}: ratio", f"{n}: of peak")]
    rows = [["Case", "Faster peer", *titles, "Default flags"]]
    for case, by_threads in timings.items():
        first = by_threads[counts[0]]
        row = [case, PEERS[first.fastest_peer()]]
        for each in by_threads.values():
            row += [microseconds(each.seconds["tfe"]), f"{each.ratio():.2f}", share_of_peak(each)]
        rows.append([*row, f"{first.ratio('tfe_default_flags'):.2f}"])
    return rows


def summary_table(timings: Timings) -> Table:
    rows = [["Build", "Threads", "Cases", "Geometric mean", "Least", "Below 0.9"]]
    for library, title in {"tfe": "-march=native", "tfe_default_flags": "default flags"}.items():
        for threads in next(iter(timings.values())):
            found = [each[threads] for each in timings.values()]
            ratios = [each.ratio(library) for each in found if library in each.seconds]
            if ratios:
                figures = [f"{figure:.2f}" for figure in (geometric_mean(ratios), min(ratios))]
                behind = sum(ratio < 0.9 for ratio in ratios)
                rows.append([title, str(threads), str(len(ratios)), *figures, str(behind)])
    return rows


def model_table(timings: Timings) -> Table:
    rows = [["Model", "Threads", "tfe, µs", "TensorFlow / tfe", "ONNX Runtime / tfe"]]
    for case, by_threads in timings.items():
        for threads, timing in by_threads.items():
            ours = timing.seconds["tfe"]
            ratios = [
                f"{timing.seconds[peer] / ours:.2f}" for peer in ("tensorflow", "onnxruntime")
            ]
            rows.append([case, str(threads), microseconds(ours), *ratios])
    return rows


def start_table(timings: ModelTimings) -> Table:
    titles = ["First result, ms", "Peak by then, MB", "Peak after many, MB"]
    rows = [["Whole process: tfe, TensorFlow, ratio", "Threads", *titles]]
    for (case, threads), costs in timings.items():
        if MODEL_CASES[case][1] != 1:
            continue
        columns = zip(
            *(
                (each.start_seconds * 1e3, each.start_bytes / 1e6, each.later_bytes / 1e6)
                for each in (costs["tfe"], costs["tensorflow"])
            ),
            strict=True,
        )
        cells = [f"{ours:.1f}, {theirs:.0f}, {theirs / ours:4.1f}" for ours, theirs in columns]
        rows.append([case, str(threads), *cells])
    return rows


def runtime_table(timings: dict[str, RuntimeTiming]) -> Table:
    rows = [["Runtime case", "Time, µs", "Worst, µs"]]
    for case, (seconds, worst) in sorted(timings.items()):
        rows.append([case, microseconds(seconds), microseconds(worst) if worst else ""])
    return rows


def print_markdown(rows: Table) -> None:
    """Prints a heading and rows, with the first column aligned left and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print()
    for first, *others in [rows[0], rule, *rows[1:]]:
        cells = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)
