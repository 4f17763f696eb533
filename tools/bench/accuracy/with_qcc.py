"""Compiles and runs a bundle, as a user would."""

import hashlib
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench.accuracy.scores import Outputs
from bench.accuracy.trial import Trial
from bench.engines.qcc_build import QCC, compile_bundle, execute, fingerprint
from bench.paths import cached


def read_outputs(folder: Path) -> Outputs:
    index = json.loads((folder / "index.json").read_text())
    joined = {
        name: np.load(folder / file)
        for name, file in index["outputs"].items()
        if file.endswith(".npy")
    }
    return [
        [
            joined[name][slice(*sample["rows"][name])]
            if name in joined
            else np.load(folder / sample["pieces"][name][0])
            for name in index["outputs"]
        ]
        for sample in index["files"]
    ]


def compile_flags(trial: Trial) -> list[object]:
    flags: list[object] = ["--calib", trial.files("calibration", trial.data.calibration)]
    if trial.task.outputs:
        flags += ["--outputs", ",".join(trial.task.outputs)]
    for name, shape in trial.shapes.items():
        extents = (str(extent) if extent > 0 else "W" for extent in shape)
        flags += ["--input-shape", f"{name}={'x'.join(extents)}"]
    return flags


def evaluate(trial: Trial, flags: Sequence[str]) -> tuple[Outputs, dict[str, Any]]:
    """The outputs and the bundle's report. They are kept for as long as qcc is the same."""

    def write(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            bundle = Path(scratch) / "bundle"
            compile_bundle(trial.task.source(), bundle, [*compile_flags(trial), *flags])
            evaluation = trial.files("evaluation", trial.data.evaluation)
            execute(QCC, "run", bundle, "--input", evaluation, "-o", folder)
            (folder / "report.json").write_bytes((bundle / "report.json").read_bytes())

    key = hashlib.sha256(repr(list(flags)).encode()).hexdigest()[:8]
    folder = cached(trial.folder / f"qcc-{fingerprint(QCC)}-{key}", write)
    return read_outputs(folder), json.loads((folder / "report.json").read_text())
