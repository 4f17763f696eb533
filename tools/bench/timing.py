"""Times engines in turns, each in a worker that is stopped while another has its turn."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import Variant
from bench.paths import ROOT
from bench.samples import Arrays

WARM_UP_SECONDS = 0.1


@dataclass(frozen=True)
class Timing:
    variant: Variant
    milliseconds: list[float]
    output: NDArray[Any]
    start: dict[str, Any]  # the worker's start-up report


class Worker:
    def __init__(self, variant: Variant, inputs: Path, threads: int, output: Path) -> None:
        self.variant, self.output = variant, output
        launched = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "bench.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # NumPy's own thread pool has no part in this.
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **variant.environment},
            cwd=ROOT / "tools",
        )
        files = {"inputs": str(inputs), "output": str(output)}
        self.send({"variant": asdict(variant), "threads": threads, "launched": launched, **files})

    def send(self, request: object) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def receive(self) -> Any:
        """Leaves the worker stopped, so that its idle threads cannot spin."""
        assert self.process.stdout
        answer = self.process.stdout.readline()
        if not answer:
            raise RuntimeError(f"{self.variant.path} failed with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def turn(self, seconds: float) -> list[float]:
        self.send(seconds)
        return list(self.receive())

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


@contextmanager
def started(
    variants: Sequence[Variant], inputs: Arrays, threads: Sequence[int]
) -> Iterator[list[Worker]]:
    """Each worker's first answer, its start-up report, is still to be received."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        folder = Path(scratch)
        np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)
        workers = []
        for i, variant in enumerate(variants):
            workers.append(Worker(variant, folder / "inputs.npz", threads[i], folder / f"{i}.npy"))
            cleanup.callback(workers[-1].close)
        yield workers


def time_in_turns(
    variants: Sequence[Variant], inputs: Arrays, threads: int, seconds: float, rounds: int
) -> list[Timing]:
    """Shares `seconds` among the variants. With no rounds, it only starts them."""
    with started(variants, inputs, [threads] * len(variants)) as workers:
        starts = [worker.receive() for worker in workers]
        timings = [
            Timing(worker.variant, [], np.load(worker.output), start)
            for worker, start in zip(workers, starts, strict=True)
        ]
        for worker in workers if rounds else ():
            worker.turn(WARM_UP_SECONDS)
        for first in range(rounds):
            for offset in range(len(workers)):
                i = (first + offset) % len(workers)
                timings[i].milliseconds.extend(workers[i].turn(seconds / rounds / len(workers)))
        return timings
