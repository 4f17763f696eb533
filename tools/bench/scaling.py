"""qcc against itself: more threads, too many threads, and float.

A shared host changes speed within seconds, so turns are short and each round gives its own ratio.
"""

import os
import statistics
import time
from typing import Any

from bench.contenders import ENGINES
from bench.engines import Settings
from bench.results import markdown
from bench.suite import Network
from bench.timing import WARM_UP_SECONDS, Worker, started

CPUS = len(os.sched_getaffinity(0))
TURN_SECONDS, LEAST_ROUNDS = 0.03, 5
# An engine, its threads, and how many such processes run at once. Independent processes show how
# much of each CPU the host really gives.
BASE = ("qcc", 1, 1)
SETTINGS = {
    f"{CPUS} threads": ("qcc", CPUS, 1),
    f"{CPUS} processes": ("qcc", 1, CPUS),
    f"{8 * CPUS} threads": ("qcc", 8 * CPUS, 1),
    "float, 1 thread": ("qcc-f32", 1, 1),
}


def runs_per_second(team: list[Worker], seconds: float) -> float:
    for worker in team:
        worker.send(seconds)
    return sum(1000 / float(statistics.median(worker.receive())) for worker in team)


def measure(network: Network, settings: Settings, seconds: float) -> dict[str, Any]:
    plans = [BASE, *SETTINGS.values()]
    members = [(name, threads) for name, threads, processes in plans for _ in range(processes)]
    variants = [ENGINES[name].variants(network, 1, settings)[0] for name, _ in members]
    with started(variants, network.inputs(1), [threads for _, threads in members]) as workers:
        for worker in workers:
            worker.receive()
        waiting = iter(workers)
        teams = [[next(waiting) for _ in range(processes)] for _, _, processes in plans]
        for team in teams:
            runs_per_second(team, WARM_UP_SECONDS)
        rounds: list[list[float]] = []
        deadline = time.monotonic() + seconds
        while len(rounds) < LEAST_ROUNDS or time.monotonic() < deadline:
            base, *others = (runs_per_second(team, TURN_SECONDS) for team in teams)
            rounds.append([speed / base for speed in others])
    ratios = map(statistics.median, zip(*rounds, strict=True))
    return {"network": network.title, "speed": dict(zip(SETTINGS, ratios, strict=True))}


def table(rows: list[dict[str, Any]]) -> str:
    lines = [
        [
            row["network"],
            *(f"{ratio:.2f}\N{MULTIPLICATION SIGN}" for ratio in row["speed"].values()),
        ]
        for row in rows
    ]
    return markdown(["network", *SETTINGS], lines)
