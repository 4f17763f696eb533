"""Stage pictures, as Graphviz draws them, and --print-changed."""

import json
import re
import subprocess

import pytest

from inspected import DEMO, DEMO_SAMPLES, HOSTILE_NAMES, dense_chain
from onnx_graphs import write_model

FLOAT_PASSES = "prune,fold-constants,layout,fold-batch-norm,simplify,fuse"


def graphviz(path, kind):
    done = subprocess.run(["dot", f"-T{kind}", path], capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, ""), path
    return done.stdout


class Picture:
    """What Graphviz made of a .dot file."""

    def __init__(self, path):
        self.graph = json.loads(graphviz(path, "json"))
        objects = self.graph.get("objects", [])
        self.columns = [o for o in objects if o.get("cluster") == "true"]
        self.boxes = [o for o in objects if re.fullmatch(r"n\d+", o["name"])]
        self.edges = self.graph.get("edges", [])

    def box(self, source):
        (box,) = [box for box in self.boxes if source in lines(box)]
        return box

    def titles(self, only=lambda box: True):
        return [lines(box)[0].split("  %")[0] for box in self.boxes if only(box)]


def lines(thing):
    return [op["text"].strip() for op in thing.get("_ldraw_", []) if op["op"] == "T"]


def is_marked(thing):
    return thing.get("penwidth") == "3"


def stage(folder, name):
    (path,) = folder.glob(f"[0-9][0-9]-{name}.dot")
    return Picture(path)


