"""ImageNet accuracy of qcc and of ONNX Runtime's static quantizer, on the same arrays."""

import contextlib
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import samples
from bench.engines import Settings, Variant, onnxruntime_build, onnxruntime_run, qcc_build
from bench.machine import has_vnni
from bench.metrics import sqnr_db
from bench.paths import CORPUS, cached
from bench.results import markdown
from bench.samples import Arrays
from bench.suite import Network

NETWORKS = ("resnet50", "resnet18")
METHODS = ("MinMax", "Entropy", "Percentile")
IMAGENET = CORPUS / "imagenet"


def labelled_photos() -> tuple[Arrays, NDArray[np.int64]]:
    listing = IMAGENET / "eval" / "labels.txt"
    if not listing.exists():
        raise RuntimeError(f"{listing} is missing: set QCC_SHARED to the folder with corpus/")
    lines = [line.split() for line in listing.read_text().splitlines()]
    files = [listing.parent / file for file, _ in lines]
    return samples.photos(files), np.array([int(label) for _, label in lines])


def onnxruntime_logits(model: Path, photos: Arrays) -> NDArray[Any]:
    # Without VNNI its default kernels saturate.
    options = {} if has_vnni() else onnxruntime_build.EXACT_MODE
    image = photos["input"][:1].copy()
    session = onnxruntime_run.load(Variant("", "", str(model), options), {"input": image}, 0)
    logits = []
    for photo in photos["input"]:
        image[0] = photo
        session.run()
        logits.append(session.first_output().copy())
    return np.concatenate(logits)


def qcc_logits(
    network: Network, photos: Arrays, calibration: Arrays | None, flags: Sequence[str]
) -> NDArray[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.save(folder / "eval.npy", photos["input"])
        mode: list[object] = ["--precision", "f32"]
        if calibration:
            np.save(folder / "calib.npy", calibration["input"])
            mode = ["--calib", folder / "calib.npy", *flags]
        qcc_build.compile_bundle(network.source(), folder / "bundle", mode)
        qcc_build.execute(
            *(qcc_build.QCC, "run", folder / "bundle", "--input", folder / "eval.npy"),
            *("--batch", 8, "-o", folder / "out"),
        )
        return np.asarray(np.load(folder / "out" / "logits.npy"))


def quantized_by_onnxruntime(network: Network, calibration: Arrays, method: str) -> Path:
    make = partial(onnxruntime_build.quantize_static, network, calibration)
    path = network.cache / f"onnxruntime-{onnxruntime_build.version()}-accuracy-{method}.onnx"
    with contextlib.redirect_stdout(sys.stderr):
        return cached(path, partial(make, form="QDQ", activations="u8", method=method))


def measure(network: Network, engines: Sequence[str], settings: Settings) -> list[dict[str, Any]]:
    photos, labels = labelled_photos()
    calibration = samples.photos(sorted((IMAGENET / "calib").glob("*.jpg")))
    reference = onnxruntime_logits(network.source(), photos)

    def score(engine: str, logits: NDArray[Any]) -> dict[str, Any]:
        return {
            "network": network.title,
            "engine": engine,
            "images": len(labels),
            "correct": int(np.sum(logits.argmax(1) == labels)),
            "agreeing": int(np.sum(logits.argmax(1) == reference.argmax(1))),
            "sqnr_db": None if np.array_equal(logits, reference) else sqnr_db(reference, logits),
        }

    rows = [score("ONNX Runtime float", reference)]
    if "qcc" in engines:
        rows.append(score("qcc float", qcc_logits(network, photos, None, ())))
        rows.append(score("qcc INT8", qcc_logits(network, photos, calibration, settings.qcc_flags)))
    if "onnxruntime" in engines:
        models = {m: quantized_by_onnxruntime(network, calibration, m) for m in METHODS}
        peers = [
            score(f"ONNX Runtime INT8, {method}", onnxruntime_logits(model, photos))
            for method, model in models.items()
        ]
        max(peers, key=lambda row: (row["agreeing"], row["sqnr_db"]))["engine"] += " (its best)"
        rows += peers
    return rows


def table(rows: list[dict[str, Any]]) -> str:
    lines = (
        [
            row["network"],
            row["engine"],
            f"{row['correct'] / row['images']:.2%}",
            f"{row['agreeing']} of {row['images']}",
            "-" if row["sqnr_db"] is None else f"{row['sqnr_db']:.1f}",
        ]
        for row in rows
    )
    return markdown(["network", "engine", "top-1", "agrees with float", "SQNR, dB"], lines)
