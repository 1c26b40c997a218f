"""Draws each case's ratio to the fastest peer, as bars on a logarithmic scale in an SVG file."""

import math
from pathlib import Path
from xml.sax.saxutils import escape

from results import Timings

ROW, PANEL, LABELS, TOP, PIXELS_PER_DOUBLING = 12, 450, 195, 52, 36
TICKS = (0.5, 1, 2, 4, 8, 16, 32)


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 10) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}"'
    return f"<text {place}>{escape(words)}</text>"


def panel(left: int, ratios: list[tuple[str, float]], bottom: int) -> list[str]:
    def place(ratio: float) -> float:
        within = min(max(ratio, TICKS[0]), TICKS[-1])
        return left + LABELS + PIXELS_PER_DOUBLING * math.log2(within / TICKS[0])

    shapes = []
    for tick in TICKS:
        colour = "#555" if tick == 1 else "#ddd"
        shapes.append(f'<path d="M{place(tick):.0f} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        shapes.append(text(place(tick), TOP - 8, f"{tick:g}\N{MULTIPLICATION SIGN}", "middle"))
    for row, (case, ratio) in enumerate(ratios):
        y = TOP + row * ROW
        start, end = sorted((place(1), place(ratio)))
        colour = "#2a7ab9" if ratio >= 1 else "#d9662b"
        size = f'width="{end - start:.1f}" height="{ROW - 3}"'
        shapes.append(f'<rect x="{start:.1f}" y="{y}" {size} fill="{colour}"/>')
        shapes.append(text(left + LABELS - 4, y + 8, case, "end"))
        shapes.append(text(end + 3, y + 8, f"{ratio:.2f}"))
    return shapes


def draw_chart(path: Path, timings: Timings, threads: int) -> None:
    ratios = [(case, by_threads[threads].ratio()) for case, by_threads in timings.items()]
    ratios.sort(key=lambda pair: -pair[1])
    half = (len(ratios) + 1) // 2
    bottom = TOP + half * ROW
    title = f"tfe's speed over that of the fastest peer, on {threads} thread{'s' * (threads > 1)}"
    size = f'width="{2 * PANEL}" height="{bottom + 8}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">',
        f'<rect {size} fill="white"/>',
        text(PANEL, 20, title, "middle", 14),
        *panel(0, ratios[:half], bottom),
        *panel(PANEL, ratios[half:], bottom),
        "</svg>\n",
    ]
    path.write_text("\n".join(lines), encoding="utf-8")
