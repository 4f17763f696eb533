"""Warnings of calibration data that looks wrong, and of inputs unlike it."""

import numpy as np
import pytest
from nets import Net, read_report, small_cnn

from harness import onnxruntime_outputs, save_inputs

PIXELS = np.random.default_rng(1).integers(0, 256, (24, 3, 12, 12)).astype(np.float32)


def warnings(qcc, model, folder, samples):
    calib = save_inputs(folder / "calib", {"x": samples.astype(np.float32)})
    return qcc("compile", model, "--calib", calib, "-O0", "-o", folder / "b").stderr


@pytest.mark.parametrize(
    "samples, words",
    [
        (PIXELS[:3], "too few calibration samples: 3"),
        (PIXELS[[5] * 24], "all alike: the 20 that were compared are the same"),
        (PIXELS * 0, "all alike"),
        (PIXELS[5] + PIXELS / 100, "are nearly the same"),
        (PIXELS[[0, 1, 2] * 8], "copies of only 3"),
    ],
)
def test_too_few_or_alike(qcc, tmp_path, samples, words):
    assert words in warnings(qcc, small_cnn(tmp_path)[0], tmp_path, samples / 255)


def test_some_repeats_and_features_of_unlike_size_are_fine(qcc, tmp_path):
    assert warnings(qcc, small_cnn(tmp_path)[0], tmp_path, PIXELS[[*range(24)] * 2] / 255) == ""
    net = Net()
    model = net.save(tmp_path, net.dense(net.input("x", "batch", 4), 4, 4))
    assert "alike" not in warnings(qcc, model, tmp_path, net.normal(24, 4) + [2000, 0, 0, 0])


def trained_on(folder, data, folded):
    """A stem whose batch norm holds the statistics of `data`, as training would leave them."""
    net = Net()
    weight = net.filters(8, 3)
    sums = net.op("Conv", net.input("x", "batch", 3, 12, 12), weight, name="stem")
    seen = onnxruntime_outputs(net.save(folder, sums), {"x": data})["stem"]
    mean, variance = seen.mean((0, 2, 3)), seen.var((0, 2, 3))
    if folded:
        net.nodes.clear()
        std = np.sqrt(variance)
        x = net.op("Conv", "x", weight / std[:, None, None, None], -mean / std, name="stem")
    else:
        x = net.op("BatchNormalization", sums, np.ones(8), np.zeros(8), mean, variance, name="bn")
    return net.save(folder, net.conv(net.relu(x), 8, 4))


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("trained, given, words", [(255, 1, "0 to 1,"), (1, 255, "--std 1/255")])
def test_wrong_scale(qcc, tmp_path, folded, trained, given, words):
    model = trained_on(tmp_path, PIXELS / trained, folded)
    assert warnings(qcc, model, tmp_path, PIXELS / trained) == ""
    message = warnings(qcc, model, tmp_path, PIXELS / given)
    assert "wrongly scaled: input 'x' goes from 0 to" in message and words in message
    assert ("'stem'" if folded else "'bn' it varies 25") in message


@pytest.mark.parametrize("folded", [False, True])
def test_wrong_scale_compiled_in(qcc, tmp_path, folded):
    model = trained_on(tmp_path, PIXELS / 255, folded)
    calib = save_inputs(tmp_path / "calib", {"x": PIXELS.transpose(0, 2, 3, 1).astype(np.uint8)})
    command = ("calibrate", model, "--calib", calib, "--input-type", "u8", "-o", tmp_path / "s")
    assert qcc(*command).stderr == ""
    assert "wrongly scaled" in qcc(*command, "--std", "1/255").stderr


def test_calibrate_warns_once(qcc, tmp_path):
    model = trained_on(tmp_path, PIXELS / 255, False)
    calib = save_inputs(tmp_path / "calib", {"x": PIXELS})
    command = ("calibrate", model, "--calib", calib, "-o", tmp_path / "s", "--shard")
    assert "wrongly scaled" in qcc(*command, "0/2").stderr
    assert qcc(*command, "1/2").stderr == ""