@pytest.fixture(scope="module")
def stages(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    qcc.compile(DEMO, folder / "b", "--dump-dir", folder, "-O0", calib=DEMO_SAMPLES)
    return folder


def test_a_report_with_columns_has_the_same_bytes_each_time(qcc, tmp_path):
    pages = set()
    for _ in range(3):
        qcc.compile(DEMO, tmp_path / "b", "--report", tmp_path / "a.html")
        pages.add((tmp_path / "a.html").read_text())
    assert len(pages) == 1 and ">column 3" in pages.pop()


def test_colours_tell_the_precision_and_edges_the_shapes_and_scales(stages):
    last = Picture(max(stages.glob("*.dot")))
    colours = dict(zip(last.titles(), (box["fillcolor"] for box in last.boxes), strict=True))
    kinds = ["input", "quantize", "INT8 conv", "max_pool"]
    in_float = stage(stages, "fuse").box("/stem/stem.3/Conv")["fillcolor"]
    assert len({colours[kind] for kind in kinds} | {in_float}) == 5
    labels = [lines(edge) for edge in last.edges]
    assert ["u8[batch, 32, 32, 1]", "scale 0.00392"] in labels  # pixels from 0 to 1
    assert ["f32[batch, 10]"] in labels
    assert "const" not in last.titles()
    assert "#1: i8[32, 3, 3, 16]" in lines(last.box("/stem/stem.3/Conv"))


def test_what_the_pass_changed_is_marked(stages):
    assert stage(stages, "fold-batch-norm").titles(is_marked) == ["conv"] * 5 + ["linear"]
    assert stage(stages, "fuse").titles(is_marked) == ["conv"] * 5
    assert stage(stages, "simplify").titles(is_marked) == []
    only_removes = stage(stages, "drop-redundant-qdq")
    assert not only_removes.titles(is_marked) and any(map(is_marked, only_removes.edges))


def test_500_nodes_are_drawn_in_columns_that_fit_a_screen(qcc, tmp_path):
    blocks = " ".join(
        f"a{i} = Relu(x{i}) b{i} = Tanh(a{i}) c{i} = Neg(b{i}) x{i + 1} = Add(c{i}, x{i})"
        for i in range(125)
    )
    model = write_model(tmp_path, f"(float[N,8] x0) => (x125) {{ {blocks} }}")
    qcc("opt", model, "-o", tmp_path / "g.dot")
    picture = Picture(tmp_path / "g.dot")
    _, _, width, height = map(float, picture.graph["bb"].split(","))
    assert len(picture.boxes) == 502 and 0.5 < width / height < 2.5
    lefts = [float(column["bb"].split(",")[0]) for column in picture.columns]
    assert len(lefts) > 5 and lefts == sorted(lefts)
    # Cuts fall between blocks, so each adds one edge, to a tag.
    assert len(picture.edges) == 125 * 5 + 1 + len(lefts) - 1


@pytest.mark.parametrize(
    ("focus", "titles"),
    [
        ("--focus c --radius 0", ["sigmoid"]),
        ("--focus c --radius 1", ["tanh", "sigmoid", "exp"]),
        ("--focus x", ["input", "relu", "tanh", "sigmoid"]),
        ("--focus a --focus y --radius 0", ["relu", "neg", "output"]),
        ("--focus same --radius 0", ["exp"]),
    ],
)
def test_focus_draws_a_neighbourhood(qcc, tmp_path, focus, titles):
    chain = "a = Relu(x) b = Tanh(a) c = Sigmoid(b) d = Exp(c) same = Identity(d) y = Neg(same)"
    model = write_model(tmp_path, f"(float[4] x) => (y) {{ {chain} }}")
    qcc("opt", model, *focus.split(), "-o", tmp_path / "g.dot")
    assert Picture(tmp_path / "g.dot").titles() == titles


def test_focus_follows_a_node_through_fusion_and_removal(qcc, tmp_path):
    options = ["--passes", FLOAT_PASSES, "--radius", 0, "-o", tmp_path / "g.dot"]
    qcc("opt", DEMO, "--focus", "/block/block.1/BatchNormalization", *options)
    assert Picture(tmp_path / "g.dot").titles() == ["conv"]
    qcc("opt", DEMO, "--focus", "/head/head.4/Flatten", *options)
    assert "linear" in Picture(tmp_path / "g.dot").titles()


def test_a_wrong_focus_is_refused(qcc, tmp_path):
    picture = tmp_path / "g.svg"
    error = qcc("opt", DEMO, "--focus", "maxpol", "-o", picture, status=1).stderr
    assert "nearest names are '/stem/stem.6/MaxPool'" in error and not picture.exists()
    assert "pictures" in qcc("opt", DEMO, "--focus", "/Add", status=2).stderr
    assert "--focus" in qcc("opt", DEMO, "--radius", 1, "-o", picture, status=2).stderr
    qcc("opt", DEMO, "--focus", "/Add", "--radius", -1, "-o", picture, status=2)


def test_print_changed_shows_only_what_each_pass_did(qcc, tmp_path):
    model = tmp_path / "g.qir"
    model.write_text(
        "qir 1\n%x = input : f32[2, 8]\n%w = input : f32[4, 8]\n"
        '%l = linear %x, %w from "dense"\n%r = relu %l from "act"\n%y = exp %r\noutput %y\n'
    )
    assert qcc("opt", model, "--passes", "prune,fuse", "--print-changed").stdout.splitlines() == [
        "# prune: no change",
        "# fuse: 2 removed, 1 added",
        '- %2 = linear %0, %1 : f32[2, 4] from "dense"',
        '- %3 = relu %2 : f32[2, 4] from "act"',
        '+ %5 = linear %0, %1 {act = relu} : f32[2, 4] from "dense", "act"',
    ]


def test_looking_does_not_change_the_bundle(qcc, stages, tmp_path):
    plain = qcc.compile(DEMO, tmp_path / "plain", "-O0", calib=DEMO_SAMPLES)
    flags = ["-O0", "--print-changed", "--report", tmp_path / "r.html"]
    watched = qcc.compile(DEMO, tmp_path / "watched", *flags, calib=DEMO_SAMPLES)
    for name in ("digits.c", "digits.weights"):
        assert len({(b / name).read_bytes() for b in (plain, watched, stages / "b")}) == 1


def assert_graphviz_draws_all(folder, least):
    dumps = sorted(folder.glob("*.dot"))
    assert len(dumps) >= least
    for dump in dumps:
        assert 'class="node"' in graphviz(dump, "svg")


def test_names_stay_text(qcc, tmp_path):
    model, samples = dense_chain(tmp_path, HOSTILE_NAMES)
    qcc.compile(model, tmp_path / "b", "--dump-dir", tmp_path, calib=samples)
    assert_graphviz_draws_all(tmp_path, 12)
    picture = stage(tmp_path, "fuse")
    assert len(picture.boxes) == len(HOSTILE_NAMES) + 2
    assert picture.box("__proto__") and picture.box('\\"]; a -> b [label=<&amp; \\\\N\\\\')


def test_graphviz_accepts_the_odd_names_case(qcc, shared, tmp_path):
    case = shared / "cases" / "odd_names"
    qcc.compile(case / "model.onnx", tmp_path / "b", "--dump-dir", tmp_path, calib=case / "calib")
    assert_graphviz_draws_all(tmp_path, 12)


# What --calib random needs beside the model.
FLAGS = {
    "ppocr_cls.onnx": "--input-shape 1x3x48x192",
    "PNet": "--input-shape 1x3x24x24",
    "fsrcnn_x2.pb": "--input-shape 1x32x32x1",
    "fsrcnn_x2.pbtxt": "--input-shape 1x32x32x1",
    "kws_ds_cnn_s.pb": "--inputs Reshape_1",
}
# These lack weights or hold operators that qcc refuses, so they reach only the float stages.
ONLY_TO_LOOK = {"graph_only", "mnist_mlp.pb", "cifar10_cnn_quantized.pb"}


def corpus_models(corpus):
    paddle = {"*.pdmodel", "__model__", "inference.json"}
    files = [p for pattern in paddle for p in (corpus / "paddle").rglob(pattern)]
    return sorted([*files, *corpus.glob("onnx/*.onnx"), *corpus.glob("tensorflow/*.pb*")])


@pytest.mark.long
def test_graphviz_accepts_every_dump_of_the_corpus(qcc, shared, tmp_path):
    models = corpus_models(shared / "corpus")
    assert len(models) >= 20
    for index, model in enumerate(models):
        dumps = tmp_path / f"{index}-{model.parent.name}-{model.name}"
        if ONLY_TO_LOOK & set(model.parts):
            qcc("opt", model, "--passes", FLOAT_PASSES, "--dump-dir", dumps)
            assert_graphviz_draws_all(dumps, 7)
            continue
        flags = " ".join(FLAGS.get(part, "") for part in (*model.parts, model.stem)).split()
        flags += ["--calib", "random", "--max-samples", "2", "-O0", "--dump-dir", dumps]
        qcc("compile", model, *flags, "-o", dumps / "bundle")
        assert_graphviz_draws_all(dumps, 12)
