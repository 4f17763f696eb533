"""Real ONNX models in float, against ONNX Runtime."""

import numpy as np
import onnx
import pytest

from harness import onnxruntime_outputs, sqnr_db

MIN_SQNR_DB = 80


def check(qcc, model, folder, samples, *args):
    bundle = qcc.compile(model, folder / "bundle", *args)
    for inputs in samples:
        expected, actual = onnxruntime_outputs(model, inputs), qcc.run(bundle, inputs)
        assert actual.keys() == expected.keys()
        for name, want in expected.items():
            assert actual[name].shape == want.shape, name
            assert sqnr_db(want, actual[name]) >= MIN_SQNR_DB, name


def input_names(model):
    graph = onnx.load(model).graph
    weights = {tensor.name for tensor in graph.initializer}
    return [port.name for port in graph.input if port.name not in weights]


def images(name, shapes, scale=1.0):
    rng = np.random.default_rng(0)
    return [{name: scale * rng.random(shape, np.float32)} for shape in shapes]


@pytest.mark.parametrize(
    ("file", "name", "shapes", "scale"),
    [
        ("fastestdet", "input.1", [(1, 3, 352, 352)], 1),
        ("ultraface_rfb_320", "input", [(1, 3, 240, 320)], 1),
        ("yunet_n_320", "input", [(1, 3, 320, 320)], 255),
        ("ppocr_cls", "x", [(1, 3, 48, 192), (3, 3, 48, 131)], 1),
    ],
)
def test_corpus(qcc, shared, tmp_path, file, name, shapes, scale):
    check(qcc, shared / "corpus" / "onnx" / f"{file}.onnx", tmp_path, images(name, shapes, scale))


@pytest.mark.long
@pytest.mark.parametrize(
    "network",
    [
        "resnet18",
        "resnet50",
        "vgg19",
        "googlenet",
        "googlenet_lrn",
        "mobilenet_v2",
        "mobilenet_v3",
        "vit",
    ],
)
def test_classifiers(qcc, exported, tmp_path, network):
    model = exported(network)
    check(qcc, model, tmp_path, images(input_names(model)[0], [(1, 3, 224, 224), (2, 3, 224, 224)]))


def sentences(names, batch, length):
    rng = np.random.default_rng(length)
    mask = np.ones((batch, length), np.int64)
    mask[1:, length // 2 :] = 0
    arrays = {
        "input_ids": rng.integers(1000, 20000, (batch, length)),
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(mask),
    }
    return {name: arrays[name] for name in names}


@pytest.mark.parametrize(
    "network", ["minilm", pytest.param("distilbert_sst2", marks=pytest.mark.long)]
)
def test_text_models(qcc, exported, tmp_path, network):
    model = exported(network)
    names = input_names(model)
    check(qcc, model, tmp_path, [sentences(names, 1, 7), sentences(names, 3, 20)])