IMAGENET = "--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225"
WORDS = "--fit height --bgr --mean 0.5 --std 0.5"
PHOTOS = "coco128/images"
CORPUS = [
    ("onnx/fastestdet.onnx", PHOTOS, "--bgr"),
    ("onnx/ultraface_rfb_320.onnx", PHOTOS, "--mean 127/255 --std 128/255"),
    ("onnx/yunet_n_320.onnx", PHOTOS, "--bgr --std 1/255"),
    ("onnx/ppocr_cls.onnx", "words/calib", f"--resize 48x192 {WORDS}"),
    ("paddle/ch_ppocr_mobile_v2.0_cls", "words/calib", f"--input-shape Nx3x48x192 {WORDS}"),
    ("paddle/ch_ppocr_mobile_v2.0_det", PHOTOS, f"--input-shape Nx3x160x160 --bgr {IMAGENET}"),
    ("paddle/en_number_mobile_v2.0_rec", "words/calib", f"--input-shape Nx3x32x100 {WORDS}"),
    ("paddle/pplcnet_x0_25_textline_ori", "words/calib", ""),
    ("paddle/ppyolo_tiny", PHOTOS, ""),
    ("paddle/mtcnn/PNet.pdmodel", PHOTOS, "--resize 96x96 --bgr --mean 0.5 --std 128/255"),
    ("paddle/mtcnn/RNet.pdmodel", PHOTOS, "--bgr --mean 0.5 --std 128/255"),
    ("tensorflow/mobilenet_v1_0.25_224.pb", "imagenet/calib", "--resize 256 --mean 0.5 --std 0.5"),
    ("tensorflow/fsrcnn_x2.pb", "imagenet/calib", "--input-shape 1x64x64x1"),
]


@pytest.mark.parametrize("model, data, options", CORPUS)
def test_trained_models_tell_right_data_from_wrong(qcc, shared, tmp_path, model, data, options):
    """The first of many shards makes the checks, and runs next to nothing else."""
    corpus = shared / "corpus"
    command = ("calibrate", corpus / model, "--calib", corpus / data, "-o", tmp_path / "s")
    command += ("--shard", "0/100", "--max-samples", 16, *options.split())
    assert "warning" not in qcc(*command).stderr
    wrong = "1" if "1/255" in options.split() else "1/255"
    assert "wrongly scaled" in qcc(*command, "--mean", 0, "--std", wrong).stderr


def test_photos_without_their_mean_and_std(qcc, shared, tmp_path):
    model, photos = shared / "corpus/paddle/ch_ppocr_mobile_v2.0_det", shared / "corpus" / PHOTOS
    options = ("--input-shape", "Nx3x160x160", "--shard", "0/100", "--max-samples", 16)
    done = qcc("calibrate", model, "--calib", photos, *options, "-o", tmp_path / "s")
    assert "times less than the training data" in done.stderr and "--mean and --std" in done.stderr


def test_inputs_unlike_the_calibration_data(qcc, tmp_path):
    bundle = qcc.compile(small_cnn(tmp_path)[0], tmp_path / "b", calib={"x": PIXELS / 255})
    low, high = read_report(bundle)["inputs"][0]["calibrated_range"]
    assert low == 0 and high == pytest.approx(1, abs=0.01)
    np.save(tmp_path / "labels.npy", np.zeros(24, np.int64))

    def messages(samples, *command):
        data = save_inputs(tmp_path / "in", {"x": samples})
        return qcc(*command, bundle, "--input", data).stderr

    run, evaluate = ("run", "-o", tmp_path / "out"), ("eval", "--labels", tmp_path / "labels.npy")
    assert messages(PIXELS / 220, *run) == ""
    assert "'x' is far smaller than the calibrated range" in messages(PIXELS / 255**2, *run)
    some = np.where(np.arange(24)[:, None, None, None] % 10 == 7, PIXELS, PIXELS / 255)
    for command in (run, evaluate):
        message = messages(some, *command)
        assert "'x' is far outside the calibrated range: it goes from 0 to 255" in message
        assert "2 of 24 samples" in message and "sample 7 from" in message


def test_input_that_is_never_rounded_has_no_range(qcc, tmp_path):
    net = Net()
    y = net.op("Mul", net.dense(net.input("x", "n", 8), 8, 4), net.input("size", "n", 1))
    calib = {"x": net.normal(24, 8), "size": net.normal(24, 1)}
    bundle = qcc.compile(net.save(tmp_path, y), tmp_path / "b", calib=calib)
    assert ["calibrated_range" in port for port in read_report(bundle)["inputs"]] == [True, False]
