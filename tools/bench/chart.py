"""The speed results as an SVG bar chart, with each row scaled to its faster peer."""

from collections.abc import Sequence
from html import escape

from bench.results import Row, ratio, titles

COLOURS = {"qcc": "#0b62a4", "qcc-f32": "#8fc1e3", "onnxruntime": "#b5b5b5", "openvino": "#e0993e"}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 780, 250, 60, 70, 7, 9


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def relative_speeds(row: Row) -> dict[str, float]:
    unit = row.best_peer_ms() or min(m.median_ms for m in row.measurements.values())
    return {name: unit / m.median_ms for name, m in row.measurements.items()}


def chart(rows: Sequence[Row]) -> str:
    engines, speeds = titles(rows), [relative_speeds(row) for row in rows]
    scale = (WIDTH - LEFT - RIGHT) / max(max(speed.values()) for speed in speeds)
    pitch = BAR * len(engines) + GAP
    height = TOP + pitch * len(rows) + 24
    parts = [
        box(0, 0, WIDTH, height, "white"),
        text(LEFT, 22, "Speed relative to the faster peer (longer is faster)"),
    ]
    for i, (name, title) in enumerate(engines.items()):
        x = LEFT + 120 * i
        parts += [box(x, 38, 10, 10, COLOURS[name]), text(x + 15, 47, title)]
    for i, (row, speed) in enumerate(zip(rows, speeds, strict=True)):
        top = TOP + pitch * i
        middle = top + BAR * len(engines) / 2 + 4
        threads = f"{row.threads} thread{'s' * (row.threads > 1)}"
        parts.append(text(LEFT - 8, middle, f"{row.network}, batch {row.batch}, {threads}", "end"))
        parts += [
            box(LEFT, top + BAR * j, speed[name] * scale, BAR - 1, COLOURS[name])
            for j, name in enumerate(engines)
            if name in speed
        ]
        parts.append(text(WIDTH - 8, middle, ratio(row.speedup()), "end"))
    parts.append(box(LEFT + scale, TOP - 6, 1, pitch * len(rows) + 6, "#444"))
    parts.append(text(LEFT + scale, height - 8, "1×", "middle"))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
