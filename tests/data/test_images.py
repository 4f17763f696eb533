"""Images as DATA, against Pillow."""

import math

import numpy as np
import PIL
import pytest
from onnx import TensorProto
from PIL import Image, ImageOps

from mirror import mirror_model

MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
NORM = ["--mean", "0.485,0.456,0.406", "--std", "0.229,0.224,0.225"]


def photo(height, width, channels=3):
    pixels = np.random.default_rng(height * width).integers(0, 256, (height, width, channels))
    return Image.fromarray(pixels.astype(np.uint8))


def unit(image):
    """CHW on the 0..1 scale."""
    return np.asarray(image.convert("RGB"), np.float32).transpose(2, 0, 1) / 255


def scaled(image, height, width):
    return unit(image.resize((width, height), Image.Resampling.BILINEAR))


def normalised(chw):
    return (chw - MEAN[:, None, None]) / STD[:, None, None]


def assert_same(got, expected):
    assert got.shape == expected.shape
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-6)


@pytest.fixture(scope="module")
def free(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    return qcc.compile(mirror_model(folder, {"x": ["N", 3, "H", "W"]}), folder / "b")


@pytest.fixture
def wide(tmp_path):
    photo(45, 70).save(tmp_path / "wide.png")
    return tmp_path / "wide.png"


def test_every_kind_of_file_decodes_as_in_pillow(qcc, free, tmp_path):
    rgb = photo(19, 26)
    rgb.save(tmp_path / "plain.JPG")
    rgb.save(tmp_path / "progressive.jpeg", progressive=True)
    rgb.convert("L").save(tmp_path / "grey.jpg")
    Image.frombytes("CMYK", rgb.size, photo(19, 26, 4).tobytes()).save(tmp_path / "cmyk.jpg")
    photo(19, 26, 4).save(tmp_path / "alpha.png")
    rgb.quantize(7).save(tmp_path / "palette.png", transparency=2)
    for mode in ["1", "L", "LA"]:
        rgb.convert(mode).save(tmp_path / f"{mode}.png")
    rgb.save(tmp_path / "misnamed.jpg", "PNG")
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        exif.endian = "<>"[orientation % 2]
        stored = photo(26, 19) if orientation > 4 else rgb
        for extension in ["jpg", "png"]:
            stored.save(tmp_path / f"turned{orientation}.{extension}", exif=exif)
    paths = sorted(tmp_path.iterdir())
    for path, got in zip(paths, qcc.run(free, tmp_path)["x_out"], strict=True):
        assert np.array_equal(got, unit(ImageOps.exif_transpose(Image.open(path)))), path.name


def test_sixteen_bits_keep_their_high_byte(qcc, free, tmp_path):
    deep = np.arange(0, 65536, 257 * 4, dtype=np.uint16).reshape(8, 8)
    Image.fromarray(deep).save(tmp_path / "deep.png")
    assert_same(qcc.run(free, tmp_path)["x_out"][0, 1], deep / 65535)


@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
def test_resizing_gives_pillows_bytes(qcc, free, tmp_path, name):
    sizes = [(1, 1), (2, 90), (23, 31), (24, 300), (333, 32), (375, 500), (47, 65)]
    if int(PIL.__version__.split(".")[0]) >= 13:  # earlier ones round tall photos differently
        sizes += [(90, 20), (41, 40)]
    for i, size in enumerate(sizes):
        photo(*size).save(tmp_path / f"{i}.png")
    got = qcc.run(free, tmp_path, "--resize", "24x32", "--filter", name)["x_out"]
    expected = [unit(photo(*s).resize((32, 24), Image.Resampling[name.upper()])) for s in sizes]
    assert np.array_equal(got, expected)


def padded(chw, rows, columns, value=0.0):
    return np.pad(chw, [(0, 0), rows, columns], constant_values=value)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--resize 20", lambda p: scaled(p, 20, 31)),
        ("--resize 20 --crop 16", lambda p: scaled(p, 20, 31)[:, 2:18, 8:24]),
        ("--crop 41x10", lambda p: unit(p)[:, 2:43, 30:40]),
        ("--resize 20 --fit stretch --bgr", lambda p: scaled(p, 20, 20)[::-1]),
        ("--gray --std 1/255", lambda p: unit(p.convert("L")) * 255),
        ("--multiple 16", lambda p: scaled(p, 48, 64)),
        ("--max-side 42", lambda p: scaled(p, 27, 42)),
        ("--resize 32 --fit height", lambda p: scaled(p, 32, math.ceil(32 * 70 / 45))),
        ("--resize 32x40 --fit height", lambda p: scaled(p, 32, 40)),
        (
            "--resize 32 --fit height --min-width 100 --mean 0.5 --std 0.5",
            lambda p: padded(scaled(p, 32, 50) * 2 - 1, (0, 0), (0, 50)),
        ),
        (
            "--resize 28 --fit letterbox",
            lambda p: padded(scaled(p, 18, 28), (5, 5), (0, 0), 114 / 255),
        ),
    ],
)
def test_geometry(qcc, free, wide, flags, expected):
    assert_same(qcc.run(free, wide, *flags.split())["x_out"][0], expected(Image.open(wide)))


