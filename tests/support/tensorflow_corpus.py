"""The float TensorFlow models of the corpus, samples for them, and TensorFlow's results."""

import numpy as np
from PIL import Image

from tensorflow_graphs import graph_of, load, tensorflow_outputs, v1, weights

MOBILENET, PREDICTIONS = "mobilenet_v1_0.25_224.pb", "MobilenetV1/Predictions/Reshape_1"


def photo(path):
    """The centre of an image whose shorter side is 256; halves go to the even offset, as in qcc."""
    pixels = np.asarray(Image.open(path).convert("RGB"), np.float32)
    top, left = (round((extent - 224) / 2) for extent in pixels.shape[:2])
    return pixels[top : top + 224, left : left + 224] / 127.5 - 1


def photos(shared):
    return np.stack(
        [photo(p) for p in sorted((shared / "corpus/imagenet/calib").glob("*.jpg"))[:16]]
    )


def lumas(shared):
    return (photos(shared)[:, :40, :48].mean(-1, keepdims=True) + 1) / 2


def digits(shared):
    images = np.load(shared / "corpus/digits/test_images.npy")[:64]
    return images.reshape(-1, 784).astype(np.float32) / 255


def features(_):
    return weights(32, 49, 10, 1) * 4


# File: the input, its samples, the two parts of them to feed, the outputs, and options.
MODELS = {
    MOBILENET: ("input", photos, np.s_[:1], np.s_[1:2], [PREDICTIONS], []),
    "fsrcnn_x2.pb": ("IteratorGetNext", lumas, np.s_[:1], np.s_[:2, :17, :23], ["NCHW_output"], []),
    "mnist_mlp.pb": (
        "x",
        digits,
        np.s_[:],
        np.s_[:3],
        ["logits", "y_pred"],
        ["--outputs", "logits,y_pred"],
    ),
    "kws_ds_cnn_s.pb": (
        "Reshape_1",
        features,
        np.s_[:],
        np.s_[:1],
        ["labels_softmax"],
        ["--inputs", "Reshape_1"],
    ),
}
MODELS["fsrcnn_x2.pbtxt"] = MODELS["fsrcnn_x2.pb"]


def free_placeholder(name):
    return graph_of(lambda: v1.placeholder(np.float32, name=name)).node[0]


def reference(model, inputs, outputs):
    graph = load(model.with_suffix(".pb"))
    for node in graph.node:
        if node.name in inputs:
            node.CopyFrom(free_placeholder(node.name))
    rates = {node.name: np.float32(0) for node in graph.node if node.name.endswith("/rate")}
    return tensorflow_outputs(graph, {**inputs, **rates}, outputs)
