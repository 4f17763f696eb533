"""Helpers for the Python tests: running qcc, and comparing its results with a reference."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.metrics import sqnr_db
from bench.paths import BUILD, ROOT

__all__ = [
    "BUILD",
    "ROOT",
    "Qcc",
    "contents",
    "file_name",
    "onnxruntime_outputs",
    "save_inputs",
    "sqnr_db",
]

Arrays = Mapping[str, NDArray[Any]]
Environment = Mapping[str, str] | None

TIMEOUT_SECONDS = 900


def file_name(name: str) -> str:
    """How qcc spells an input's or output's name in a file name."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", name)


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def save_inputs(folder: Path, arrays: Arrays) -> Path:
    """Writes a folder that --calib and --input accept."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{file_name(name)}.npy", array)
    return folder


def onnxruntime_outputs(model: Path, inputs: Arrays) -> dict[str, NDArray[Any]]:
    """The float reference, keyed as Qcc.run keys its results."""
    import onnxruntime

    session = onnxruntime.InferenceSession(str(model), providers=["CPUExecutionProvider"])
    names = [file_name(output.name) for output in session.get_outputs()]
    return dict(zip(names, session.run(None, dict(inputs)), strict=True))


class Qcc:
    """The qcc program. `env` adds to the environment."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __call__(
        self,
        *args: object,
        status: int | None = 0,
        env: Environment = None,
        cwd: Path | None = None,
    ) -> subprocess.CompletedProcess[str]:
        """Runs qcc and asserts its exit status, unless that is None."""
        command = [str(self.path), *map(str, args)]
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env={**os.environ, **(env or {})},
            cwd=cwd,
            timeout=TIMEOUT_SECONDS,
        )
        assert status in (None, done.returncode), (
            f"{' '.join(command)}\nexited with {done.returncode}, not {status}\n"
            f"{done.stdout}{done.stderr}"
        )
        return done

    def compile(
        self, model: Path, bundle: Path, *args: object, calib: Arrays | Path | None = None
    ) -> Path:
        """Writes and returns `bundle`: INT8 if there is calibration data, else float."""
        with tempfile.TemporaryDirectory() as scratch:
            if isinstance(calib, Mapping):
                calib = save_inputs(Path(scratch), calib)
            mode = ("--precision", "f32") if calib is None else ("--calib", calib)
            self("compile", model, *mode, "-o", bundle, *args)
        return bundle

    def run(
        self, bundle: Path, inputs: Arrays | Path, *args: object, env: Environment = None
    ) -> dict[str, NDArray[Any]]:
        """The bundle's outputs, keyed by file_name(output)."""
        with tempfile.TemporaryDirectory() as scratch:
            if isinstance(inputs, Mapping):
                inputs = save_inputs(Path(scratch) / "in", inputs)
            out = Path(scratch) / "out"
            self("run", bundle, "--input", inputs, "-o", out, *args, env=env)
            outputs = {path.stem: np.load(path) for path in sorted(out.glob("*.npy"))}
        assert outputs, "qcc run wrote no joined output"
        return outputs

    def compile_and_run(
        self, model: Path, inputs: Arrays | Path, *args: object, calib: Arrays | Path | None = None
    ) -> dict[str, NDArray[Any]]:
        """Both steps, with `args` for the compiler, in a folder that does not last."""
        with tempfile.TemporaryDirectory() as scratch:
            return self.run(self.compile(model, Path(scratch) / "b", *args, calib=calib), inputs)
