"""Runs OpenVINO. Options are its properties; `cache` is a folder for the compiled model."""

import os
from functools import partial
from typing import Any

from numpy.typing import NDArray

from bench.engines import Session, Variant

# OpenVINO and NNCF report their use over the network, starting at import, except under these.
os.environ.update(CI="true", NNCF_CI="1")

import openvino

__all__ = ["load", "openvino"]


def load(variant: Variant, inputs: dict[str, NDArray[Any]], threads: int) -> Session:
    config: dict[str, object] = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    config |= {"CACHE_DIR" if k == "cache" else k: v for k, v in variant.options.items()}
    core = openvino.Core()
    compiled = core.compile_model(variant.path, "CPU", config)
    if compiled.get_property("INFERENCE_NUM_THREADS") < threads:
        # The latency hint leaves sibling hyperthreads idle, which the other engines use.
        config["ENABLE_HYPER_THREADING"] = True
        compiled = core.compile_model(variant.path, "CPU", config)
    request = compiled.create_infer_request()
    for name, array in inputs.items():
        request.get_tensor(name).data[...] = array
    run = partial(request.infer, share_outputs=True)
    return Session(run, lambda: request.get_output_tensor(0).data)
