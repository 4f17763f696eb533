"""qcc eval against the definitions, on models whose outputs the test dictates."""

import functools
import itertools
import json

import numpy as np
import pytest
from onnx import helper
from PIL import Image

from detections import average_precision, detector
from mirror import mirror_model, save_model


def scores(qcc, model, data, labels, *args):
    return json.loads(
        qcc("eval", model, "--input", data, "--labels", labels, "--json", *args).stdout
    )


def complaint(qcc, model, data, labels, *args):
    done = qcc("eval", model, "--input", data, "--labels", labels, *args, status=1)
    assert not done.stdout
    return done.stderr


def test_top1_and_top5(qcc, tmp_path):
    random = np.random.default_rng(0)
    logits, labels = random.integers(0, 6, (100, 12)).astype("f4"), random.integers(0, 11, 100)
    order = np.argsort(-logits, axis=1, kind="stable")
    model, data = mirror_model(tmp_path, {"x": ["N", 12]}), tmp_path / "x.npy"
    np.save(data, logits)
    np.save(tmp_path / "y.npy", labels.astype("u1"))
    np.savetxt(tmp_path / "y.txt", labels, header="class", comments="")
    bundle = qcc.compile(model, tmp_path / "b")
    for runner, file, offset in [(model, "y.npy", 0), (bundle, "y.txt", 1)]:
        got = scores(qcc, runner, data, tmp_path / file, "--label-offset", offset)
        hits = order == labels[:, None] + offset
        assert (got["top1"], got["top5"]) == (hits[:, 0].mean(), hits[:, :5].any(1).mean())
    assert "0 to 11" in complaint(qcc, model, data, tmp_path / "y.npy", "--label-offset", 2)
    np.save(tmp_path / "short.npy", labels[1:])
    assert "99 labels, but the data has 100" in complaint(qcc, model, data, tmp_path / "short.npy")

    nodes = [helper.make_node("ArgMax", ["x"], ["y"], axis=1, keepdims=0)]
    chooser = save_model(tmp_path / "argmax.onnx", nodes, {"x": ["N", 12]}, ["y"])
    assert scores(qcc, chooser, data, tmp_path / "y.npy")["top1"] == (order[:, 0] == labels).mean()


@pytest.fixture
def named(tmp_path):
    """A model, and files whose classes it finds to be 0, 1 and 2."""
    (tmp_path / "data").mkdir()
    for name, row in zip(["a", "a b", "é,c"], np.eye(3), strict=True):
        np.save(tmp_path / f"data/{name}.npy", row)
    return mirror_model(tmp_path, {"x": [1, 3]}), tmp_path / "data", tmp_path / "labels.txt"


@pytest.mark.parametrize(
    "text",
    [
        "é,c.npy 0\na b.npy 1\na.npy 0".encode(),
        '\ufeffSet 1\r\nfile,class\r\n"é,c.npy",0\r\n,\r\na b.npy,1.0\r\n"a.npy","0"\r\n'.encode(),
        "old\\data\\é,c.npy\t0\n./a b.npy ; 1\ndata/a.npy   0\n".encode("utf-16"),
        "id class\né,c 0\na b 1\na 0\n".encode(),
        b"0\n1\n\n0\n",
    ],
)
def test_label_files_as_people_save_them(qcc, named, text):
    named[2].write_bytes(text)
    # In byte order "a b.npy" comes first, so the bare numbers are all wrong.
    assert scores(qcc, *named)["correct"] == (0 if text.startswith(b"0") else 2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a.npy 0\na b.npy 1", "no label for"),
        ("z.npy 0\na.npy 0\na b.npy 1\né,c.npy 2", "line 1: 'z.npy 0' matches no sample"),
        ("z 0\na 0\na b 1\né,c 2", "line 1: 'z 0' matches no sample"),
        ("a.npy 0\na b.npy 1\né,c.npy 2\na.npy 1", "line 4: 'a.npy' labels a sample a second"),
        ("a.npy 0\na b.npy cat\né,c.npy 2", "line 2: 'cat' is not"),
        ("a.npy\t0\tseen\na b.npy\t1\tseen\né,c.npy\t2\tseen", "line 1 has 3 columns"),
        ("file,class,note\na.npy,0,seen\na b.npy,1,\né,c.npy,2,", "line 1 has 3 columns"),
        ("a.npy\na b.npy\né,c.npy", "no labels"),
        ("", "0 labels"),
    ],
)
def test_labels_and_samples_must_pair_up(qcc, named, text, words):
    named[2].write_text(text)
    assert words in complaint(qcc, *named)


