"""Well-known networks with random weights. Loaded by paddle_side.py."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import models
from paddle_older import raw, suppress


def unit(x, channels, size, stride=1):
    x = nn.Conv2D(x.shape[1], channels, size, stride, size // 2, bias_attr=False)(x)
    norm = nn.BatchNorm2D(channels)
    norm.eval()
    return F.leaky_relu(norm(x), 0.1)


def darknet53(image):
    x, stages = unit(image, 32, 3), []
    for channels, blocks in [(64, 1), (128, 2), (256, 8), (512, 8), (1024, 4)]:
        x = unit(x, channels, 3, 2)
        for _ in range(blocks):
            x = x + 0.3 * unit(unit(x, channels // 2, 1), channels, 3)
        stages.append(x)
    return stages[:1:-1]


def yolov3():
    """With the inputs and outputs that PaddleDetection exports."""
    image = paddle.static.data("image", [-1, 3, 608, 608])
    shape, scale = (paddle.static.data(name, [-1, 2]) for name in ("im_shape", "scale_factor"))
    size = (shape / scale).astype("int32")
    anchors = [[116, 90, 156, 198, 373, 326], [30, 61, 62, 45, 59, 119], [10, 13, 16, 30, 33, 23]]
    boxes, scores, route = [], [], None
    for i, x in enumerate(darknet53(image)):
        channels = 512 >> i
        if route is not None:
            x = paddle.concat([F.interpolate(unit(route, channels, 1), scale_factor=2.0), x], 1)
        for _ in range(3):
            route = unit(x, channels, 1)
            x = unit(route, 2 * channels, 3)
        head = 0.1 * nn.Conv2D(2 * channels, 255, 1)(x)
        box, score = paddle.vision.ops.yolo_box(head, size, anchors[i], 80, 0.005, 32 >> i)
        boxes.append(box)
        scores.append(score.transpose([0, 2, 1]))
    rows, _, counts = suppress(
        "multiclass_nms3",
        paddle.concat(boxes, 1),
        paddle.concat(scores, 2),
        score_threshold=0.01,
        nms_top_k=1000,
        keep_top_k=100,
        nms_threshold=0.45,
        normalized=True,
        nms_eta=1.0,
        background_label=-1,
    )
    return [shape, image, scale], [rows, counts]


class Normalised(nn.Layer):
    """A layer, then the local response normalisation that paddle.vision's GoogLeNet leaves out."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return raw("lrn", {"X": self.layer(x)}, ["Out", "MidOut"], n=5, k=1.0, alpha=0.01)


def googlenet():
    network = models.GoogLeNet()
    network._conv, network._conv_2 = Normalised(network._conv), Normalised(network._conv_2)
    return network


CLASSIFIERS = {
    "resnet50": models.resnet50,
    "vgg19": models.vgg19,
    "googlenet": googlenet,
    "mobilenet_v2": models.mobilenet_v2,
    "mobilenet_v3": models.mobilenet_v3_large,
}


def build(name):
    """The inputs and the outputs."""
    if name == "yolov3":
        return yolov3()
    image, network = paddle.static.data("image", [-1, 3, 224, 224]), CLASSIFIERS[name]()
    network.eval()
    outputs = network(image)
    return [image], list(outputs) if isinstance(outputs, list | tuple) else [outputs]


def random_values(random, shape):
    """Kernels that keep the signal's size; vectors that serve as scales, biases or variances."""
    if len(shape) < 2:
        return random.uniform(0.7, 1.0, shape).astype(np.float32)
    inputs = shape[0] if len(shape) == 2 else np.prod(shape[1:])
    return random.standard_normal(shape, np.float32) / np.float32(np.sqrt(inputs))
