"""qcc against itself: more threads, too many threads, and float."""

import os
import statistics
from typing import Any

from bench.contenders import ENGINES
from bench.engines import Settings
from bench.results import markdown
from bench.suite import Network
from bench.timing import time_in_turns

CPUS = len(os.sched_getaffinity(0))
# The first is what the others are compared with.
SETTINGS = {
    "INT8, 1 thread": ("qcc", 1),
    f"{CPUS} threads": ("qcc", CPUS),
    f"{8 * CPUS} threads": ("qcc", 8 * CPUS),
    "float, 1 thread": ("qcc-f32", 1),
}


def measure(network: Network, settings: Settings, seconds: float, rounds: int) -> dict[str, Any]:
    variants = [ENGINES[name].variants(network, 1, settings)[0] for name, _ in SETTINGS.values()]
    threads = [count for _, count in SETTINGS.values()]
    timings = time_in_turns(variants, network.inputs(1), threads, seconds, rounds)
    medians = [statistics.median(timing.milliseconds) for timing in timings]
    return {"network": network.title, "median_ms": dict(zip(SETTINGS, medians, strict=True))}


def table(rows: list[dict[str, Any]]) -> str:
    lines = []
    for row in rows:
        base, *others = row["median_ms"].values()
        lines.append(
            [row["network"], *(f"{base / ms:.2f}\N{MULTIPLICATION SIGN}" for ms in others)]
        )
    return markdown(["network", *list(SETTINGS)[1:]], lines)
