"""FastestDet with its decoding and NMS appended, scored on photos by `qcc eval --metric map`."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from detections import average_precision
from onnx_graphs import parse_model

SIDE, GRID = 352, 22
# From raw[1, 85, 22, 22] to rows of class, score and corners, as fractions of the photo.
DECODING = """(float[1,85,22,22] raw) => (float[M,6] rows) {
    flat = Reshape(raw, by_cell)
    cells = Transpose<perm=[0,2,1]>(flat)
    object, shift, size, classes = Split<axis=2, split=[1,2,2,80]>(cells)
    offset = Tanh(shift)
    place = Add(offset, origins)
    centre = Div(place, grid)
    extent = Sigmoid(size)
    reach = Mul(extent, half)
    low = Sub(centre, reach)
    high = Add(centre, reach)
    boxes = Concat<axis=2>(low, high)
    best = ReduceMax<axes=[2]>(classes)
    label = ArgMax<axis=2>(classes)
    object_share = Pow(object, object_power)
    class_share = Pow(best, class_power)
    score = Mul(object_share, class_share)
    is_best = Equal(label, labels)
    by_class = Where(is_best, score, nothing)
    scores = Transpose<perm=[0,2,1]>(by_class)
    kept = NonMaxSuppression(boxes, scores, most, most_overlap, least_score)
    image_and_box = Gather<axis=1>(kept, outer)
    real_label = Cast<to=1>(label)
    table = Concat<axis=2>(real_label, score, boxes)
    rows = GatherND(table, image_and_box)
}"""
CONSTANTS = {
    "by_cell": np.array([1, 85, -1]),
    "origins": np.indices((GRID, GRID), np.float32)[::-1].reshape(2, -1).T,
    "labels": np.arange(80),
    "most": np.array([100]),
    "outer": np.array([0, 2]),
    "grid": np.array(GRID, np.float32),
    "half": np.array(0.5, np.float32),
    "object_power": np.array(0.6, np.float32),
    "class_power": np.array(0.4, np.float32),
    "nothing": np.array(0, np.float32),
    "most_overlap": np.array([0.45], np.float32),
    "least_score": np.array([0.3], np.float32),
}


@pytest.fixture(scope="module")
def coco(shared):
    return shared / "corpus" / "coco128"


@pytest.fixture(scope="module")
def detector(shared, tmp_path_factory):
    model = onnx.load(shared / "corpus" / "onnx" / "fastestdet.onnx")
    decoding = parse_model(DECODING, 11, **CONSTANTS).graph
    decoding.node[0].input[0] = model.graph.output.pop().name
    model.graph.node.extend(decoding.node)
    model.graph.initializer.extend(decoding.initializer)
    model.graph.output.extend(decoding.output)
    path = tmp_path_factory.mktemp("detector") / "detector.onnx"
    onnx.save(model, path)
    return path


@pytest.fixture(scope="module")
def stretched(coco, tmp_path_factory):
    """The photos at the model's size, so that both sides see the same pixels."""
    folder = tmp_path_factory.mktemp("stretched")
    for path in (coco / "images").iterdir():
        photo = Image.open(path).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        photo.save(folder / f"{path.stem}.png", compress_level=0)
    return folder


def true_rows(path):
    rows = np.array(path.read_text().split(), float).reshape(-1, 5)
    centre, reach = rows[:, 1:3], rows[:, 3:] / 2
    return np.hstack([rows[:, :1], np.ones((len(rows), 1)), centre - reach, centre + reach])


@pytest.fixture(scope="module")
def expected(detector, coco, stretched):
    session = onnxruntime.InferenceSession(detector)
    truth, found = [], []
    for path in sorted(stretched.iterdir()):
        pixels = np.asarray(Image.open(path), np.float32).transpose(2, 0, 1)[None, ::-1] / 255
        found.append(session.run(None, {"input.1": pixels})[0].astype(float))
        truth.append(true_rows(coco / "labels" / f"{path.stem}.txt"))
    classes = np.unique(np.vstack(truth)[:, 0])
    by_overlap = [
        np.mean([average_precision(truth, found, category, least) for category in classes])
        for least in 0.5 + 0.05 * np.arange(10)
    ]
    assert by_overlap[0] > 0.2, "the decoding finds too little to tell scorers apart"
    return {"detections": sum(map(len, found)), "map": np.mean(by_overlap), "map50": by_overlap[0]}


def scores(qcc, model, photos, coco, *args):
    options = ["--input", photos, "--labels", coco / "labels", "--metric", "map", "--json"]
    return json.loads(qcc("eval", model, *options, *args).stdout)


def test_the_float_score_is_that_of_onnxruntime(qcc, detector, coco, stretched, expected):
    actual = scores(qcc, detector, stretched, coco, "--bgr")
    assert {key: actual[key] for key in expected} == pytest.approx(expected, abs=1e-4)


def test_the_original_photos_score_alike(qcc, detector, coco, expected):
    actual = scores(qcc, detector, coco / "images", coco, "--bgr", "--fit", "stretch")
    assert actual["map"] == pytest.approx(expected["map"], abs=0.005)


def test_int8_loses_little(qcc, shared, detector, coco, stretched, expected, tmp_path):
    photos = shared / "corpus" / "imagenet" / "calib"
    bundle = qcc.compile(detector, tmp_path / "bundle", "--bgr", "--fit", "stretch", calib=photos)
    actual = scores(qcc, bundle, stretched, coco)
    assert actual["map50"] > expected["map50"] - 0.03
