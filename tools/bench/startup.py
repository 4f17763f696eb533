"""Time and memory from the start of a process to its first result."""

import statistics
import tempfile
from dataclasses import replace
from typing import Any

from bench.contenders import ENGINES, fastest
from bench.engines import Variant
from bench.results import markdown
from bench.suite import Network
from bench.timing import time_in_turns

COLUMNS = {
    "load_ms": "load and first run, ms",
    "added_mb": "memory added, MB",
    "process_ms": "whole process, ms",
    "peak_mb": "process peak, MB",
}


def measure(
    network: Network, candidates: dict[str, list[Variant]], threads: int, rounds: int
) -> list[dict[str, Any]]:
    """Medians over fresh processes. Each peer also runs from its own cache of compiled models."""
    with tempfile.TemporaryDirectory() as scratch:
        entries = {}
        for name, variants in candidates.items():
            engine, variant = ENGINES[name], fastest(network, variants, 1, threads)
            entries[engine.title] = variant
            if engine.peer:
                options = {**variant.options, "cache": tempfile.mkdtemp(dir=scratch)}
                entries[f"{engine.title}, cached"] = replace(variant, options=options)
        inputs = network.inputs(1)
        # The extra first round fills those caches and the page cache.
        starts = [
            {
                title: time_in_turns([v], inputs, threads, 0, 0)[0].start
                for title, v in entries.items()
            }
            for _ in range(rounds + 1)
        ][1:]
    return [
        {"network": network.title, "engine": title}
        | {key: statistics.median(start[title][key] for start in starts) for key in COLUMNS}
        for title in entries
    ]


def table(rows: list[dict[str, Any]]) -> str:
    lines = ([r["network"], r["engine"], *(f"{r[key]:.0f}" for key in COLUMNS)] for r in rows)
    return markdown(["network", "engine", *COLUMNS.values()], lines)
