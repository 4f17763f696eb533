"""Steady-state speed: one row for each network, batch size and thread count."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.contenders import ENGINES, fastest
from bench.engines import Variant, openvino_build
from bench.metrics import sqnr_db
from bench.results import Measurement, Row
from bench.suite import Network
from bench.timing import Timing, time_in_turns

# Below this an output has little to do with the float one, and its time means little.
SUSPECT_SQNR_DB = 3


def measurement(engine: str, timing: Timing, reference: NDArray[Any]) -> Measurement:
    lower, median, upper = map(float, np.percentile(timing.milliseconds, (25, 50, 75)))
    sqnr = sqnr_db(reference, timing.output[:1])
    if sqnr < SUSPECT_SQNR_DB:
        print(f"warning: {timing.variant.path} is {sqnr:.1f} dB from float", file=sys.stderr)
    return Measurement(
        engine=ENGINES[engine].title,
        peer=ENGINES[engine].peer,
        settings=", ".join(filter(None, (timing.variant.label, timing.start["detail"]))),
        median_ms=median,
        lower_quartile_ms=lower,
        upper_quartile_ms=upper,
        min_ms=min(timing.milliseconds),
        runs=len(timing.milliseconds),
        sqnr_db=sqnr if math.isfinite(sqnr) else None,
    )


def measure_row(
    network: Network,
    candidates: dict[str, list[Variant]],
    batch: int,
    threads: int,
    seconds: float,
    rounds: int,
) -> Row:
    reference = openvino_build.float_output(network)
    chosen = [fastest(network, variants, batch, threads) for variants in candidates.values()]
    timings = time_in_turns(chosen, network.inputs(batch), threads, seconds, rounds)
    pairs = zip(candidates, timings, strict=True)
    return Row(network.title, batch, threads, {e: measurement(e, t, reference) for e, t in pairs})


def parse_rows(specs: Sequence[str], network: Network) -> list[tuple[int, int]]:
    """Batch and threads from BATCHxTHREADS, where the batch N is the network's large one."""
    pairs = (spec.replace("N", str(network.large_batch)).split("x") for spec in specs)
    return [(int(batch), int(threads)) for batch, threads in pairs]