def test_cosine(qcc, tmp_path):
    random = np.random.default_rng(1)
    x = random.normal(size=(40, 2, 9)).astype("f4")
    y = (x + random.normal(size=x.shape) / 3).astype("f4")
    for name, array in {"x": x, "y": y, "short": y[1:]}.items():
        np.save(tmp_path / f"{name}.npy", array)
    model = mirror_model(tmp_path, {"x": ["N", 2, 9]})
    got = scores(qcc, model, tmp_path / "x.npy", tmp_path / "y.npy", "--metric", "cosine")
    a, b = x.reshape(40, -1).astype(float), y.reshape(40, -1).astype(float)
    cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    assert (got["cosine"], got["min_cosine"]) == pytest.approx((cosines.mean(), cosines.min()))
    assert got["sqnr_db"] == pytest.approx(10 * np.log10((b**2).sum() / ((a - b) ** 2).sum()))
    for data, labels in [("x.npy", "short.npy"), ("short.npy", "y.npy")]:
        assert "39" in complaint(qcc, model, tmp_path / data, tmp_path / labels, "--metric=cosine")


@functools.cache
def distance(a, b):
    if not a or not b:
        return len(a + b)
    changed = distance(a[1:], b[1:]) + (a[0] != b[0])
    return min(changed, distance(a[1:], b) + 1, distance(a, b[1:]) + 1)


def test_ctc(qcc, tmp_path):
    random = np.random.default_rng(2)
    symbols = ["", "a", "B", "é", "字", ",", " "]
    (tmp_path / "dict.txt").write_bytes("\ufeffa\r\nB\r\né\r\n字\r\n,\r\n".encode())
    (tmp_path / "data").mkdir()
    texts, labels = [], []
    for i in range(30):
        steps = random.normal(size=(4 + i % 5, len(symbols)))
        np.save(tmp_path / f"data/{i:02}.npy", steps)
        texts.append("".join(symbols[k] for k, _ in itertools.groupby(steps.argmax(1))))
        labels.append([texts[i], texts[i].upper() + "!", "a字" + texts[i][2:]][i % 3].strip())
    rows = [f"{i:02}.npy\t{label}\n" for i, label in enumerate(labels)]
    (tmp_path / "labels.txt").write_text("".join(rows))
    bundle = qcc.compile(mirror_model(tmp_path, {"x": ["N", "T", 7]}), tmp_path / "b")
    data, dictionary = tmp_path / "data", ["--dict", tmp_path / "dict.txt"]

    printed = qcc("run", bundle, "--input", data, "--decode", "ctc", *dictionary).stdout
    assert printed.splitlines() == [f"{data}/{i:02}.npy\t{t}" for i, t in enumerate(texts)]

    def fold(text):
        return "".join(filter(str.isalnum, text.lower()))

    pairs = list(zip(texts, labels, strict=True))
    edits = np.array([distance(fold(text), fold(label)) for text, label in pairs])
    got = scores(qcc, bundle, data, tmp_path / "labels.txt", "--metric", "ctc", *dictionary)
    assert got["word_accuracy"] == pytest.approx((edits == 0).mean())
    assert got["exact_accuracy"] == pytest.approx(np.mean([a == b for a, b in pairs]))
    assert got["edit_distance"] == pytest.approx(edits.mean())

    (tmp_path / "dict.txt").write_text("a\nb\n")
    assert "2 symbols" in complaint(qcc, bundle, data, tmp_path / "labels.txt", *dictionary)


