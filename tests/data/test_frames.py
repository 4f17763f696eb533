"""qcc_frame_fit and --input-type u8, against Pillow and NumPy."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from harness import BUILD, onnxruntime_outputs, sqnr_db

MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
NORMALISE = ["--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"]
CROP = ["--resize", 32, "--crop", 24]
PIXELS = {
    "RGB": [0, 1, 2],
    "BGR": [2, 1, 0],
    "GRAY": [0],
    "RGBA": [0, 1, 2, 0],
    "BGRA": [2, 1, 0, 1],
}
PROGRAM = Path(__file__).parent / "programs" / "fit_frame.c"


def photo(seed, height=48, width=64):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def cropped(pixels):
    """A 48x64 photo as --resize 32 --crop 24 leave it."""
    return np.asarray(Image.fromarray(pixels).resize((42, 32), Image.BILINEAR))[4:28, 9:33]


def normalised(pixels):
    return np.moveaxis((np.float32(pixels) / 255 - MEAN) / STD, -1, -3).copy()


def save_model(folder, shape=("batch", 3, 24, 24), channels_last=False):
    weight = np.float32(np.random.default_rng(0).normal(0, 0.2, (8, 3, 3, 3)))
    nodes = [
        helper.make_node(
            "Transpose", ["x"], ["t"], perm=[0, 3, 1, 2] if channels_last else [0, 1, 2, 3]
        ),
        helper.make_node("Conv", ["t", "w"], ["y"], pads=[1] * 4),
    ]
    graph = helper.make_graph(
        nodes,
        "stem",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(weight, "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(12):
        Image.fromarray(photo(seed)).save(folder / f"{seed:02}.png")
    return folder


def fitter(qcc, folder, *options, shape=("batch", 3, 24, 24)):
    bundle = qcc.compile(save_model(folder, shape), folder / "bundle", *options)
    runtime = [f"-I{BUILD}/include", f"-L{BUILD}/lib", "-lqcc-runtime", "-fopenmp", "-lm"]
    sources = [PROGRAM, bundle / "model.c", f"-I{bundle}"]
    subprocess.run(
        ["cc", "-fsanitize=address,undefined", *sources, *runtime, "-o", folder / "fit"], check=True
    )

    def fit(pixels, order="RGB", gap=0, upwards=False, stride=None):
        """Returns the sample and its placement, or the error."""
        height, width, _ = pixels.shape
        rows = np.pad(pixels[..., PIXELS[order]].reshape(height, -1), [(0, 0), (0, gap)])
        stride = stride or rows.shape[1] * (-1 if upwards else 1)
        command = [folder / "fit", *map(str, (height, width, stride, list(PIXELS).index(order)))]
        data = rows[:: -1 if upwards else 1].tobytes()
        done = subprocess.run(command, input=data[: len(data) - gap], capture_output=True)
        if done.returncode:
            return done.stderr.decode()
        sizes, sample = done.stdout.split(b"\n", 1)
        numbers = [*map(int, sizes.split())]
        dtype = np.uint8 if "u8" in options else np.float32
        return np.frombuffer(sample, dtype).reshape(numbers[4:]), numbers[:4]

    return fit


def test_frames_of_every_layout_give_the_same_sample(qcc, tmp_path):
    fit, pixels = fitter(qcc, tmp_path, *CROP, *NORMALISE), photo(0)
    for order in ("RGB", "BGR", "RGBA", "BGRA"):
        for gap, upwards in ((0, False), (13, False), (5, True)):
            sample, placement = fit(pixels, order, gap, upwards)
            np.testing.assert_array_equal(sample, normalised(cropped(pixels))[None])
            assert placement == [32, 42, -4, -9]
    gray = cropped(pixels)[..., [0, 0, 0]]
    np.testing.assert_array_equal(fit(pixels, "GRAY")[0][0], normalised(gray))
    assert "row stride is 100, but a row has 192 bytes" in fit(pixels, stride=100)


@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
def test_letterbox_of_bytes(qcc, tmp_path, name):
    options = ["--fit", "letterbox", "--bgr", "--input-type", "u8", "--filter", name]
    fit = fitter(qcc, tmp_path, *options)
    for height, width in ((24, 24), (24, 12), (5, 10), (600, 100), (1, 1), (96, 2304)):
        pixels, scale = photo(1, height, width), 24 / max(height, width)
        size = round(width * scale), round(height * scale)
        left, top = ((24 - side) // 2 for side in size)
        expected = Image.new("RGB", (24, 24), (114, 114, 114))
        expected.paste(
            Image.fromarray(pixels).resize(size, getattr(Image, name.upper())), (left, top)
        )
        sample, placement = fit(pixels, "RGBA", gap=3)
        np.testing.assert_array_equal(sample[0], np.asarray(expected)[..., ::-1])
        assert placement == [size[1], size[0], top, left]


def test_free_sides_follow_the_frame(qcc, tmp_path):
    fit = fitter(qcc, tmp_path, "--multiple", 8, "--crop", "16x24", shape=(1, 3, "h", "w"))
    assert fit(photo(0, 30, 41))[0].shape == (1, 3, 16, 24)
    assert "less than the crop" in fit(photo(0, 9, 41))


def test_a_bundle_has_a_framing_only_if_it_knows_one(qcc, photos, tmp_path):
    model, arrays = save_model(tmp_path), {"x": normalised(photo(0, 24, 24))}
    for calib, known in ((arrays, False), (photos, True)):
        header = qcc.compile(model, tmp_path / "bundle", calib=calib) / "model.h"
        assert ("model_framing" in header.read_text()) == known


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize("precision", ["int8", "f32"])
def test_bytes_give_what_floats_give(qcc, photos, tmp_path, precision, channels_last):
    shape = ("batch", 24, 24, 3) if channels_last else ("batch", 3, 24, 24)
    model, calib = (
        save_model(tmp_path, shape, channels_last),
        photos if precision == "int8" else None,
    )
    plain = qcc.compile(model, tmp_path / "f32", *CROP, *NORMALISE, calib=calib)
    taking_bytes = qcc.compile(
        model, tmp_path / "u8", *CROP, *NORMALISE, "--input-type", "u8", calib=calib
    )
    assert "u8[batch, 24, 24, 3]" in (taking_bytes / "model.h").read_text()
    assert (taking_bytes / "model.c").read_text().count("{&qcc_kernel_") <= 3
    frames = np.stack([cropped(photo(seed)) for seed in range(12)])
    floats = np.moveaxis(normalised(frames), 1, 3 if channels_last else 1).copy()
    actual = qcc.run(taking_bytes, {"x": frames})["y"]
    assert sqnr_db(onnxruntime_outputs(model, {"x": floats})["y"], actual) > 35
    np.testing.assert_array_equal(actual, qcc.run(plain, photos)["y"])
    np.testing.assert_array_equal(actual, qcc.run(taking_bytes, photos)["y"])


def test_refusals(qcc, photos, tmp_path):
    model, as_bytes = save_model(tmp_path), ["--input-type", "u8"]
    bundle = qcc.compile(model, tmp_path / "bundle", *as_bytes, calib=photos)
    run = ["run", bundle, "--input", photos, "-o", tmp_path / "out"]
    assert "compiled in" in qcc(*run, "--mean", 0.5, status=1).stderr
    np.save(tmp_path / "floats.npy", np.full((4, 24, 24, 3), 0.5, np.float32))
    compile_ = ["compile", model, *as_bytes, "-o", tmp_path / "other"]
    assert "floats.npy" in qcc(*compile_, "--calib", tmp_path / "floats.npy", status=1).stderr
    save_model(tmp_path, ("batch", "channels", 24, 24))
    assert "--input-shape" in qcc(*compile_, "--precision", "f32", status=1).stderr
