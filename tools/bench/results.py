"""The speed results, and their Markdown table."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    engine: str
    peer: bool
    settings: str
    median_ms: float
    lower_quartile_ms: float
    upper_quartile_ms: float
    min_ms: float
    runs: int
    sqnr_db: float | None  # against float; None if the output is exact or not finite

    def cell(self) -> str:
        spread = (self.upper_quartile_ms - self.lower_quartile_ms) / 2 / self.median_ms
        digits = 2 if self.median_ms < 10 else 1
        return f"{self.median_ms:.{digits}f} ±{spread:.0%}"


@dataclass(frozen=True)
class Row:
    network: str
    batch: int
    threads: int
    measurements: dict[str, Measurement]

    def best_peer_ms(self) -> float | None:
        return min((m.median_ms for m in self.measurements.values() if m.peer), default=None)

    def speedup(self) -> float | None:
        """The faster peer's time over qcc's."""
        peer, ours = self.best_peer_ms(), self.measurements.get("qcc")
        return peer / ours.median_ms if peer and ours else None


def geometric_mean(rows: Sequence[Row]) -> float | None:
    speedups = [speedup for row in rows if (speedup := row.speedup())]
    return statistics.geometric_mean(speedups) if speedups else None


def markdown(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in (header, rule, *lines))


def titles(rows: Sequence[Row]) -> dict[str, str]:
    return {name: m.engine for row in rows for name, m in row.measurements.items()}


def ratio(value: float | None) -> str:
    return f"{value:.2f}×" if value else "-"


def table(rows: Sequence[Row]) -> str:
    engines = titles(rows)
    lines: list[list[object]] = []
    for row in rows:
        cells = [row.measurements[e].cell() if e in row.measurements else "-" for e in engines]
        lines.append([row.network, row.batch, row.threads, *cells, ratio(row.speedup())])
    lines.append(["**geometric mean**", *[""] * (len(engines) + 2), ratio(geometric_mean(rows))])
    times = [f"{title}, ms" for title in engines.values()]
    return markdown(["network", "batch", "threads", *times, "faster peer / qcc"], lines)
