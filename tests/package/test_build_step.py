"""--depfile, --options, and the same bytes from the same inputs."""

import json
import os
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from harness import contents
from projects import DEMO, DIGITS, call, save_samples, touch

AWKWARD = [
    "a b",
    "é",
    "o'clock",
    "x (1)",
    "a=b",
    "a;b",
    "$x",
    "#1",
    "5%",
    "a:b",
    "*",
    "a\\",
    "a\nb",
]
COMMAND = 'compile "my model.onnx" --options o.json --rules my.rules -o b --depfile b/deps.d'
BUILD_FILES = {
    "make": ("Makefile", "b/my_model.c:\n\t{qcc} {command}\n-include b/deps.d\n"),
    "ninja": (
        "build.ninja",
        "rule qcc\n  command = {qcc} {command}\n  depfile = b/deps.d\nbuild b/my_model.c: qcc\n",
    ),
}


def write_options(path, **keys):
    path.write_text(json.dumps({"format_version": 1, **keys}))
    return path


def watched(depfile):
    lines = depfile.read_text().splitlines()
    return {os.path.basename(line[:-1]) for line in lines if line.endswith(":")}


@pytest.mark.parametrize("tool", BUILD_FILES)
def test_each_input_and_no_other_file_causes_a_rebuild(qcc, tmp_path, tool):
    external = {"save_as_external_data": True, "location": "weights.bin"}
    onnx.save(onnx.load(DIGITS), tmp_path / "my model.onnx", **external)
    samples = [tmp_path / "data" / "class one" / f"{name}.npy" for name in AWKWARD]
    save_samples(samples[0].parent, [path.name for path in samples])
    (tmp_path / "my.rules").write_text("# none\n")
    (tmp_path / "pins.txt").write_text("qcc-overrides 1\n")
    bystanders = [tmp_path / "notes.txt", samples[0].parent / "notes.txt"]
    for path in bystanders:
        path.write_text("notes")
    write_options(tmp_path / "o.json", calib="data", overrides="pins.txt", O0=True, threads=1)
    name, text = BUILD_FILES[tool]
    (tmp_path / name).write_text(text.format(qcc=qcc.path, command=COMMAND))

    def is_stale():
        return "--depfile" in call(tool, "-n", *(["-v"] if tool == "ninja" else []), cwd=tmp_path)

    def assert_rebuilds(cause):
        assert is_stale(), cause
        call(tool, cwd=tmp_path)
        assert not is_stale(), cause

    assert_rebuilds("nothing is built")
    for path in bystanders:
        touch(path)
    assert not is_stale()
    named = ["my model.onnx", "weights.bin", "my.rules", "pins.txt", "o.json"]
    for path in [*samples, *(tmp_path / name for name in named)]:
        before = path.stat()
        touch(path)
        assert is_stale(), path
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert not is_stale(), path
    for path in samples[:3]:
        path.unlink()
    assert_rebuilds("samples are gone")
    save_samples(samples[0].parent, ["new.npy"])
    assert_rebuilds("a sample is new")
    save_samples(tmp_path / "data" / "class two", ["new.npy"])
    assert_rebuilds("a folder is new")


def test_lists_statistics_and_side_files_are_watched(qcc, tmp_path):
    save_samples(tmp_path, ["0.npy", "1.npy", "2.npy"])
    (tmp_path / "list.txt").write_text("0.npy\n1.npy\n2.npy\n")
    qcc("opt", DIGITS, "-o", "m.qir", cwd=tmp_path)
    model = {path.name for path in tmp_path.glob("m.*")}
    assert len(model) == 2
    words = ["calibrate", "m.qir", "--calib", "list.txt", "--max-samples=2", "-o", "s"]
    qcc(*words, "--depfile", "d", cwd=tmp_path)
    assert (tmp_path / "d").read_text().startswith("s: ")
    assert watched(tmp_path / "d") == model | {"list.txt", "0.npy", "1.npy"}
    qcc("compile", "m.qir", "--stats=s", "-O0", "--shared", "-o=b", "--depfile=d", cwd=tmp_path)
    assert (tmp_path / "d").read_text().startswith("b/libm.so: ")
    assert watched(tmp_path / "d") == model | {"s"}
    qcc(*words, "--depfile=d", "--depfile-target=/a stamp", cwd=tmp_path)
    assert (tmp_path / "d").read_text().split()[:4] == [
        "/a\\",
        "stamp:",
        "\\",
        f"{tmp_path}/./0.npy",
    ]


