"""Calls a bundle named `model` through qcc/runtime.h."""

import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.engines import Session, Variant

MAX_RANK = 8
TYPES = (np.float32, np.int32, np.int64, np.bool_, np.uint8, np.int8)
Shape = c_int64 * MAX_RANK


class Tensor(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("rank", c_int), ("shape", Shape), ("capacity", c_size_t))


class Port(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("type", c_int), ("rank", c_int), ("shape", Shape))


class Bundle:
    def __init__(self, library: str, threads: int) -> None:
        self.api = api = ctypes.CDLL(library)
        api.qcc_input.restype = api.qcc_output.restype = Port
        api.qcc_model_isa.restype = c_char_p
        api.qcc_run.argtypes = (c_void_p, POINTER(Tensor), POINTER(Tensor), c_void_p)
        self.program = byref(ctypes.c_char.in_dll(api, "model_program"))
        self.error = ctypes.create_string_buffer(512)
        self.model, self.instance = c_void_p(), c_void_p()
        self.inputs = (Tensor * api.qcc_input_count(self.program))()
        self.outputs = (Tensor * api.qcc_output_count(self.program))()
        self.input_arrays: list[NDArray[Any]] = []
        self.output_arrays: list[NDArray[Any]] = []
        weights = os.fsencode(os.path.join(os.path.dirname(library), "model.weights"))
        self.check(api.qcc_model_load(self.program, weights, byref(self.model), self.error))
        self.check(api.qcc_instance_create(self.model, threads, byref(self.instance), self.error))

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.error.value.decode(errors="replace"))

    def bind(self, inputs: dict[str, NDArray[Any]]) -> None:
        for i in range(len(self.inputs)):
            port = self.api.qcc_input(self.program, i)
            array = np.ascontiguousarray(inputs[port.name.decode()], TYPES[port.type])
            self.input_arrays.append(array)
            self.inputs[i] = Tensor(array.ctypes.data, array.ndim, Shape(*array.shape))
        self.check(self.api.qcc_prepare(self.instance, self.inputs, self.outputs, self.error))
        for i, tensor in enumerate(self.outputs):
            array = np.empty(tensor.capacity, TYPES[self.api.qcc_output(self.program, i).type])
            self.output_arrays.append(array)
            tensor.data = array.ctypes.data

    def run(self) -> None:
        self.check(self.api.qcc_run(self.instance, self.inputs, self.outputs, self.error))

    def first_output(self) -> NDArray[Any]:
        shape = self.outputs[0].shape[: self.outputs[0].rank]
        return self.output_arrays[0][: int(np.prod(shape))].reshape(shape)


def load(variant: Variant, inputs: dict[str, NDArray[Any]], threads: int) -> Session:
    bundle = Bundle(variant.path, threads)
    bundle.bind(inputs)
    return Session(bundle.run, bundle.first_output, bundle.api.qcc_model_isa(bundle.model).decode())
