"""Each model of the corpus as ONNX: in float it gives the bundle's results, and in INT8 it is as
faithful as qcc says."""

import json
import re

import numpy as np
import onnx
import pytest
from PIL import Image
from test_export import INT8_PRODUCTS, export, open_in_onnxruntime

from harness import file_name, sqnr_db

PHOTOS, WORDS = "coco128/images", "words/calib"
# The model, its images, their height and width, and options for qcc.
MODELS = [
    ("onnx/fastestdet.onnx", PHOTOS, (352, 352), ()),
    ("onnx/ppocr_cls.onnx", WORDS, (48, 192), ()),
    ("onnx/ultraface_rfb_320.onnx", PHOTOS, (240, 320), ()),
    ("onnx/yunet_n_320.onnx", PHOTOS, (320, 320), ()),
    ("paddle/ch_ppocr_mobile_v2.0_cls", WORDS, (32, 100), ()),
    ("paddle/ch_ppocr_mobile_v2.0_det", WORDS, (64, 160), ("--input-shape", "x=Nx3xHxW")),
    ("paddle/en_number_mobile_v2.0_rec", WORDS, (32, 100), ()),
    ("paddle/pplcnet_x0_25_textline_ori", WORDS, (80, 160), ()),
    ("paddle/ppyolo_tiny", PHOTOS, (320, 320), ()),
    ("paddle/mtcnn/PNet.pdmodel", PHOTOS, (41, 57), ()),
    ("paddle/mtcnn/RNet.pdmodel", PHOTOS, (24, 24), ()),
    ("tensorflow/mobilenet_v1_0.25_224.pb", PHOTOS, (224, 224), ()),
    ("tensorflow/fsrcnn_x2.pb", PHOTOS, (40, 48), ()),
    ("tensorflow/kws_ds_cnn_s.pb", WORDS, (49, 10), ("--inputs", "Reshape_1")),
]


def feed_for(ports, files, size):
    pixels = np.stack([Image.open(f).convert("RGB").resize(size[::-1]) for f in files])
    pixels, feed = pixels.astype(np.float32) / 127.5 - 1, {}
    for port in ports:
        shape = port["shape"]
        if len(shape) == 2:
            feed[port["name"]] = np.tile(
                np.float32(size if port["name"] == "im_shape" else (1, 1)), (len(files), 1)
            )
        else:
            feed[port["name"]] = (
                pixels.transpose(0, 3, 1, 2) if shape[1] == 3 else pixels[..., : shape[3]]
            )
    return feed


def run_one_at_a_time(session, feed):
    count = len(next(iter(feed.values())))
    runs = [session.run(None, {k: v[i : i + 1] for k, v in feed.items()}) for i in range(count)]
    names = [file_name(port.name) for port in session.get_outputs()]
    return dict(zip(names, map(np.concatenate, zip(*runs, strict=True)), strict=True))


@pytest.mark.long
@pytest.mark.parametrize("name, images, size, options", MODELS, ids=[m[0] for m in MODELS])
def test_model(qcc, shared, tmp_path, name, images, size, options):
    model, files = shared / "corpus" / name, sorted(shared.glob(f"corpus/{images}/*.jpg"))
    ports = json.loads(qcc("info", model, "--json", *options).stdout)["inputs"]
    # With so few samples, qcc measures on the ones that it calibrates on.
    feed = feed_for(ports, files[:8], size)
    expected = qcc.compile_and_run(model, feed, *options)
    path, _ = export(qcc, model, tmp_path, None, "--precision", "f32", *options)
    for key, actual in run_one_at_a_time(open_in_onnxruntime(path)[0], feed).items():
        assert actual.shape == expected[key].shape
        # ONNX Runtime's sigmoid is exact only to 1e-7, and near ties can swap two detections.
        pair = np.sort(expected[key], 0), np.sort(actual, 0)
        assert sqnr_db(*pair) > 70 or np.allclose(*pair, atol=1e-6), key

    path, done = export(qcc, model, tmp_path, feed, *options)
    session, operators = open_in_onnxruntime(path)
    products = sum(
        node.op_type in ("Conv", "Gemm", "MatMul") for node in onnx.load(path).graph.node
    )
    assert sum(operators[op] for op in INT8_PRODUCTS) == products, operators
    actual = run_one_at_a_time(session, feed)
    for db, output in re.findall(
        r"SQNR +(-?[\d.]+) dB  (\S+)(?: \(\d[^)]*\))?, where", done.stdout, re.M
    ):
        key = file_name(output)
        assert sqnr_db(expected[key], actual[key]) > min(float(db), 40) - 4