def test_a_paddle_folder_is_watched(qcc, shared, tmp_path):
    model = next((shared / "corpus").rglob("en_number_mobile_v2.0_rec"))
    qcc.compile(model, tmp_path / "b", "--depfile", tmp_path / "d")
    assert watched(tmp_path / "d") == {model.name, "inference.pdmodel", "inference.pdiparams"}


def test_a_depfile_that_cannot_be_written(qcc, tmp_path):
    model = shutil.copy(DIGITS, tmp_path)
    words = ["compile", model, "--precision=f32", "-o", tmp_path / "b", "--depfile"]
    assert "is a folder" in qcc(*words, tmp_path, status=1).stderr
    assert not (tmp_path / "b").exists()
    assert "is an input" in qcc(*words, model, status=1).stderr
    assert (tmp_path / "digits.onnx").read_bytes() == DIGITS.read_bytes()


def save_photos(folder):
    folder.mkdir(parents=True)
    for i, image in enumerate(np.load(DEMO / "calib.npz")["image"][:12, 0]):
        Image.fromarray(np.uint8(image.clip(0, 1) * 255)).resize((50, 40)).save(folder / f"{i}.png")
    return folder


def test_an_options_file_stands_for_the_flags(qcc, tmp_path):
    photos = save_photos(tmp_path / "set up" / "photos")
    flags = "--resize 36x40 --crop 32 --mean 0.25 --std 0.5 --gray --max-samples 4 -O0 --name net"
    qcc.compile(DIGITS, tmp_path / "flags", *flags.split(), "--input-shape=2x1x32x32", calib=photos)
    keys = {"calib": "photos", "resize": [36, 40], "crop": 32, "mean": [0.25], "std": "0.5"}
    keys |= {"gray": True, "bgr": False, "max_samples": 4, "O2": True, "name": "overruled"}
    keys |= {"input-shape": ["1x1x32x32"], "seconds": 3, "comment": "seconds is for bench"}
    first = write_options(photos.parent / "first.json", **keys)
    first.write_bytes(b"\xef\xbb\xbf" + first.read_bytes().replace(b", ", b",\r\n"))
    second = write_options(tmp_path / "second.json", name="net", O1=True)
    given = ["-O0", "--options", first, "--options", second, "--input-shape=2x1x32x32"]
    qcc("compile", DIGITS, *given, "-o", tmp_path / "file")
    assert contents(tmp_path / "file") == contents(tmp_path / "flags")
    qcc("calibrate", DIGITS, "--options", first, "-o", tmp_path / "stats")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"resize": 3}', 'needs "format_version": 1'),
        ("[1]", "not a file of options"),
        ('{"format_version": 2, "new": 1}', "use a newer qcc"),
        ('{"format_version": 1,\n"crop": }', "line 2"),
        ('{V, "crop": 1, "crop": 2}', "duplicate"),
        ('{V, "resise": 3}', "unknown option 'resise'; did you mean 'resize'?"),
        ('{V, "options": "o.json"}', "unknown option 'options'"),
        ('{V, "precision": "f16"}', "\"precision\" takes int8|f32, not 'f16'"),
        ('{V, "bgr": "no"}', '"bgr" takes true or false'),
        ('{V, "bgr": true, "rgb": true}', '"rgb" sets what an earlier key did'),
        ('{V, "calib": ["a", "b"]}', '"calib" takes DATA'),
        ('{V, "mean": [[1]]}', '"mean" takes'),
        ('{V, "name": null}', '"name" takes'),
    ],
)
def test_a_bad_options_file(qcc, tmp_path, text, message):
    (tmp_path / "o.json").write_text(text.replace("V", '"format_version": 1'))
    done = qcc("compile", DIGITS, "--options", "o.json", "-o", "b", status=1, cwd=tmp_path)
    assert done.stderr.startswith("qcc: error: o.json: ") and message in done.stderr


def test_every_byte_is_the_same_at_any_thread_count_and_from_any_folder(qcc, tmp_path):
    bundles = []
    for threads, place in [(1, "here"), (2, "else where/é"), (5, "deep/er/still")]:
        folder = tmp_path / place
        save_photos(folder / "photos")
        shutil.copy(DIGITS, folder)
        base = {1: "", 2: f"{folder}/", 5: "../still/"}[threads]
        words = [f"{base}digits.onnx", "--calib", f"{base}photos", "-o", f"{base}b{threads}"]
        env = {"TMPDIR": str(folder), "TZ": f"UTC{threads}"}
        qcc("compile", *words, "--shared", "--threads", threads, cwd=folder, env=env)
        bundles.append(contents(folder / f"b{threads}"))
    assert len(bundles[0]) == 8
    for name, data in bundles[0].items():
        assert data == bundles[1][name] == bundles[2][name], name
