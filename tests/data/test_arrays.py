"""Arrays, folders and lists as DATA."""

import json

import numpy as np
import pytest
from onnx import TensorProto

from mirror import mirror_model
from onnx_graphs import write_model

SAMPLES = np.arange(6 * 3 * 4 * 5, dtype=np.float32).reshape(6, 3, 4, 5) % 101


@pytest.fixture(scope="module")
def bundle(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    return qcc.compile(mirror_model(folder, {"x": ["N", 3, 4, 5]}), folder / "b")


@pytest.fixture(scope="module")
def pair(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    shapes = {"ids:0": ["N", "S"], "mask": ["N", "S"], "keep": []}
    return qcc.compile(mirror_model(folder, shapes, {"ids:0": TensorProto.INT64}), folder / "b")


def refusal(qcc, bundle, data, *args):
    out = data.parent / "refused"
    message = qcc("run", bundle, "--input", data, "-o", out, *args, status=1).stderr
    assert not out.exists()
    return message


@pytest.mark.parametrize(
    "stored",
    [
        *(SAMPLES.astype(t) for t in ["f2", "f8", ">f4", ">f8", "u1", "i1", ">i2", "u4", "i8"]),
        np.asfortranarray(SAMPLES),
        SAMPLES.reshape(2, 3, 3, 4, 5),
        np.asfortranarray(SAMPLES.reshape(2, 3, 3, 4, 5).astype(">f8")),
        SAMPLES.transpose(0, 2, 3, 1).copy(),
    ],
    ids=lambda a: f"{a.dtype.str}{list(a.shape)}{'F' * np.isfortran(a)}",
)
def test_every_way_to_store_the_samples_gives_the_same(qcc, bundle, tmp_path, stored):
    np.save(tmp_path / "a.npy", stored)
    assert np.array_equal(qcc.run(bundle, tmp_path / "a.npy", "--batch", 4)["x_out"], SAMPLES)


def test_every_half_float_is_read_exactly(qcc, tmp_path):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(1, -1)
    got = qcc.compile_and_run(mirror_model(tmp_path, {"x": [1, 1 << 16]}), {"x": halves})
    np.testing.assert_array_equal(got["x_out"], halves.astype(np.float32))


def test_folders_go_in_byte_order_and_the_index_maps_files_to_rows(qcc, bundle, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    np.save(data / "10.npy", SAMPLES[0])
    np.savez_compressed(data / "9.npz", SAMPLES[1:3])
    np.savez(data / "B.npz", x=SAMPLES[3:5], labels=np.array(["a", "b"]))
    with open(data / "a.NPY", "wb") as file:
        np.lib.format.write_array(file, SAMPLES[5:], version=(2, 0))
    for clutter in ["._10.npy", "README.md", "labels.txt"]:
        (data / clutter).write_text("not a sample")
    qcc("run", bundle, "--input", data, "-o", tmp_path / "out", "--batch", 4)
    assert np.array_equal(np.load(tmp_path / "out/x_out.npy"), SAMPLES)
    files = json.loads((tmp_path / "out/index.json").read_text())["files"]
    assert [(f["file"], f["rows"]["x_out"]) for f in files] == [
        (str(data / "10.npy"), [0, 1]),
        (str(data / "9.npz"), [1, 3]),
        (str(data / "B.npz"), [3, 5]),
        (str(data / "a.NPY"), [5, 6]),
    ]
    assert np.array_equal(qcc.run(bundle, data, "--max-samples", 2)["x_out"], SAMPLES[:2])


@pytest.mark.parametrize(
    "text",
    [
        "b, é.npy\nsub/a.npy".encode(),
        '\ufefffile,class\r\n\r\n"b, é.npy",1\r\nsub\\a.npy,0\r\n'.encode(),
        "b, é.npy\t1\rsub/a.npy 0\r".encode("utf-16"),
        "  b, é.npy \n./sub/a.npy\n\n".encode("cp1252"),
    ],
)
def test_a_list_gives_its_files_in_its_order(qcc, bundle, tmp_path, text):
    (tmp_path / "sub").mkdir()
    np.save(tmp_path / "b, é.npy", SAMPLES[0])
    np.save(tmp_path / "sub/a.npy", SAMPLES[1])
    (tmp_path / "list.txt").write_bytes(text)
    assert np.array_equal(qcc.run(bundle, tmp_path / "list.txt")["x_out"], SAMPLES[:2])


def test_a_fixed_batch_is_filled_and_the_filling_dropped(qcc, tmp_path):
    got = qcc.compile_and_run(mirror_model(tmp_path, {"x": [4, 3, 4, 5]}), {"x": SAMPLES})
    assert np.array_equal(got["x_out"], SAMPLES)


@pytest.mark.parametrize("shape", [["N", 1, 4, 5], ["N", 4, 5, 1], ["N", 20]])
def test_grey_samples_need_no_channel_axis(qcc, tmp_path, shape):
    got = qcc.compile_and_run(mirror_model(tmp_path, {"x": shape}), {"x": SAMPLES[:, 0]})
    assert np.array_equal(got["x_out"], SAMPLES[:, 0].reshape(6, *shape[1:]))


def test_inputs_without_a_batch_axis_are_fed_whole(qcc, tmp_path):
    model = mirror_model(tmp_path, {"a": [3, 2], "b": [5], "c": ["K", 2]})
    arrays = {"a": np.ones((3, 2)), "b": np.arange(5.0), "c": np.arange(14.0).reshape(7, 2)}
    got = qcc.compile_and_run(model, arrays)
    for name, array in arrays.items():
        assert np.array_equal(got[f"{name}_out"], array)


def test_samples_of_differing_shapes_come_out_apart(qcc, pair, tmp_path):
    ids = [np.full((2, n), 2**62 + n) for n in (3, 4)]
    for name in ["ids_0", "mask"]:
        (tmp_path / "data" / name).mkdir(parents=True)
        for i, array in enumerate(ids):
            np.save(tmp_path / f"data/{name}/{i}.npy", array if name == "ids_0" else array > 0)
    out = tmp_path / "out"
    run = ["run", pair, "--input", tmp_path / "data", "-o", out, "--feed", "keep=0.5"]
    qcc(*run, "--batch", 8)
    for i, array in enumerate(ids):
        assert np.array_equal(np.load(out / f"ids_0_out/00{i}.npy"), array)
        assert np.load(out / f"keep_out/00{i}.npy").tolist() == 0.5
    index = json.loads((out / "index.json").read_text())
    assert index["files"][1]["pieces"]["mask_out"] == ["mask_out/001.npy"]

    qcc(*run, "--max-samples", 2)
    left = sorted(path.name for path in out.iterdir())
    assert left == ["ids_0_out.npy", "index.json", "keep_out.npy", "mask_out.npy"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"mask": np.ones((3, 4))}, ["2 samples for input 'ids:0' but 3 for 'mask'"]),
        ({"mask": np.ones((2, 5))}, ["[2, 4]", "[2, 5]"]),
        ({"mask": None}, ["no array for input 'mask'", "'ids:0'"]),
        ({"ids:0": np.full((2, 4), 1.5)}, ["1.5", "i64 cannot hold"]),
        ({"ids:0": np.full((2, 4), 2**63, np.uint64)}, ["9223372036854775808"]),
    ],
)
def test_inputs_that_do_not_go_together(qcc, pair, tmp_path, changes, words):
    arrays = {"ids:0": np.ones((2, 4), int), "mask": np.ones((2, 4)), "keep": 1.0} | changes
    np.savez(tmp_path / "a.npz", **{k: v for k, v in arrays.items() if v is not None})
    message = refusal(qcc, pair, tmp_path / "a.npz")
    assert all(word in message for word in ["a.npz", *words]), message


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros((2, 3, 4, 6)), ["[2, 3, 4, 6]", "f32[N, 3, 4, 5]"]),
        (np.zeros((4, 5)), ["[4, 5]", "f32[N, 3, 4, 5]"]),
        (np.zeros((0, 3, 4, 5)), ["no samples"]),
        (np.array([{}, []], object), ["'|O'"]),
        (SAMPLES.astype(complex), ["'<c16'"]),
    ],
)
def test_arrays_that_cannot_be_fed(qcc, bundle, tmp_path, array, words):
    np.save(tmp_path / "bad.npy", array)
    message = refusal(qcc, bundle, tmp_path / "bad.npy")
    assert all(word in message for word in ["bad.npy", *words]), message


