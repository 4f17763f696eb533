"""Holds one engine in a process of its own, answering one line of JSON with another.

The first request says what to load, and its answer is the start-up report. Each later one is a
number of seconds, and its answer lists the times of the runs made in them.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.engines import Session, Variant


def memory_mb(field: str) -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


def start(request: dict[str, Any]) -> tuple[Session, dict[str, Any]]:
    variant = Variant(**request["variant"])
    inputs = dict(np.load(request["inputs"]))
    runner = importlib.import_module(f"bench.engines.{variant.runner}_run")
    imported_mb, imported = memory_mb("VmRSS"), time.monotonic()
    session: Session = runner.load(variant, inputs, request["threads"])
    session.run()
    finished, peak_mb = time.monotonic(), memory_mb("VmHWM")
    np.save(request["output"], session.first_output())
    return session, {
        "detail": session.detail,
        "process_ms": (finished - request["launched"]) * 1000,
        "load_ms": (finished - imported) * 1000,
        "peak_mb": peak_mb,
        "added_mb": peak_mb - imported_mb,
    }


def time_runs(run: Callable[[], object], seconds: float) -> list[float]:
    """Milliseconds. An untimed run first wakes the threads and refills the caches."""
    run()
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while not times or time.perf_counter() < deadline:
        before = time.perf_counter()
        run()
        times.append((time.perf_counter() - before) * 1000)
    return times


def main() -> None:
    # Whatever an engine prints must not mix with the answers.
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(2, 1)
        session, report = start(json.loads(sys.stdin.readline()))
        print(json.dumps(report), file=answers)
        for line in sys.stdin:
            print(json.dumps(time_runs(session.run, json.loads(line))), file=answers)


if __name__ == "__main__":
    main()
