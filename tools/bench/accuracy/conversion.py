"""A task's model as ONNX, for a peer that cannot read the original."""

from functools import partial
from pathlib import Path

import onnx

from bench.accuracy.trial import Trial
from bench.engines.onnxruntime_build import convert_paddle, converter
from bench.paths import MODELS, cached

# Version 1 lacks Paddle's PIR format and version 2 fails on the OCR models, so this one is
# installed beside the environment.
PIR_CONVERTER = "paddle2onnx==2.1.0"
CONVERT_PIR = """
import sys, paddle2onnx
paddle2onnx.export(*sys.argv[1:], opset_version=16, optimize_tool="None")
"""


def convert_pir(program: Path, path: Path) -> None:
    def install(folder: Path) -> None:
        converter("-m", "pip", "install", "--no-deps", "--target", folder, PIR_CONVERTER)

    packages = cached(MODELS / PIR_CONVERTER.replace("==", "-"), install)
    converter(
        "-c", CONVERT_PIR, program, program.with_suffix(".pdiparams"), path, packages=packages
    )


def convert_graphdef(trial: Trial, path: Path) -> None:
    converter(
        *("-m", "tf2onnx.convert", "--graphdef", trial.task.source(), "--opset", 16),
        *("--inputs", ",".join(f"{name}:0" for name in trial.shapes)),
        *("--outputs", ",".join(f"{name}:0" for name in trial.task.graphdef_outputs)),
        *("--rename-inputs", ",".join(trial.shapes), "--output", path),
    )


def convert(trial: Trial, path: Path) -> None:
    source = trial.task.source()
    if source.suffix == ".pb":
        convert_graphdef(trial, path)
    elif source.suffix == ".json":
        convert_pir(source, path)
    else:
        convert_paddle(source, path)
    model = onnx.load(path)
    for node in model.graph.node:
        if trial.task.idle_squeezes and node.op_type == "Squeeze":
            node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
    if trial.task.outputs:
        extractor = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(model))
        model = extractor.extract_model(list(trial.shapes), list(trial.task.converted_outputs))
    onnx.save(model, path)


def as_onnx(trial: Trial) -> Path:
    source = trial.task.source()
    if source.suffix == ".onnx":
        return source
    return cached(trial.folder / "converted.onnx", partial(convert, trial))
