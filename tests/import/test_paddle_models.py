"""Whole Paddle models against Paddle: those of the corpus, and networks with random weights."""

import json
import math

import numpy as np
import pytest
from paddle_reference import call, difference, output_names, paddle_outputs
from PIL import Image

from harness import sqnr_db

CLASSIFIER, RECOGNISER = "ch_ppocr_mobile_v2.0_cls", "en_number_mobile_v2.0_rec"
FREE = ("--input-shape", "x=Nx3xHxW")
OCR_IMAGES = ("--fit", "height", "--bgr", "--mean", "0.5", "--std", "0.5")
long = pytest.mark.long


def photos(shared, count, height, width):
    paths = sorted((shared / "corpus/coco128").rglob("*.jpg"))[:count]
    images = [Image.open(path).convert("RGB").resize((width, height)) for path in paths]
    return np.stack(images).transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1


def feed_for(shared, names, shape):
    count, size = shape[0], np.tile(np.float32(shape[1:]), (shape[0], 1))
    others = {
        "im_shape": size,
        "scale_factor": size / (np.float32([480, 640]) + 7 * np.arange(count, dtype="f")[:, None]),
        "im_size": size.astype(np.int32) + 20,
    }
    return {name: others.get(name, photos(shared, *shape)) for name in names}


def assert_same_detections(expected, got):
    """As sets: each row has a twin, but for those that a near tie put over the limit of rows."""
    assert len(expected) and expected.shape == got.shape
    distance = np.abs(expected[:, None] - got[None]) / np.abs(expected).max(0).clip(1e-6)
    twins = distance.max(-1).argmin(1)
    assert sorted(twins) == list(range(len(got)))
    assert np.array_equal(expected[:, 0], got[twins, 0])
    assert sqnr_db(expected[:, 1], got[twins, 1]) >= 80
    assert sqnr_db(expected[:, 2:], got[twins, 2:]) >= 80


def check_model(qcc, shared, folder, graph, shapes, options=(), calib=None):
    """Matches Paddle in float at each shape, with one bundle; and runs in INT8."""
    inputs = [port["name"] for port in json.loads(qcc("info", graph, "--json").stdout)["inputs"]]
    feeds = [feed_for(shared, inputs, shape) for shape in shapes]
    exact = qcc.compile(graph, folder / "f32", *options)
    quantized = qcc.compile(graph, folder / "int8", *options, calib=calib or feeds[0])
    assert json.loads((quantized / "report.json").read_text())["int8_mac_share"] >= 0.95
    names = output_names(qcc, graph)
    for feed, outputs in zip(feeds, paddle_outputs(graph, feeds), strict=True):
        got, rough = qcc.run(exact, feed), qcc.run(quantized, feed)
        for name, expected in zip(names, outputs, strict=True):
            assert np.isfinite(rough[name]).all() and rough[name].shape[1:] == expected.shape[1:]
            if len(inputs) > 1 and expected.ndim == 2:
                assert_same_detections(expected, got[name])
            else:
                assert expected.dtype != np.float32 or expected.std() > 0
                assert difference(expected, got[name]) is None


@pytest.mark.parametrize(
    ("graph", "shapes", "options"),
    [
        (f"{RECOGNISER}/inference.pdmodel", [(3, 32, 100), (1, 32, 213)], ()),
        ("pplcnet_x0_25_textline_ori/inference.json", [(3, 80, 160), (1, 80, 160)], ()),
        *(
            pytest.param(*case, marks=long)
            for case in [
                ("ppyolo_tiny/model.pdmodel", [(2, 320, 320), (1, 320, 320)], ()),
                (f"{CLASSIFIER}/inference.pdmodel", [(3, 48, 192), (1, 32, 100)], FREE),
                ("ch_ppocr_mobile_v2.0_det/inference.pdmodel", [(2, 640, 640), (3, 96, 160)], FREE),
                ("mtcnn/PNet.pdmodel", [(2, 40, 57), (1, 31, 20)], ()),
                ("mtcnn/PNet.pdmodel", [(5, 12, 12)], ("--input-shape", "Nx3x12x12")),
                ("mtcnn/RNet.pdmodel", [(5, 24, 24), (1, 24, 24)], ()),
            ]
        ),
    ],
)
def test_trained_model(qcc, shared, tmp_path, graph, shapes, options):
    check_model(qcc, shared, tmp_path, shared / "corpus/paddle" / graph, shapes, options)


def test_a_detector_is_judged_before_its_threshold(qcc, shared, tmp_path):
    model, folder = shared / "corpus/paddle/ppyolo_tiny", shared / "corpus/coco128/images"
    qcc("compile", model, "--calib", folder, "--max-samples=12", "--min-sqnr=20", "-o", tmp_path)


@long
@pytest.mark.parametrize(
    ("graph", "shapes", "options"),
    [
        ("ch_ppocr_mobile_v2.0_rec/inference.pdmodel", [(2, 32, 100), (1, 32, 57)], FREE),
        ("yolov3_mobilenet_v1/__model__", [(2, 608, 608), (1, 608, 608)], ()),
    ],
)
def test_graph_with_random_weights(qcc, shared, tmp_path, graph, shapes, options):
    call("fill", tmp_path, shared / "corpus/paddle/graph_only" / graph, pir=False)
    check_model(qcc, shared, tmp_path, tmp_path / "__model__", shapes, options)
    qcc.compile(tmp_path / "separate", tmp_path / "same", *options, "--name", "same")
    [combined] = (tmp_path / "f32").glob("*.weights")
    assert combined.read_bytes() == (tmp_path / "same/same.weights").read_bytes()


