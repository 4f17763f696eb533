"""Calls paddle_side.py, and compares qcc's results with Paddle's."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import file_name, sqnr_db


def call(function, folder, *arguments, pir):
    command = [sys.executable, Path(__file__).with_name("paddle_side.py"), function, folder]
    done = subprocess.run(
        [*map(str, command), *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, "FLAGS_enable_pir_api": str(int(pir))},
    )
    assert done.returncode == 0, done.stdout + done.stderr[-6000:]


def paddle_outputs(graph, feeds):
    """For each feed, the list of the outputs."""
    with tempfile.TemporaryDirectory() as scratch:
        for i, feed in enumerate(feeds):
            np.savez(Path(scratch, f"in{i}.npz"), **feed)
        call("run", scratch, graph, pir=graph.suffix == ".json")
        return [list(np.load(Path(scratch, f"out{i}.npz")).values()) for i in range(len(feeds))]


def output_names(qcc, graph):
    return [
        file_name(port["name"])
        for port in json.loads(qcc("info", graph, "--json").stdout)["outputs"]
    ]


def difference(expected, got):
    """What is wrong with `got`, or None."""
    if (expected.shape, expected.dtype) != (got.shape, got.dtype):
        return f"{got.dtype}{got.shape}, not {expected.dtype}{expected.shape}"
    if np.array_equal(expected, got):
        return None
    if expected.dtype != np.float32:
        return f"{got.ravel()[:8]}..., not {expected.ravel()[:8]}..."
    return None if sqnr_db(expected, got) >= 80 else f"{sqnr_db(expected, got):.1f} dB"
