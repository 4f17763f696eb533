"""Runs many small models through tests/import/run_models.c, without building bundles."""

import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import BUILD, TIMEOUT_SECONDS

MODES = ("imported", "compiled")
Outcome = list[NDArray[Any]] | str


def save_case(folder: Path, model: bytes, inputs: Sequence[NDArray[Any]]) -> Path:
    """Writes a model of any one-file format with its inputs, and returns the model's path."""
    folder.mkdir(parents=True)
    for index, array in enumerate(inputs):
        np.save(folder / f"in{index}.npy", array)
    (folder / "model").write_bytes(model)
    return folder / "model"


def read_outcome(folder: Path, mode: str) -> Outcome:
    if (folder / f"{mode}.error").exists():
        return (folder / f"{mode}.error").read_text(errors="replace")
    count = len(list(folder.glob(f"{mode}*.npy")))
    return [np.load(folder / f"{mode}{index}.npy") for index in range(count)]


def run_models(mode: str, models: Sequence[Path]) -> list[Outcome]:
    """Each model's outputs, or its error message. Each model has a folder of its own."""
    done = subprocess.run(
        [BUILD / "tests" / "run-models", mode, *models],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, f"run-models died with {done.returncode}:\n{done.stderr[-3000:]}"
    return [read_outcome(model.parent, mode) for model in models]