@long
@pytest.mark.parametrize(
    "graph",
    [
        "resnet50.json",
        "vgg19.pdmodel",
        "googlenet.pdmodel",
        "mobilenet_v2.pdmodel",
        "mobilenet_v3.json",
    ],
)
def test_classifier(qcc, shared, tmp_path, graph):
    name, extension = graph.split(".")
    call("network", tmp_path, name, pir=extension == "json")
    check_model(
        qcc, shared, tmp_path, tmp_path / f"model.{extension}", [(2, 224, 224), (1, 224, 224)]
    )


@long
def test_yolov3_from_a_folder_of_photos(qcc, shared, tmp_path):
    call("network", tmp_path, "yolov3", pir=True)
    (tmp_path / "photos").mkdir()
    for path in sorted((shared / "corpus/coco128").rglob("*.jpg"))[:3]:
        (tmp_path / "photos" / path.name).write_bytes(path.read_bytes())
    shapes, options = [(2, 608, 608), (1, 608, 608)], ("--mean", "0.5", "--std", "0.5")
    check_model(
        qcc, shared, tmp_path, tmp_path / "model.json", shapes, options, tmp_path / "photos"
    )
    for batch in (1, 2):
        rows, counts = qcc.run(tmp_path / "int8", tmp_path / "photos", "--batch", batch).values()
        assert counts.shape == (3,) and rows.shape == (counts.sum(), 6) and counts.all()


def words(shared, part):
    folder = shared / "corpus/words" / part
    lines = (folder / "labels.txt").read_text().splitlines()
    return [(folder / line.split("\t")[0], line.split("\t")[1]) for line in lines]


def word_pixels(path, height, least, most):
    """As PaddleOCR prepares a crop."""
    image = Image.open(path).convert("RGB")
    width = min(math.ceil(height * image.width / image.height), most)
    pixels = np.asarray(image.resize((width, height), Image.BILINEAR), np.float32) / 127.5 - 1
    pixels = np.pad(pixels, [(0, 0), (0, max(least - width, 0)), (0, 0)])
    return np.ascontiguousarray(pixels[None, :, :, ::-1].transpose(0, 3, 1, 2))


@long
def test_eval_gives_paddles_accuracy_for_the_direction_classifier(qcc, shared, tmp_path):
    graph, feeds, labels = shared / "corpus/paddle" / CLASSIFIER / "inference.pdmodel", [], []
    (tmp_path / "images").mkdir()
    for i, (path, _) in enumerate(words(shared, "eval")):
        Image.open(path).rotate(180 * (i % 2)).save(tmp_path / f"images/{i:03}.png")
        feeds.append({"x": word_pixels(tmp_path / f"images/{i:03}.png", 48, 192, 192)})
        labels.append(f"{i:03}.png {i % 2}\n")
    (tmp_path / "labels.txt").write_text("".join(labels))
    right = [out[0].argmax() == i % 2 for i, out in enumerate(paddle_outputs(graph, feeds))]
    data = ("--input", tmp_path / "images", "--labels", tmp_path / "labels.txt")
    scores = qcc("eval", graph, *FREE, *data, "--resize", "48x192", *OCR_IMAGES, "--json").stdout
    assert json.loads(scores)["top1"] == pytest.approx(np.mean(right)) and np.mean(right) > 0.7


@long
def test_eval_gives_paddles_accuracy_for_the_recogniser(qcc, shared):
    model, samples = shared / "corpus/paddle" / RECOGNISER, words(shared, "eval")
    symbols = ["", *(model / "dict.txt").read_text().splitlines(), " "]
    feeds = [{"x": word_pixels(path, 32, 100, 10**6)} for path, _ in samples]
    right = []
    for (_, text), [y] in zip(
        samples, paddle_outputs(model / "inference.pdmodel", feeds), strict=True
    ):
        best = y[0].argmax(-1)
        read = "".join(symbols[k] for k in best[np.diff(best, prepend=0) != 0])
        right.append([*filter(str.isalnum, read.lower())] == [*filter(str.isalnum, text.lower())])
    folder = samples[0][0].parent
    data = ("--input", folder, "--labels", folder / "labels.txt", "--dict", model / "dict.txt")
    images = ("--resize", "32", "--min-width", "100", *OCR_IMAGES)
    scores = json.loads(qcc("eval", model, *data, *images, "--metric", "ctc", "--json").stdout)
    assert scores["word_accuracy"] == pytest.approx(np.mean(right)) and np.mean(right) > 0.7


@long
def test_recogniser_calibrates_on_batches_as_on_samples(qcc, shared, tmp_path):
    model = shared / "corpus/paddle" / RECOGNISER
    samples = np.concatenate([word_pixels(p, 32, 100, 100) for p, _ in words(shared, "calib")[:24]])
    results = []
    for name, data in [("samples", samples), ("batches", samples.reshape(4, 6, 3, 32, 100))]:
        bundle = qcc.compile(model, tmp_path / name, calib={"x": data})
        results += qcc.run(bundle, {"x": samples}).values()
    assert np.array_equal(*results)
    np.save(tmp_path / "tall.npy", np.zeros((4, 3, 48, 100), np.float32))
    error = qcc("compile", model, "--calib", tmp_path / "tall.npy", "-o", tmp_path / "no", status=1)
    assert all(part in error.stderr for part in ("tall.npy", "48", "32"))
