"""ONNX Runtime's quantizers, at the settings of its manual that suit each kind of model."""

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import CalibrationMethod, QuantType

from bench.accuracy.conversion import as_onnx
from bench.accuracy.scores import Outputs
from bench.accuracy.trial import Trial
from bench.engines import onnxruntime_build
from bench.machine import has_vnni
from bench.paths import cached

TITLE = "ONNX Runtime"
PRODUCTS = ["Conv", "Gemm", "MatMul", "Relu", "Clip"]
version = onnxruntime_build.version


def prepared(trial: Trial) -> Path:
    """With the folding and shape inference that the quantizer's manual asks for."""

    def write(path: Path) -> None:
        model = onnx.load(as_onnx(trial))
        shapes = {
            name: [extent if extent > 0 else "width" for extent in shape]
            for name, shape in trial.shapes.items()
        }
        onnxruntime_build.preprocess(model, shapes, path, symbolic=False)

    return cached(trial.folder / f"onnxruntime-{version()}.onnx", write)


def evaluate(trial: Trial, model: Path) -> Outputs:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Without VNNI its default kernels saturate.
    for key, value in ({} if has_vnni() else onnxruntime_build.EXACT_MODE).items():
        options.add_session_config_entry(key, value)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return [session.run(None, sample) for sample in trial.data.evaluation]


def static(trial: Trial, method: str, operators: list[str] | None, path: Path) -> None:
    options: dict[str, object] = {"CalibStridedMinMax": 1, "CalibTensorRangeSymmetric": False}
    if trial.task.transformer:
        # What follows a product is float there, so its result need not be rounded.
        options["OpTypesToExcludeOutputQuantization"] = ["MatMul"]
    quantization.quantize_static(
        prepared(trial),
        path,
        onnxruntime_build.Reader(trial.data.calibration),
        per_channel=True,
        activation_type=QuantType.QUInt8,
        calibrate_method=CalibrationMethod[method],
        op_types_to_quantize=operators,
        extra_options=options,
        # The ranges of all operators, which come first, serve the products too.
        calibration_cache_path=trial.folder / f"onnxruntime-{version()}-{method}.json",
    )


def dynamic(trial: Trial, path: Path) -> None:
    onnxruntime_build.quantize_dynamic(prepared(trial), path, ["MatMul"])


def quantized(trial: Trial, quantize: Callable[[Path], None]) -> Outputs:
    logging.getLogger().setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        quantize(Path(scratch) / "model.onnx")
        return evaluate(trial, Path(scratch) / "model.onnx")


def settings(trial: Trial) -> dict[str, Callable[[], Outputs]]:
    scopes: dict[str, list[str] | None] = {"all operators": None, "products": PRODUCTS}
    recipes: dict[str, Callable[[Path], None]] = {}
    if trial.task.transformer:
        scopes = {"products": ["MatMul", "Gemm"]}
        recipes["dynamic"] = partial(dynamic, trial)
    for method in ("MinMax", "Percentile"):
        for scope, operators in scopes.items():
            recipes[f"{method}, {scope}"] = partial(static, trial, method, operators)
    return {label: partial(quantized, trial, recipe) for label, recipe in recipes.items()}
