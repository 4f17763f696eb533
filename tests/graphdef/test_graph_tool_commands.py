"""The flags, messages and exit statuses of quantize_graph and graph_to_dot."""

import subprocess
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
import tensorflow as tf
from PIL import Image

from graph_tools import (
    attempt,
    const,
    fake_quant,
    fallback,
    fed,
    input_range,
    ops,
    quantize_graph,
    ramp,
)
from harness import BUILD, ROOT, Qcc
from tensorflow_graphs import graph_of, load, save, v1

graph_to_dot = Qcc(BUILD / "bin/graph_to_dot")


def layer():
    return tf.nn.relu(tf.matmul(fed(1, 2), ramp(1, 2, 2, name="w"), name="m"), "y")


@pytest.fixture
def folder(tmp_path):
    save(graph_of(layer), tmp_path / "in.pb")
    return tmp_path


FILES = "--input=in.pb --output=out.pb --output_node_names=y"


@pytest.mark.parametrize(
    ("words", "quantizers"),
    [
        ("--mode eightbit", 1),
        ("-mode=weights -mode eightbit --logtostderr stray --unknown=1 --nomode", 1),
        ("--mode=eightbit -- --mode=weights", 1),
        ("--mode=eightbit --nostrip_redundant_quantization", 3),
        ("--mode=eightbit --strip_redundant_quantization=F", 3),
        (
            "--mode=eightbit --strip_redundant_quantization=0 --strip_redundant_quantization false",
            1,
        ),
        ("--mode=eightbit --quantized_input=TRUE --quantized_input_min -1", 0),
        ("--mode=eightbit --quantized_input_min=5 --bitdepth=-1 --test_input_dims=?", 1),
        ("--flagfile=flägs", 3),
        ("--flagfile flägs --strip_redundant_quantization", 1),
    ],
)
def test_spellings(folder, words, quantizers):
    lines = "# no\n\n// --mode=x\n  --mode\neightbit \n--flagfile=flägs\n"
    text = f"{lines}--nostrip_redundant_quantization"
    (folder / "flägs").write_text(text, "utf-8-sig", newline="\r\n")
    done = quantize_graph(*FILES.split(), *words.split(), cwd=folder)
    assert done.stdout + done.stderr == ""
    counts = ops(load(folder / "out.pb"))
    assert (counts["QuantizedMatMul"], counts["QuantizeV2"]) == (1, quantizers)


def test_the_default_mode_is_round(folder):
    quantize_graph(*FILES.split(), cwd=folder)
    assert "m_round_depth" in [node.name for node in load(folder / "out.pb").node]


MODE_LIST = "round, quantize, eightbit, weights, test, weights_rounded"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--input=no.pb --mode=x", 255, "Input graph file 'no.pb' does not exist!\n"),
        ("--input=", 255, "Input graph file '' does not exist!\n"),
        ("--mode=eight --output_node_names=", 255, f"mode is 'eight', not in {MODE_LIST}.\n"),
        ("--mode=test", 1, "Bad mode - test."),
        ("--mode", 1, "Missing value for flag --mode"),
        ("--bitdepth=8.5 --input=no.pb", 1, "--bitdepth=8.5"),
        ("--bitdepth=-1", 1, "--bitdepth"),
        ("--bitdepth=31", 1, "--bitdepth"),
        ("--bitdepth=-1 --mode=weights_rounded", 1, "--bitdepth"),
        ("--quantized_input=yes", 1, "true or false"),
        ("--noquantized_input=true", 1, "does not take a value"),
        ("--quantized_input_max=", 1, "expected a number"),
        ("--flagfile=absent", 1, "absent: cannot open"),
        ("--quantized_fallback_min=0", 1, "give both"),
        (" ".join(input_range(0, -1)), 1, "Invalid quantized_input_range: [0.0,-1.0]"),
        (" ".join(fallback(100, 1e-5)), 1, "Invalid fallback_quantization_range: [100.0,1e-05]"),
        (
            "--quantized_input --mode=weights_rounded",
            1,
            "quantized_input_range can only be specified in eightbit mode",
        ),
        (" ".join(fallback(0, 0.1)), 1, "fallback_quantization_range can only be specified in"),
        ("--output_node_names=", 1, "the output node '' is not in the graph"),
        ("--output_node_names=m,y:0", 1, "'y:0' is not in the graph"),
        ("--output=", 1, "--output must name"),
        ("--output=no/out.pb", 1, "no/out.pb: cannot write"),
        ("--input=.", 1, "a folder"),
        ("--input=cut.pb", 1, "truncated"),
        ("--input=in.pbtxt", 1, "as text, where one in binary was expected"),
    ],
)
def test_errors(folder, words, status, message):
    (folder / "cut.pb").write_bytes((folder / "in.pb").read_bytes()[:90])
    save(load(folder / "in.pb"), folder / "in.pbtxt")
    done = quantize_graph(*FILES.split(), *words.split(), status=status, cwd=folder)
    if status == 255:
        assert (done.stdout, done.stderr) == (message, "")
    else:
        assert message in done.stderr and not done.stdout
    assert not list(folder.glob("out*"))


def used_twice():
    x = tf.nn.relu(fed(2), "r")
    tf.add(fake_quant(x, 0, 1, "f"), x, "y")


