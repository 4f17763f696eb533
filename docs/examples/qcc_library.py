"""Runs any library that `qcc compile --shared` built, on NumPy arrays."""

import ctypes as c
import os
import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

LIBRARY_VERSION = 1
TYPES = (np.float32, np.int32, np.int64, np.bool_, np.uint8, np.int8)  # in QccType's order
Shape = c.c_int64 * 8


class Tensor(c.Structure):
    _fields_ = (("data", c.c_void_p), ("rank", c.c_int), ("shape", Shape), ("capacity", c.c_size_t))


class Port(c.Structure):
    _fields_ = (("name", c.c_char_p), ("type", c.c_int), ("rank", c.c_int), ("shape", Shape))


class Frame(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("height", c.c_int),
        ("width", c.c_int),
        ("row_stride", c.c_ssize_t),
        ("pixels", c.c_int),
    )


class Model:
    """One run at a time; for several threads, give each a Model."""

    def __init__(self, path: str, threads: int = 0) -> None:
        self.library = library = c.CDLL(os.path.abspath(path))
        if library.qcc_library_version() != LIBRARY_VERSION:
            raise RuntimeError(f"{path} is from a qcc with another interface")
        library.qcc_library_program.restype = library.qcc_library_framing.restype = c.c_void_p
        library.qcc_input.restype = library.qcc_output.restype = Port
        program = c.c_void_p(library.qcc_library_program())
        inputs, outputs = library.qcc_input_count(program), library.qcc_output_count(program)
        self.inputs = [library.qcc_input(program, i) for i in range(inputs)]
        self.outputs = [library.qcc_output(program, i) for i in range(outputs)]

        model, self.instance = c.c_void_p(), c.c_void_p()
        self._call(library.qcc_library_load, c.byref(model))
        weakref.finalize(self, _free, library, self.instance, model)
        self._call(library.qcc_instance_create, model, threads, c.byref(self.instance))

    def _call(self, function: Any, *arguments: object) -> None:
        error = c.create_string_buffer(512)
        if function(*arguments, error):
            raise RuntimeError(error.value.decode(errors="replace"))

    def fit(self, image: NDArray[np.uint8]) -> NDArray[Any]:
        """Turns RGB bytes of shape (height, width, 3) into one sample, as calibration did."""
        framing = c.c_void_p(self.library.qcc_library_framing())
        if not framing:
            raise ValueError("the model was compiled without photos or image options")
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise ValueError("an image is uint8 of shape (height, width, 3)")
        image = np.ascontiguousarray(image)
        frame, tensor = Frame(image.ctypes.data, *image.shape[:2]), Tensor()
        arguments = (framing, c.byref(frame), c.byref(tensor), None)
        self._call(self.library.qcc_frame_prepare, *arguments)
        port = self.inputs[c.cast(framing, c.POINTER(c.c_int))[0]]  # QccFraming.input
        sample = np.empty(tensor.shape[: tensor.rank], TYPES[port.type])
        tensor.data = sample.ctypes.data
        self._call(self.library.qcc_frame_fit, *arguments)
        return sample

    def run(self, *inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        """Takes the inputs in the model's order, and gives the outputs by name."""
        arrays = [
            np.asarray(given).astype(TYPES[port.type], "C", "same_kind", copy=False)
            for given, port in zip(inputs, self.inputs, strict=True)
        ]
        ins = (Tensor * len(arrays))(*(Tensor(a.ctypes.data, a.ndim, a.shape) for a in arrays))
        outs = (Tensor * len(self.outputs))()
        self._call(self.library.qcc_prepare, self.instance, ins, outs)
        buffers = []
        for tensor, port in zip(outs, self.outputs, strict=True):
            buffers.append(np.empty(tensor.capacity, TYPES[port.type]))
            tensor.data = buffers[-1].ctypes.data
        self._call(self.library.qcc_run, self.instance, ins, outs)
        # An output whose size depends on the data fills only the start of its buffer.
        return {
            port.name.decode(): np.ndarray(tensor.shape[: tensor.rank], buffer.dtype, buffer)
            for port, tensor, buffer in zip(self.outputs, outs, buffers, strict=True)
        }


def _free(library: c.CDLL, instance: c.c_void_p, model: c.c_void_p) -> None:
    library.qcc_instance_free(instance)
    library.qcc_model_free(model)
