"""Runs ONNX Runtime. Options are session entries; `cache` is a folder for the optimised graph."""

import os
from functools import partial
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from bench.engines import Session, Variant


def use_cache(options: onnxruntime.SessionOptions, model: str, folder: str) -> str:
    optimised = os.path.join(folder, "optimised.onnx")
    if not os.path.exists(optimised):
        options.optimized_model_filepath = optimised
        return model
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return optimised


def load(variant: Variant, inputs: dict[str, NDArray[Any]], threads: int) -> Session:
    options, model = onnxruntime.SessionOptions(), variant.path
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Exporters name the free dimensions in these ways.
    first = next(iter(inputs.values()))
    for name, axis in (("batch", 0), ("batch_size", 0), ("sequence_length", 1)):
        options.add_free_dimension_override_by_name(name, first.shape[axis])
    for key, value in variant.options.items():
        if key == "cache":
            model = use_cache(options, model, value)
        else:
            options.add_session_config_entry(key, value)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_cpu_input(name, array)
    for output in session.get_outputs():
        binding.bind_output(output.name)
    run = partial(session.run_with_iobinding, binding)
    return Session(run, lambda: binding.copy_outputs_to_cpu()[0])