@pytest.fixture
def scene(tmp_path):
    """Photos with labels in both formats. Gives true and detected boxes, as fractions."""
    random = np.random.default_rng(3)
    coco = {
        "images": [],
        "annotations": [],
        "categories": [{"id": i} for i in (9, 1, 4)],
    }
    truth, found = [], np.full((8, 12, 6), -1.0)
    for folder in ["images", "labels"]:
        (tmp_path / folder).mkdir()
    for i in range(8):
        size = np.array([40 + 9 * i, 90 - 5 * i])
        Image.new("L", tuple(size), i).save(tmp_path / f"images/p.{i}.png")
        low, extent = random.uniform(0, 0.5, (i % 6, 2)), random.uniform(0.2, 0.5, (i % 6, 2))
        classes = random.integers(0, 3, i % 6)
        truth.append(np.c_[classes, 0 * classes, low, low + extent])
        np.savetxt(tmp_path / f"labels/p.{i}.txt", np.c_[classes, low + extent / 2, extent])
        coco["images"].append({"id": 100 - i, "file_name": f"p.{i}.png"})
        coco["annotations"] += [
            {"image_id": 100 - i, "category_id": [1, 4, 9][c], "bbox": box.tolist()}
            for c, box in zip(classes, np.c_[low * size, extent * size], strict=True)
        ]
        rows = np.vstack([truth[i], truth[i], [[1, 0, 0.1, 0.1, 0.4, 0.4]] * (i % 2 + 1)])
        rows[:, 1] = random.uniform(size=len(rows))
        rows[:, 2:] += random.normal(0, 0.03, (len(rows), 4))
        found[i, : len(rows)] = rows
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    return truth, found


@pytest.mark.parametrize("counted", [False, True])
def test_map(qcc, tmp_path, scene, counted):
    truth, found = scene
    table = np.array(
        [[average_precision(truth, found, c, t / 20) for t in range(10, 20)] for c in range(3)]
    )
    assert 0.1 < table.mean() < table[:, 0].mean() < 1
    flags = ["--metric", "map", "--std", "1/255", "--batch", 3]
    for labels, scale in [("labels", 1), ("coco.json", [1, 1, 48, 32, 48, 32])]:
        model = detector(tmp_path / "detector.onnx", found * scale, counted)
        model = qcc.compile(model, tmp_path / "b") if scale == 1 else model
        got = scores(qcc, model, tmp_path / "images", tmp_path / labels, *flags)
        assert (got["map"], got["map50"]) == pytest.approx((table.mean(), table[:, 0].mean()))
    (tmp_path / "labels/p.3.txt").rename(tmp_path / "labels/q.txt")
    assert "q.txt" in complaint(qcc, model, tmp_path / "images", tmp_path / "labels", *flags)
    (tmp_path / "labels/q.txt").unlink()
    assert "p.3.png" in complaint(qcc, model, tmp_path / "images", tmp_path / "labels", *flags)


def test_map_against_a_baseline(qcc, tmp_path, scene):
    truth, found = scene
    worse = found.copy()
    worse[:, :3, 2:] += 0.05
    models = [detector(tmp_path / f"{i}.onnx", rows, True) for i, rows in enumerate([worse, found])]

    def gain(photos):
        chosen = [truth[i] for i in photos]
        classes = np.unique(np.concatenate(chosen)[:, 0])
        table = [
            [average_precision(chosen, rows[photos], c, t / 20) for rows in (worse, found)]
            for c in classes
            for t in range(10, 20)
        ]
        return np.subtract(*np.mean(table, 0))

    flags = ["--metric=map", "--std=1/255", "--baseline", models[1], "--tolerance=100"]
    got = scores(qcc, models[0], tmp_path / "images", tmp_path / "labels", *flags)
    assert got["change"] == pytest.approx(gain(np.arange(8)))
    gains = np.array([gain(photos) for photos in np.random.default_rng(0).integers(0, 8, (40, 8))])
    low, high = got["interval"]
    assert np.mean((low <= gains) & (gains <= high)) > 0.85
    assert 3 < (high - low) / gains.std() < 5
