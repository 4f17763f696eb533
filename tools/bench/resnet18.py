"""ResNet-18 as an ONNX graph, straight from timm's weights and with no need for PyTorch."""

from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file


class Builder:
    def __init__(self, weights: Path) -> None:
        self.weights = {k: v for k, v in load_file(weights).items() if "num_batches" not in k}
        self.nodes: list[onnx.NodeProto] = []

    def add(self, op: str, name: str, inputs: list[str], **attributes: object) -> str:
        self.nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def conv_norm(self, x: str, conv: str, norm: str, stride: int) -> str:
        size = self.weights[f"{conv}.weight"].shape[-1]
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        x = self.add("Conv", conv, [x, f"{conv}.weight"], **window)
        parts = [f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
        return self.add("BatchNormalization", norm, [x, *parts], epsilon=1e-5)

    def block(self, x: str, name: str, stride: int) -> str:
        y = self.conv_norm(x, f"{name}.conv1", f"{name}.bn1", stride)
        y = self.add("Relu", f"{name}.act1", [y])
        y = self.conv_norm(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add("Relu", f"{name}.act2", [self.add("Add", f"{name}.add", [y, x])])


def export(weights: Path, path: Path) -> None:
    b = Builder(weights)
    x = b.add("Relu", "act1", [b.conv_norm("input", "conv1", "bn1", 2)])
    x = b.add("MaxPool", "maxpool", [x], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage in range(1, 5):
        x = b.block(x, f"layer{stage}.0", 1 if stage == 1 else 2)
        x = b.block(x, f"layer{stage}.1", 1)
    x = b.add("Flatten", "flatten", [b.add("GlobalAveragePool", "global_pool", [x])])
    b.add("Gemm", "logits", [x, "fc.weight", "fc.bias"], transB=1)
    graph = helper.make_graph(
        b.nodes,
        "resnet18",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(b.weights[name], name) for name in sorted(b.weights)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model)
    onnx.save(model, path)
