"""The engines by name, and the choice of each one's fastest settings."""

import hashlib
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.engines import (
    Settings,
    Unavailable,
    Variant,
    onnxruntime_build,
    openvino_build,
    qcc_build,
)
from bench.machine import describe_cpu
from bench.paths import cached
from bench.suite import Network
from bench.timing import time_in_turns


@dataclass(frozen=True)
class Engine:
    title: str
    variants: Callable[[Network, int, Settings], list[Variant]]
    version: Callable[[], str]
    peer: bool = False


ENGINES = {
    "qcc": Engine("qcc", partial(qcc_build.variants, precision="int8"), qcc_build.version),
    "qcc-f32": Engine("qcc float", partial(qcc_build.variants, precision="f32"), qcc_build.version),
    "onnxruntime": Engine(
        "ONNX Runtime", onnxruntime_build.variants, onnxruntime_build.version, peer=True
    ),
    "openvino": Engine("OpenVINO", openvino_build.variants, openvino_build.version, peer=True),
}


def fastest(network: Network, variants: list[Variant], batch: int, threads: int) -> Variant:
    """Races the variants once for each row and CPU, and remembers the winner."""
    if len(variants) == 1:
        return variants[0]

    def race(path: Path) -> None:
        timings = time_in_turns(variants, network.inputs(batch), threads, len(variants) / 2, 3)
        winner = min(timings, key=lambda timing: statistics.median(timing.milliseconds))
        path.write_text(winner.variant.label)

    key = hashlib.sha256(repr((variants, batch, threads, describe_cpu())).encode()).hexdigest()
    label = cached(network.cache / "fastest" / key[:16], race).read_text()
    return next(variant for variant in variants if variant.label == label)


def candidates(
    engines: Sequence[str], network: Network, batch: int, settings: Settings
) -> dict[str, list[Variant]]:
    """Builds what is not in the cache. An engine that cannot take part is left out, aloud."""
    found = {}
    for name in engines:
        try:
            found[name] = ENGINES[name].variants(network, batch, settings)
        except Unavailable as reason:
            print(f"{network.title}: no {ENGINES[name].title}: {reason}", file=sys.stderr)
    return found
