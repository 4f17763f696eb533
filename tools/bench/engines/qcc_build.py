"""Compiles bundles with qcc, and links each with the runtime as a shared library."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bench.engines import Settings, Variant
from bench.paths import BUILD, ROOT, cached
from bench.suite import Network

QCC = BUILD / "bin" / "qcc"
RUNTIME = BUILD / "lib" / "libqcc-runtime.a"


def execute(*command: object) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def version() -> str:
    return execute(QCC, "--version").split()[-1]


@cache
def fingerprint(program: Path) -> str:
    if not program.exists():
        raise RuntimeError(f"{program} is missing: build qcc, or set QCC_BUILD")
    return hashlib.sha256(program.read_bytes()).hexdigest()[:16]


def compile_bundle(source: Path, bundle: Path, flags: Sequence[object]) -> None:
    execute(QCC, "compile", source, "-o", bundle, "--name", "model", *flags)


def link(bundle: Path) -> Path:
    def write(library: Path) -> None:
        for stale in bundle.glob("*.so"):
            stale.unlink()
        execute(
            *(os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", "-fopenmp", "-o", library),
            *(f"-I{ROOT / 'runtime' / 'include'}", bundle / "model.c"),
            *("-Wl,--whole-archive", RUNTIME, "-Wl,--no-whole-archive", "-lm", "-ldl"),
        )

    return cached(bundle / f"{fingerprint(RUNTIME)}.so", write)


def variants(network: Network, batch: int, settings: Settings, precision: str) -> list[Variant]:
    flags = ["--precision", precision, *settings.qcc_flags]
    if precision == "int8":
        flags += ["--calib", str(network.calibration())]
    for name, array in network.inputs(batch).items():
        flags += ["--input-shape", f"{name}={'x'.join(map(str, array.shape))}"]

    # Each build folder has its own bundles, remade when its qcc changes.
    key = hashlib.sha256(repr((BUILD, flags)).encode()).hexdigest()[:8]
    bundle = network.cache / f"qcc-{precision}-batch{batch}-{key}"
    stamp = bundle / f"compiler-{fingerprint(QCC)}"
    if not (stamp.exists() or (settings.keep_bundles and bundle.exists())):
        shutil.rmtree(bundle, ignore_errors=True)
        cached(bundle, lambda folder: compile_bundle(network.source(), folder, flags))
        stamp.touch()
    environment = {"QCC_ISA": settings.isa} if settings.isa else {}
    return [Variant("qcc", precision, str(link(bundle)), environment=environment)]