def test_damaged_and_missing_files(qcc, bundle, tmp_path):
    np.save(tmp_path / "a.npy", SAMPLES)
    np.savez(tmp_path / "a.npz", np.tile(SAMPLES, (9, 1, 1, 1)))
    npy, npz = (tmp_path / "a.npy").read_bytes(), (tmp_path / "a.npz").read_bytes()
    for name, content, word in [
        ("cut.npy", npy[:-1], "truncated"),
        ("head.npy", npy[:40], "truncated"),
        ("empty.npy", b"", "is empty"),
        ("twice.npy", npy + npy, "more than one array"),
        ("later.npy", npy[:6] + b"\4" + npy[7:], "version 4"),
        ("cut.npz", npz[:900], "truncated"),
        ("flipped.npz", npz[:9000] + b"\xff" + npz[9001:], "CRC"),
        ("list.txt", b"a.npy\ngone.npy\n", "line 2: 'gone.npy'"),
        ("photo.webp", b"RIFF", "JPEG, PNG"),
    ]:
        (tmp_path / name).write_bytes(content)
        message = refusal(qcc, bundle, tmp_path / name)
        assert name in message and word in message, message


def test_random_data_is_repeatable_and_valid(qcc, pair, tmp_path):
    for out in "ab":
        qcc("run", pair, "--input", "random", "-o", tmp_path / out)
    ids = np.load(tmp_path / "a/ids_0_out.npy")
    assert ids.shape == (8, 64) and set(ids.flat) == {0, 1} and (ids[0] != ids[1]).any()
    assert np.array_equal(ids, np.load(tmp_path / "b/ids_0_out.npy"))
    assert (np.load(tmp_path / "a/mask_out.npy") == 1).all()


def test_a_run_removes_only_what_an_earlier_run_wrote(qcc, tmp_path):
    model = write_model(tmp_path, "(float[N,W] x) => (y) { y = Relu(x) }")
    bundle, data, out = qcc.compile(model, tmp_path / "b"), tmp_path / "data", tmp_path / "out"
    (out / "y").mkdir(parents=True)
    (out / "y" / "007.npy").write_text("mine")
    data.mkdir()
    for width in (2, 3):
        np.save(data / f"{width}.npy", np.ones((1, width), np.float32))

    def files_after(source):
        qcc("run", bundle, "--input", source, "-o", out)
        return sorted(str(path.relative_to(out)) for path in out.rglob("*.npy"))

    assert files_after(data / "2.npy") == ["y.npy", "y/007.npy"]
    assert files_after(data) == ["y/000.npy", "y/001.npy", "y/007.npy"]
    assert files_after(data / "2.npy") == ["y.npy", "y/007.npy"]
