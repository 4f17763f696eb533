"""The trained TensorFlow models of the corpus, against TensorFlow."""

import json

import numpy as np
import pytest
from PIL import Image
from tensorflow_graphs import assert_matches, graph_of, load, tensorflow_outputs, v1, weights

from harness import file_name, sqnr_db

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


@pytest.mark.parametrize("name", MODELS)
def test_float_matches_tensorflow(qcc, shared, tmp_path, name):
    model = shared / "corpus/tensorflow" / name
    input_name, samples, first, second, outputs, options = MODELS[name]
    bundle = qcc.compile(model, tmp_path / "bundle", *options)
    for part in (first, second):
        inputs = {input_name: samples(shared)[part]}
        assert_matches(reference(model, inputs, outputs), qcc.run(bundle, inputs))


@pytest.mark.parametrize("name", [name for name in MODELS if name.endswith(".pb")])
def test_int8_runs_close_to_float(qcc, shared, tmp_path, name):
    model = shared / "corpus/tensorflow" / name
    input_name, samples, first, _, outputs, options = MODELS[name]
    bundle = qcc.compile(model, tmp_path / "bundle", *options, calib={input_name: samples(shared)})
    assert json.loads((bundle / "report.json").read_text())["int8_mac_share"] >= 0.95
    inputs, output = {input_name: samples(shared)[first]}, file_name(outputs[0])
    assert sqnr_db(reference(model, inputs, outputs)[output], qcc.run(bundle, inputs)[output]) > 15


def test_eval_from_images_gives_tensorflows_accuracy(qcc, shared):
    model, folder = shared / "corpus/tensorflow" / MOBILENET, shared / "corpus/imagenet/eval"
    labels = dict(line.split() for line in (folder / "labels.txt").read_text().splitlines())
    images = np.stack([photo(folder / name) for name in labels])
    (scores,) = reference(model, {"input": images}, ["MobilenetV1/Logits/SpatialSqueeze"]).values()
    expected = np.mean(scores.argmax(1) - 1 == np.array(list(labels.values()), int))
    done = qcc(
        *("eval", model, "--input", folder, "--labels", folder / "labels.txt", "--json"),
        *("--crop", 224, "--mean", 0.5, "--std", 0.5, "--label-offset", 1),
    )
    assert json.loads(done.stdout)["top1"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "operator"),
    [
        ("kws_ds_cnn_s.pb", "Mfcc"),
        ("mnist_mlp_quantized.pb", "QuantizedMatMul"),
        ("cifar10_cnn_quantized.pb", "QuantizedConv2D"),
    ],
)
def test_what_cannot_be_compiled_is_listed_and_named(qcc, shared, tmp_path, name, operator):
    model = shared / "corpus/tensorflow" / name
    assert operator in qcc("info", model).stdout
    assert operator in qcc("compile", model, "--precision", "f32", "-o", tmp_path, status=1).stderr
