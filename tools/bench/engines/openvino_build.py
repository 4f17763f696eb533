"""Quantizes with NNCF for OpenVINO."""

import contextlib
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import Settings, Variant
from bench.engines.openvino_run import openvino
from bench.paths import cached
from bench.samples import one_by_one
from bench.suite import Network

ONEDNN_ISA = {"avx2": "AVX2", "avx-vnni": "AVX2_VNNI", "avx512-vnni": "AVX512_CORE_VNNI"}


def version() -> str:
    return str(openvino.__version__).split("-")[0]


def read(network: Network, batch: int, converted: bool = False) -> Any:
    """Converting also folds batch norm and simplifies the graph, which moves NNCF's quantizers."""
    source = network.source()
    reader = openvino.convert_model if converted else openvino.Core().read_model
    model = reader(source / "inference.pdmodel" if source.is_dir() else source)
    model.reshape({name: list(array.shape) for name, array in network.inputs(batch).items()})
    return model


def float_output(network: Network) -> NDArray[Any]:
    """The first output for the first sample, from the one peer that reads every source."""

    def write(path: Path) -> None:
        config = {"INFERENCE_PRECISION_HINT": "f32"}
        compiled = openvino.Core().compile_model(read(network, 1), "CPU", config)
        np.save(path, compiled(network.inputs(1))[0])

    return np.asarray(np.load(cached(network.cache / "reference.npy", write)))


def quantize(network: Network, batch: int, converted: bool, folder: Path) -> None:
    """Shapes are pinned first, which lets OpenVINO fold all shape arithmetic."""
    import nncf

    arrays = network.arrays()
    samples = one_by_one(arrays)
    feeds = [
        {name: np.concatenate([samples[(at + i) % len(samples)][name] for i in range(batch)])
         for name in arrays}
        for at in range(0, len(samples), batch)
    ]  # fmt: skip
    with contextlib.redirect_stdout(sys.stderr):
        model = nncf.quantize(
            read(network, batch, converted),
            nncf.Dataset(feeds),
            subset_size=len(feeds),
            target_device=nncf.TargetDevice.CPU,
            model_type=nncf.ModelType.TRANSFORMER if network.transformer else None,
            # It takes most of the time, and does not bear on the model's speed.
            advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
        )
    folder.mkdir()
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)


def variants(network: Network, batch: int, settings: Settings) -> list[Variant]:
    name = f"openvino-{version()}-batch{batch}"
    folders = {
        way: cached(
            network.cache / f"{name}{suffix}", partial(quantize, network, batch, bool(suffix))
        )
        for way, suffix in (("as read", ""), ("converted", "-converted"))
    }
    environment = {"ONEDNN_MAX_CPU_ISA": ONEDNN_ISA[settings.isa]} if settings.isa else {}
    # The precision of the layers that stay float.
    precisions = ["f32"]
    capabilities = openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    if "BF16" in capabilities and not settings.isa:
        precisions.append("bf16")
    return [
        Variant(
            "openvino",
            f"NNCF, {way}, rest {precision}",
            str(folder / "model.xml"),
            {"INFERENCE_PRECISION_HINT": precision},
            environment,
        )
        for way, folder in folders.items()
        for precision in precisions
    ]
