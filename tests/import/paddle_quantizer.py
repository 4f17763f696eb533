"""Quantizes with the class that PaddleSlim's quant_post_static calls. Loaded by paddle_side.py."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.static.quantization import PostTrainingQuantization
from paddle_older import raw

PER_TENSOR = {"weight_quantize_type": "abs_max"}
EVERY_OPERATOR = {"is_full_quantize": True, "activation_quantize_type": "moving_average_abs_max"}
FORMS = {
    "linear": {"onnx_format": True},
    "linear_per_tensor": {"onnx_format": True, **PER_TENSOR},
    "fake": {},
    "fake_per_tensor": PER_TENSOR,
    "fake_everywhere": EVERY_OPERATOR,
}


def quantize(graph, form, feed, folder):
    executor, scope = paddle.static.Executor(paddle.CPUPlace()), paddle.static.Scope()
    with paddle.static.scope_guard(scope):
        quantizer = PostTrainingQuantization(
            executor,
            str(graph.parent),
            scope,
            graph.name,
            graph.with_suffix(".pdiparams").name,
            data_loader=lambda: [feed],
            batch_nums=1,
            algo="abs_max",
            **FORMS[form],
        )
        quantizer.quantize()
        quantizer.save_quantized_model(str(folder), "model.pdmodel", "model.pdiparams")


def small_network(x):
    norm = nn.BatchNorm2D(16)
    norm.eval()
    x = F.relu(norm(nn.Conv2D(3, 16, 3, padding=1)(x)))
    x = x + nn.Conv2D(16, 16, 1)(F.hardswish(nn.Conv2D(16, 16, 3, padding=1, groups=16)(x)))
    x = F.adaptive_avg_pool2d(nn.Conv2D(16, 24, 3)(F.max_pool2d(F.relu(x), 2)), 2)
    return nn.Linear(96, 10)(x.flatten(1))


def trained_network(x):
    """With the operators that training with quantization leaves behind."""

    def rounded(x, peak):
        scale = paddle.create_parameter(
            [1], "float32", None, None, False, nn.initializer.Constant(peak)
        )
        op = "fake_quantize_dequantize_moving_average_abs_max"
        return raw(op, {"X": x, "InScale": scale}, ("Out", "OutScale"), is_test=True)

    def weight(op, *shape, **attrs):
        values = paddle.create_parameter(shape, "float32")
        return raw(op, {"X": values}, ("Out", "OutScale"), **attrs)

    filters = weight("fake_channel_wise_quantize_dequantize_abs_max", 8, 3, 3, 3, quant_axis=0)
    x = F.relu(F.conv2d(rounded(x, 2.0), filters, stride=3))
    x = raw("moving_average_abs_max_scale", {"X": x}, ("Out", "OutScale"), is_test=True)
    return paddle.matmul(
        rounded(x.flatten(1), 1.5), weight("fake_quantize_dequantize_abs_max", 128, 10)
    )


def save_network(build, folder):
    """Returns a feed for it."""
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        x = paddle.static.data("x", [-1, 3, 12, 12])
        y, executor = build(x), paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        paddle.static.save_inference_model(str(folder / "model"), [x], [y], executor)
    return {"x": np.random.default_rng(0).standard_normal((8, 3, 12, 12), np.float32)}