@pytest.mark.parametrize(
    ("build", "mode", "message"),
    [
        (lambda: const([], name="y"), "weights", "the constant 'y' is empty"),
        (lambda: const([], name="y"), "weights_rounded", "the constant 'y' is empty"),
        (
            lambda: tf.nn.relu(const([1], name="c", dtype=np.int32), "y"),
            "eightbit",
            "Failed to quantized constant c of type <dtype: 'int32'>",
        ),
        (
            lambda: fake_quant(fed(2), 0, 1),
            "eightbit",
            "FakeQuant* node y failed to merge with node x of type Placeholder",
        ),
        (
            used_twice,
            "eightbit",
            "Unsupported graph structure: output of node r is processed by a FakeQuant* node and "
            "should have no other outputs.",
        ),
    ],
)
def test_graphs_that_a_mode_refuses(tmp_path, build, mode, message):
    assert message in attempt(tmp_path, graph_of(build), mode, status=1).stderr


@pytest.mark.parametrize(
    ("name", "op", "inputs", "message"),
    [
        ("m", "NoOp", [], "Duplicate node names detected."),
        ("z", "Relu", ["gone:1"], "'z' reads 'gone:1', which is not in the graph"),
        ("z", "Relu", ["^x", "y"], "after a control input"),
        ("z", "Identity", ["z"], "'z' depends on itself"),
        ("z", "MatMul", ["y"], "'z' cannot have 1 inputs"),
        ("z", "MaxPool", ["y"], "'z' lacks the attribute 'ksize'"),
    ],
)
def test_malformed_graphs(tmp_path, name, op, inputs, message):
    graph = graph_of(layer)
    graph.node.add(name=name, op=op, input=inputs)
    assert message in attempt(tmp_path, graph, "eightbit", outputs=name, status=1).stderr


def test_print_nodes(tmp_path):
    done = attempt(tmp_path, graph_of(layer), "weights", "--print_nodes")
    assert done.stdout == "Relu:y\n MatMul:m\n  Placeholder:x\n  Const:w\n"


@pytest.mark.parametrize(
    ("name", "flag"), [("g.pb", "--input_binary"), ("g.pbtxt", "--noinput_binary")]
)
def test_dot_has_a_line_for_each_node_and_input(tmp_path, name, flag):
    graph = v1.GraphDef()
    graph.node.add(name="x", op="Placeholder")
    graph.node.add(name="y", op="Odd", input=["x", "x:1", "^SomeName:2"])
    save(graph, tmp_path / name)
    done = graph_to_dot("--graph", name, flag, "--dot_output=g.txt", cwd=tmp_path)
    assert done.stdout == "Created DOT file 'g.txt'.\n"
    assert (tmp_path / "g.txt").read_text() == (
        'digraph graphname {\n  "x" [label="Placeholder"];\n  "y" [label="Odd"];\n'
        '  "x" -> "y";\n  "x" -> "y";\n  "SomeName" -> "y";\n}\n'
    )


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 255, "Input graph file '' does not exist!"),
        ("--graph=in.pb", 1, "--dot_output must name"),
        ("--graph=in.pb --dot_output=g.dot --noinput_binary", 1, "is a GraphDef in binary"),
        ("--graph=notes --dot_output=g.dot", 1, "not a model"),
    ],
)
def test_dot_errors(folder, words, status, message):
    (folder / "notes").write_text("Buy milk.")
    done = graph_to_dot(*words.split(), status=status, cwd=folder)
    assert message in (done.stdout if status == 255 else done.stderr)
    assert not (folder / "g.dot").exists()


def drawn(model, folder):
    """The labels and the number of edges in the picture."""
    graph_to_dot("--graph", model, "--dot_output", folder / "g.svg")
    picture = ElementTree.parse(folder / "g.svg")
    edges = [g for g in picture.iterfind(".//{*}g") if g.get("class") == "edge"]
    return sorted(text.text for text in picture.iterfind(".//{*}text")), len(edges)


def test_pictures_keep_odd_names_as_text(tmp_path):
    graph = v1.GraphDef()
    graph.node.add(name='a" -> "b\\', op='<b>&"\\N')
    graph.node.add(name="ü\n", op="Relu", input=['a" -> "b\\'])
    labels, edges = drawn(save(graph, tmp_path / "g.pb"), tmp_path)
    assert (len(labels), edges) == (2, 1) and labels[0].startswith("<b>&")
    graph_to_dot("--graph=g.pb", "--dot_output=g.PNG", cwd=tmp_path)
    assert Image.open(tmp_path / "g.PNG").format == "PNG"


def test_onnx_is_drawn_with_its_own_operators(tmp_path):
    model = onnx.load(ROOT / "tools/demo/digits.onnx")
    for node in model.graph.node:
        node.name = "same"
    onnx.save(model, tmp_path / "m.onnx")
    labels, edges = drawn(tmp_path / "m.onnx", tmp_path)
    sources = ["Input"] + ["Const"] * len(model.graph.initializer)
    assert labels == sorted([node.op_type for node in model.graph.node] + sources)
    assert edges == sum(len(node.input) for node in model.graph.node)


def test_qir_is_drawn(qcc, folder):
    qcc("compile", "in.pb", "--precision=f32", "--stop-after=import", "--dump-dir=ir", cwd=folder)
    labels, edges = drawn(next(folder.glob("ir/*.qir")), folder)
    assert {"input", "relu", "output"} <= set(labels) and edges == len(labels) - 1


def test_graphviz_accepts_the_corpus(shared, tmp_path):
    corpus = shared / "corpus"
    models = [
        *corpus.glob("onnx/*"),
        *corpus.glob("tensorflow/*.pb"),
        *corpus.glob("paddle/**/*.pdmodel"),
    ]
    for model in [*models, shared / "cases/odd_names/model.onnx", corpus / "paddle/ppyolo_tiny"]:
        graph_to_dot("--graph", model, "--dot_output", tmp_path / "g.dot")
        counts = subprocess.check_output(["gc", "-ne", tmp_path / "g.dot"]).split()
        lines = (tmp_path / "g.dot").read_text().count(";\n")
        assert int(counts[0]) + int(counts[1]) == lines > 3, model
