"""NNCF and OpenVINO, at the settings of NNCF's manual that suit each kind of model."""

from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

from bench.accuracy.conversion import as_onnx
from bench.accuracy.scores import Outputs
from bench.accuracy.trial import Trial
from bench.engines.openvino_run import openvino
from bench.machine import has_vnni

TITLE = "NNCF"


def version() -> str:
    return metadata.version("nncf")


def read(trial: Trial) -> Any:
    """Unlike read_model, convert_model folds batch norm, so that biases can be corrected."""
    source = trial.task.source()
    if trial.task.outputs or source.suffix == ".json":
        source = as_onnx(trial)
    try:
        model = openvino.convert_model(source)
    except Exception:  # It lacks some of Paddle's operators.
        model = openvino.convert_model(as_onnx(trial))
    if trial.task.graphdef_outputs:
        for port in model.inputs:
            port.set_names({port.any_name.removesuffix(":0")})
    model.reshape(trial.shapes)
    return model


def evaluate(trial: Trial, model: Any) -> Outputs:
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return [list(compiled(sample).to_tuple()) for sample in trial.data.evaluation]


def in_float(trial: Trial) -> Outputs:
    return evaluate(trial, read(trial))


def quantized(
    trial: Trial, ranges: str = "MEAN_MINMAX", thorough: bool = False, alpha: float = 0.95
) -> Outputs:
    model = read(trial)
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    advanced = nncf.AdvancedQuantizationParameters(
        # Without VNNI, only weights of 7 bits keep its kernels from saturating.
        overflow_fix=nncf.OverflowFix.DISABLE if has_vnni() else nncf.OverflowFix.ENABLE,
        activations_range_estimator_params=getattr(RangeEstimatorParametersSet, ranges),
        disable_channel_alignment=not thorough,
        smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=alpha),
    )
    model = nncf.quantize(
        model,
        nncf.Dataset(trial.data.calibration),
        preset=nncf.QuantizationPreset.MIXED,
        target_device=nncf.TargetDevice.CPU,
        subset_size=len(trial.data.calibration),
        fast_bias_correction=not thorough,
        model_type=nncf.ModelType.TRANSFORMER if trial.task.transformer else None,
        advanced_parameters=advanced,
    )
    return evaluate(trial, model)


def settings(trial: Trial) -> dict[str, Callable[[], Outputs]]:
    run = partial(quantized, trial)
    if trial.task.transformer:
        return {
            f"SmoothQuant {alpha}{label}": partial(run, ranges, alpha=alpha)
            for label, ranges in (("", "MEAN_MINMAX"), (", min/max ranges", "MINMAX"))
            for alpha in (0.95, 0.5)
        }
    return {
        "mean ranges": run,
        "min/max ranges": partial(run, "MINMAX"),
        "histogram ranges": partial(run, "HISTOGRAM"),
        "min/max, full bias correction, channel alignment": partial(run, "MINMAX", thorough=True),
    }