@pytest.mark.parametrize(
    ("shape", "flags", "expected"),
    [
        ([1, 3, 16, 24], NORM, lambda p: normalised(scaled(p, 16, 24))),
        (["N", 16, 24, 3], [], lambda p: scaled(p, 16, 24).transpose(1, 2, 0)),
        ([1, 3, 16, 16], ["--resize", 20], lambda p: scaled(p, 20, 31)[:, 2:18, 8:24]),
        ([1, 3, 20, "W"], [], lambda p: scaled(p, 20, 31)),
        ([1, 1, 8, 8], [], lambda p: scaled(p.convert("L"), 8, 8)[:1]),
        (["N", 64], [], lambda p: scaled(p.convert("L"), 8, 8)[0].ravel()),
        ([3, 16, 24], [], lambda p: scaled(p, 16, 24)),
    ],
)
def test_the_input_and_the_bundle_supply_the_defaults(qcc, wide, tmp_path, shape, flags, expected):
    got = qcc.compile_and_run(mirror_model(tmp_path, {"x": shape}), wide, *flags)["x_out"]
    assert_same(got if len(shape) == 3 else got[0], expected(Image.open(wide)))


def test_a_byte_input_gets_the_pixels(qcc, wide, tmp_path):
    model = mirror_model(tmp_path, {"x": [1, "H", "W", 3]}, {"x": TensorProto.UINT8})
    assert np.array_equal(qcc.compile_and_run(model, wide)["x_out"][0], np.array(Image.open(wide)))


DETECTION_CONFIG = """
Preprocess:
- {type: Resize, interp: 2, keep_ratio: false, target_size: [16, 24]}
- {type: NormalizeImage, is_scale: true, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
- type: Permute
"""
CLASSIFIER_CONFIG = """
PreProcess:
  transform_ops:
  - ResizeImage: {size: [24, 16]}
  - NormalizeImage: {scale: 1./255., mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
  - ToCHWImage: null
"""


@pytest.mark.parametrize(
    ("name", "text"), [("infer_cfg.yml", DETECTION_CONFIG), ("inference.yml", CLASSIFIER_CONFIG)]
)
def test_a_detector_learns_each_photos_size(qcc, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (tmp_path / "photos").mkdir()
    sizes = [(32, 96), (8, 6)]
    for i, size in enumerate(sizes):
        photo(*size).save(tmp_path / f"photos/{i}.png")
    shapes = {key: ["N", 2] for key in ["im_shape", "scale_factor", "im_size", "extra"]}
    shapes["image"] = ["N", 3, "H", "W"]
    model = mirror_model(tmp_path, shapes, {"im_size": TensorProto.INT32})
    bundle = qcc.compile(model, tmp_path / "b", "--feed", "extra=7,8")
    got = qcc.run(bundle, tmp_path / "photos", "--batch", 2)
    assert_same(got["image_out"], np.stack([normalised(scaled(photo(*s), 16, 24)) for s in sizes]))
    assert got["im_shape_out"].tolist() == [[16, 24], [16, 24]]
    assert got["scale_factor_out"].tolist() == [[0.5, 0.25], [2, 4]]
    assert got["im_size_out"].tolist() == [[32, 96], [8, 6]]
    assert got["extra_out"].tolist() == [[7, 8], [7, 8]]


@pytest.mark.parametrize("extension", ["jpg", "png"])
@pytest.mark.parametrize("kept", [0.02, 0.6])
def test_a_truncated_image_is_an_error(qcc, free, tmp_path, extension, kept):
    photo(8, 8).save(tmp_path / "a.png")
    path = tmp_path / f"cut.{extension}"
    photo(40, 40).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    message = qcc("run", free, "--input", tmp_path, "-o", tmp_path / "out", status=1).stderr
    assert path.name in message and "truncated" in message
    assert not (tmp_path / "out").exists()


def test_a_size_that_the_input_cannot_take(qcc, wide, tmp_path):
    bundle = qcc.compile(mirror_model(tmp_path, {"x": [1, 3, 16, 16]}), tmp_path / "b")
    for flags, size in [(["--resize", "8x9"], "8x9"), (["--resize", "10"], "10x15")]:
        done = qcc("run", bundle, "--input", wide, "-o", tmp_path / "out", *flags, status=1)
        assert all(word in done.stderr for word in ["wide.png", size, "[1, 3, 16, 16]"])
