"""Quantizes with ONNX Runtime's own tools."""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from bench.engines import Settings, Unavailable, Variant
from bench.machine import cpu_flags
from bench.paths import cached
from bench.samples import Arrays, one_by_one
from bench.suite import Network

PER_CHANNEL_OPSET = 13
EXACT_MODE = {"session.x64quantprecision": "1"}
FLAGS_BEYOND = {
    "avx2": {"avx_vnni", "avx512f"},
    "avx-vnni": {"avx512f"},
    "avx512-vnni": {"amx_int8"},
}
CONVERT_PADDLE = """
import sys, paddle2onnx
paddle2onnx.export(*sys.argv[1:], opset_version=16)
"""


def version() -> str:
    return str(onnxruntime.__version__)


class Reader:
    """Calibration data in strides, which bounds the memory that the histogram methods take."""

    def __init__(self, samples: list[Arrays]) -> None:
        self.samples = samples
        self.set_range(0, len(self))

    def __len__(self) -> int:
        return len(self.samples)

    def set_range(self, start_index: int, end_index: int) -> None:
        self.pending = iter(self.samples[start_index:end_index])

    def get_next(self) -> Arrays | None:
        return next(self.pending, None)


def converter(*arguments: object, packages: Path | None = None, cwd: Path | None = None) -> None:
    """Runs Python for a step of a conversion to ONNX."""
    environment = os.environ | ({"PYTHONPATH": str(packages)} if packages else {})
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd)
    if done.returncode:
        raise Unavailable(f"no conversion to ONNX: {done.stderr.strip().splitlines()[-1:]}")


def convert_paddle(program: Path, path: Path) -> None:
    weights = program.with_suffix(".pdiparams")
    converter("-c", CONVERT_PADDLE, program, weights, path, cwd=path.parent)
    if not path.exists():
        raise Unavailable("no conversion to ONNX: paddle2onnx wrote nothing")


def preprocess(
    model: onnx.ModelProto, shapes: Mapping[str, Sequence[int | str]], path: Path, symbolic: bool
) -> None:
    """Batch norm and constants folded and shapes inferred, as the quantizer's manual asks."""
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = [
        onnx.helper.make_tensor_value_info(p.name, p.type.tensor_type.elem_type, shapes[p.name])
        for p in model.graph.input
        if p.name not in constants
    ]
    del model.graph.input[:], model.graph.value_info[:]
    model.graph.input.extend(inputs)
    for port in model.graph.output:
        for dim in port.type.tensor_type.shape.dim:
            dim.Clear()
    # From this version on, a constant need not be an input too, which would keep it from folding.
    model.ir_version = max(model.ir_version, 4)
    if model.opset_import[0].version < PER_CHANNEL_OPSET:
        model = onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
    source = path.with_name("source.onnx")
    onnx.save(model, source)
    quantization.quant_pre_process(source, path, skip_symbolic_shape=not symbolic)


def preprocessed(network: Network) -> Path:
    def write(path: Path) -> None:
        source = network.source()
        if network.paddle_folder:
            convert = partial(convert_paddle, source / "inference.pdmodel")
            source = cached(network.cache / "converted.onnx", convert)
        shapes = {name: ["batch", *array.shape[1:]] for name, array in network.arrays().items()}
        preprocess(onnx.load(source), shapes, path, symbolic=network.transformer)

    return cached(network.cache / "onnxruntime-float.onnx", write)


def quantize_static(network: Network, path: Path, form: str, activations: str) -> None:
    logging.getLogger().setLevel(logging.ERROR)
    quantization.quantize_static(
        preprocessed(network),
        path,
        Reader(one_by_one(network.arrays())),
        quant_format=QuantFormat[form],
        per_channel=True,
        activation_type=QuantType.QUInt8 if activations == "u8" else QuantType.QInt8,
        weight_type=QuantType.QInt8,
        # A quantized attention mask gives wrong results.
        op_types_to_quantize=["MatMul", "Gemm"] if network.transformer else None,
    )


def quantize_dynamic(model: Path | onnx.ModelProto, path: Path, operators: list[str]) -> None:
    quantization.quantize_dynamic(
        model,
        path,
        op_types_to_quantize=operators,
        per_channel=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def quantize_fused_transformer(network: Network, path: Path) -> None:
    from onnxruntime.transformers.optimizer import optimize_model

    fused = optimize_model(str(network.source()), model_type="bert", opt_level=0)
    fused.model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
    quantize_dynamic(fused.model, path, ["MatMul", "Attention"])


def quantize_with_dynamic_lstm(network: Network, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        static = Path(scratch) / "static.onnx"
        quantize_static(network, static, "QOperator", "u8")
        quantize_dynamic(static, path, ["LSTM"])


def recipes(network: Network) -> dict[str, Callable[[Path], None]]:
    static = partial(quantize_static, network)
    found: dict[str, Callable[[Path], None]] = {
        f"{form}-{activations}s8": partial(static, form=form, activations=activations)
        for form in ("QDQ", "QOperator")
        for activations in ("u8", "s8")
    }
    if network.transformer:
        found["fused-dynamic"] = partial(quantize_fused_transformer, network)
    if network.recurrent:
        found["QOperator-u8s8-dynamic-lstm"] = partial(quantize_with_dynamic_lstm, network)
    return found


def variants(network: Network, batch: int, settings: Settings) -> list[Variant]:
    del batch  # pinned when the model is loaded
    if settings.isa and cpu_flags() & FLAGS_BEYOND[settings.isa]:
        raise Unavailable(f"it cannot be capped to {settings.isa}")
    options, suffix = (EXACT_MODE, ", exact") if settings.exact else ({}, "")
    return [
        Variant(
            "onnxruntime",
            label + suffix,
            str(cached(network.cache / f"onnxruntime-{version()}-{label}.onnx", make)),
            options,
        )
        for label, make in recipes(network).items()
    ]
