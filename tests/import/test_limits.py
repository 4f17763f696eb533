"""The limits of docs/limits.md: a small or absurd file is dealt with in little memory."""

import json
import os
import subprocess
import zipfile

import numpy as np
import pytest
from onnx import TensorProto
from wire import field

from onnx_graphs import parse_model, write_model

MOST_MEGABYTES = 256
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
RELU = "(float[N,2] x) => (y) { y = Relu(x) }"


def lean(qcc, *args, status):
    """What qcc printed, once its exit status and peak memory are checked."""
    # A process forked from this one would count its memory too.
    command = ["/usr/bin/time", "-f", "\n%M", qcc.path, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600)
    assert done.returncode == status, done.stderr[-2000:]
    # The sanitizers have overheads of their own.
    if "sanitize" not in str(qcc.path):
        assert int(done.stderr.split()[-1]) <= MOST_MEGABYTES << 10
    return done.stdout + done.stderr


def onnx_with(graph):
    return b"\x08\x09" + field(7, graph) + field(8, b"\x10\x13")


def calls(depth):
    """Each function calls the next twice."""
    text = 'node { name: "y" op: "f0" } library {'
    for i in range(depth):
        nodes = "".join(f'node_def {{ name: "{name}" op: "f{i + 1}" }}' for name in "ab")
        text += f'function {{ signature {{ name: "f{i}" }} {nodes} }}'
    return (text + "}").encode()


def pir(*ops):
    program = {"regions": [{"blocks": [{"ops": ops}]}]}
    return json.dumps({"base_code": {"version": 1}, "program": program}).encode()


def lists_of_lists():
    combine = {"#": "0.combine", "I": [{"%": 1}] * 5000, "O": [{"%": 2}]}
    return pir(combine, {"#": "1.concat", "I": [{"%": 2}] * 5000})


def long_dimensions():
    total = "+".join(f"s{i}" for i in range(60))
    values = ",".join(f"{i}*n+{total}" for i in range(3000))
    return f"qir 1\n%d = dims {{shape = [3000], values = [{values}]}}\n".encode()


def long_line(term, between=","):
    return f"qir 1\n%d = dims {{values = [{between.join([term] * 5_000_000)}]}}\n".encode()


def fills(count):
    lines = [f"%c{i} = const {{value = f32[8000000] [1]}}\n" for i in range(count)]
    return "".join(["qir 1\n", *lines]).encode()


FILES = {
    "nodes": (lambda: onnx_with(field(1, b"") * 5_000_000), "entries in the list 'nodes'"),
    "attributes": (lambda: onnx_with(field(1, field(5, b"") * 500) * 9000), "4194304 messages"),
    "fields": (lambda: b"\x08\x09" * 17_000_000, "16777216 fields"),
    "merges": (lambda: onnx_with(b"") + field(7, field(1, b"")) * 50_000, "copies of the field"),
    "nodes_as_text": (lambda: b"node{}" * 600_000, "'node' has more than 524288"),
    "depth_as_text": (lambda: b"node{" + b"a{" * 100_000, "nested too deeply"),
    "zeros_in_comment": (lambda: b"node{}#" + bytes(1_000_000), "unexpected byte 0x00"),
    "calls": (lambda: calls(30), "expands to more than"),
    "lists": (lists_of_lists, "expands to more than"),
    "json_depth": (lambda: b'{"base_code":' + b"[" * 100_000, "depth"),
    "json_fields": (lambda: b'{"base_code":[' + b"0," * 17_000_000, "16777216 fields"),
    "qir_lines": (lambda: b"qir 1\n" + b"\n" * 3_000_000, "2097152 lines"),
    "qir_depth": (lambda: b"qir 1\n%x = input : f32[" + b"(" * 100_000, "nested too deeply"),
    "qir_list": (lambda: long_line("1"), "1048576 names, numbers"),
    "qir_operators": (lambda: long_line("-n"), "1048576 names, numbers"),
    "qir_sum": (lambda: long_line("n", "+"), "nested too deeply"),
    "qir_dimensions": (long_dimensions, "expands to more than"),
    "qir_fills": (lambda: fills(100), "too large to be filled"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_beyond_a_limit(qcc, tmp_path, name):
    make, words = FILES[name]
    (tmp_path / "model").write_bytes(make())
    assert words in lean(qcc, "info", tmp_path / "model", status=1)


def test_a_long_graph_may_repeat_its_dimensions(qcc, tmp_path):
    shape = "[n, div(h + 1, 2)*div(w + 1, 2)*div(h + w, 3)]"
    start = f"qir 1\n%x = input : f32[n, h, w]\n%0 = iota {{shape = {shape}}}\n"
    lines = "".join(f"%{i + 1} = neg %{i} : i64{shape}\n" for i in range(30_000))
    (tmp_path / "m.qir").write_text(f"{start}{lines}output %30000\n")
    assert "30000" in lean(qcc, "info", tmp_path / "m.qir", status=0)


def test_rules_beyond_the_limit_of_terms(qcc, tmp_path):
    (tmp_path / "m.qir").write_text(QIR)
    (tmp_path / "my.rules").write_text(f"rule r: (relu {'x ' * 5_000_000}) => x\n")
    options = ("--passes", "simplify", "--rules", tmp_path / "my.rules")
    assert "1048576 names, numbers" in lean(qcc, "opt", tmp_path / "m.qir", *options, status=1)


def test_the_limit_of_terms_is_for_each_line(qcc, tmp_path):
    constant = f"const {{value = i32[600000] [{'1,' * 599_999}1]}}"
    (tmp_path / "m.qir").write_text(f"qir 1\n%a = {constant}\n%b = {constant}\noutput %b\n")
    assert "600000" in lean(qcc, "info", tmp_path / "m.qir", status=0)


def test_only_a_file_keeps_an_array_too_long_for_a_line(qcc, tmp_path):
    weights = {"w": np.arange(1_100_000, dtype=np.float32)}
    model = write_model(tmp_path, "(float[1100000] x) => (y) { y = Add(x, w) }", **weights)
    (tmp_path / "piped.qir").symlink_to("/dev/stdout")
    piped = qcc("opt", model, "-o", tmp_path / "piped.qir")
    assert "1100000 elements may make a line too long" in piped.stderr
    assert "too long" not in qcc("opt", model, "-o", tmp_path / "m.qir").stderr
    assert "1100000" in qcc("info", tmp_path / "m.qir").stdout


def test_a_graph_of_three_gigabytes_is_not_read(qcc, tmp_path):
    model = write_model(tmp_path, RELU)
    os.truncate(model, 3 << 30)
    assert "beyond the limit" in lean(qcc, "info", model, status=1)


def chain(step, count, start):
    steps = " ".join(step.format(a=f"t{i}", b=f"t{i + 1}", i=i) for i in range(count))
    return f"{start} {steps}"


FOLDS = {
    "many_results": (chain("{b} = Add({a}, x1)", 200, "t0 = Expand(x1, side)"), "t200"),
    "long_product": ("a = Expand(x1, side) b = MatMul(a, a)", "b"),
    "wide_pool": (
        "a = Expand(x1, side) b = Reshape(a, image) c = MaxPool<kernel_shape=[999,999]>(b)",
        "c",
    ),
    "huge_result": ("a = Expand(x1, huge)", "a"),
    "shared_weight": (
        chain(
            "m{i} = MatMul({a}, w) {b} = Mul(m{i}, two)",
            99,
            "w = Expand(x1, side) t0 = Expand(x, row)",
        ),
        "t99",
    ),
}
CONSTANTS = {
    "x1": np.float32(1),
    "two": np.float32(2),
    "side": np.array([2048, 2048]),
    "row": np.array([1, 2048]),
    "image": np.array([1, 1, 2048, 2048]),
    "huge": np.array([1 << 16, 1 << 16]),
}


def folding_model(folder, name):
    body, last = FOLDS[name]
    graph = f"(float[1] x) => (y) {{ {body} s = CumSum({last}, axis) y = Add(x, s) }}"
    return write_model(folder, graph, axis=np.array(0), **CONSTANTS)


@pytest.mark.parametrize("name", FOLDS)
def test_what_is_too_large_to_fold_is_left_to_the_run(qcc, tmp_path, name):
    model = folding_model(tmp_path, name)
    lean(qcc, "compile", model, "--precision", "f32", "-o", tmp_path / "b", status=0)


def test_a_chain_that_is_folded_in_part_is_right(qcc, tmp_path):
    body = chain("{b} = CumSum({a}, axis)", 12, "t0 = Expand(x1, shape)")
    graph = f"(float[1] x) => (y) {{ {body} y = Add(x, t12) }}"
    shape = np.array([2, 1 << 20])
    model = write_model(tmp_path, graph, axis=np.array(0), x1=np.float32(1), shape=shape)
    assert 0 < qcc("opt", model, "--passes", "fold-constants").stdout.count("= cumsum") < 12
    y = qcc.compile_and_run(model, {"x": np.zeros(1, np.float32)})["y"]
    np.testing.assert_array_equal(y, np.broadcast_to([[1], [13]], shape))


def test_calibration_does_not_run_an_absurd_model(qcc, tmp_path):
    model = folding_model(tmp_path, "huge_result")
    command = ("compile", model, "--calib", "random", "-o", tmp_path / "b")
    assert "takes 16384 MB" in lean(qcc, *command, status=1)


def test_absurd_inputs_get_no_random_samples(qcc, tmp_path):
    model = write_model(tmp_path, "(float[N,A,B,C,D,E,F] x) => (y) { y = Relu(x) }")
    command = ("compile", model, "-o", tmp_path / "b")
    assert "random sample" in lean(qcc, *command, "--calib", "random", status=1)
    lean(qcc, *command, "--precision", "f32", status=0)


def test_one_node_cannot_become_a_million(qcc, tmp_path):
    graph = "(float[N] x) => (y) { sizes = Expand(one, count) y = Split(x, sizes) }"
    model = write_model(tmp_path, graph, one=np.array(1), count=np.array([1_000_000]))
    assert "expands to more than" in lean(qcc, "info", model, status=1)


def with_external_data(folder, locations):
    model = parse_model(RELU)
    for i, location in enumerate(locations):
        weight = model.graph.initializer.add(name=f"w{i}", data_type=1, dims=[1 << 18])
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value=location)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_external_data_is_read_only_so_often(qcc, tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(1 << 20))
    qcc("info", with_external_data(tmp_path, ["w.bin"] * 12))
    model = with_external_data(tmp_path, ["./" * i + "w.bin" for i in range(500)])
    assert "16 times over" in lean(qcc, "info", model, status=1)


def test_external_data_behind_a_linked_folder(qcc, tmp_path):
    (tmp_path / "w.bin").write_bytes(bytes(1 << 20))
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "up").symlink_to("..")
    model = with_external_data(tmp_path / "model", ["up/w.bin"])
    assert "outside" in qcc("info", model, status=1).stderr


def test_missing_paddle_weights_take_no_memory(qcc, tmp_path):
    declared = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, [20_000, 20_000]]}
    name = [{"N": "name", "AT": {"D": "y"}}]
    weight = {"#": "p", "A": [0, 0, 0, "w"], "O": {"%": 1, "TT": declared}}
    (tmp_path / "m.json").write_bytes(pir(weight, {"#": "1.fetch", "I": [{"%": 1}], "A": name}))
    assert "20000" in lean(qcc, "info", tmp_path / "m.json", status=0)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("table.csv", (b"0," * 785 + b"\n") * 3000, "line 65"),
        ("inference.yml", b"[" * 500_000, "nested more than 64"),
    ],
    ids=["table", "yaml"],
)
def test_other_files_beyond_a_limit(qcc, tmp_path, name, content, words):
    model = write_model(tmp_path, "(float[N,3,4,4] x) => (y) { y = Relu(x) }")
    (tmp_path / name).write_bytes(content)
    data = tmp_path / name if name.endswith(".csv") else "random"
    assert words in lean(qcc, "compile", model, "--calib", data, "-o", tmp_path / "b", status=1)


@pytest.mark.parametrize("name", ["w.bin", "x.npy", "x.npz", "x.jpg", "x.txt", "m/m.pdmodel"])
def test_a_git_lfs_pointer_is_known_in_any_role(qcc, tmp_path, name):
    (tmp_path / "m").mkdir()
    (tmp_path / name).write_bytes(LFS)
    model = write_model(tmp_path, "(float[N,3,4,4] x) => (y) { y = Relu(x) }")
    model = with_external_data(tmp_path, [name]) if name == "w.bin" else model
    model = tmp_path / "m" if name.startswith("m/") else model
    said = qcc("compile", model, "--calib", tmp_path / name, "-o", tmp_path / "b", status=1).stderr
    assert f"{name}: is a Git LFS pointer" in said and "git lfs pull" in said


def test_a_folder_with_a_paddle_checkpoint(qcc, tmp_path):
    (tmp_path / "best.pdparams").write_bytes(b"\x80\x04")
    assert "paddle.jit.save" in qcc("info", tmp_path, status=1).stderr


def test_an_empty_array_does_not_stand_for_endless_samples(qcc, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((1 << 50, 0), np.float32))
    model = write_model(tmp_path, "(float[N,0] x) => (y) { y = Relu(x) }")
    command = ("compile", model, "--calib", tmp_path / "x.npy", "-o", tmp_path / "b")
    assert "no elements" in lean(qcc, *command, status=1)


def test_an_archive_cannot_claim_endless_samples(qcc, tmp_path):
    header = {"descr": "<f4", "fortran_order": False, "shape": (1 << 24, 1, 2)}
    with zipfile.ZipFile(tmp_path / "x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("x.npy", "w") as member:
            np.lib.format.write_array_header_1_0(member, header)
        archive.getinfo("x.npy").file_size += 8 << 24
    command = ("compile", write_model(tmp_path, RELU), "--calib", tmp_path / "x.npz")
    assert "2048 times" in lean(qcc, *command, "-o", tmp_path / "b", status=1)
    np.savez_compressed(tmp_path / "x.npz", np.zeros((1 << 20, 2), np.float32))
    qcc(*command, "--max-samples", 2, "-o", tmp_path / "b")


def test_a_message_may_list_thousands_of_inputs(qcc, tmp_path):
    inputs = "".join(f"%input_number_{i} = input : f32[n]\n" for i in range(8000))
    (tmp_path / "m.qir").write_text(f"qir 1\n{inputs}%y = relu %input_number_0\noutput %y\n")
    command = ("compile", tmp_path / "m.qir", "--calib", "random", "--feed", "absent=1")
    assert "are 'input_number_0', " in lean(qcc, *command, "-o", tmp_path / "b", status=1)


def test_a_tensorflow_graph_without_operators(qcc, tmp_path):
    (tmp_path / "m.pbtxt").write_text('node {name: "x" op: "Placeholder"}')
    assert "no outputs" in qcc("info", tmp_path / "m.pbtxt", status=1).stderr


def test_a_pipe_among_the_samples_is_not_waited_for(qcc, tmp_path):
    os.mkfifo(tmp_path / "x.npy")
    command = ("compile", write_model(tmp_path, RELU), "--calib", tmp_path / "x.npy")
    assert "pipe" in qcc(*command, "-o", tmp_path / "b", status=1).stderr


QIR = "qir 1\n%x = input : f32[2]\n%y = relu %x\noutput %y\n"
DECLARED = {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, [2]]}
NAME = [{"N": "name", "AT": {"D": "x"}}]
TEXTS = {
    "qir": QIR,
    "pbtxt": '# Mine\nnode {name: "x" op: "Placeholder"}\nnode {name: "y" op: "Relu" input: "x"}',
    "json": pir(
        {"#": "1.data", "A": NAME, "O": [{"%": 1, "TT": DECLARED}]},
        {"#": "1.fetch", "A": NAME, "I": [{"%": 1}]},
    ).decode(),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_a_graph_as_text_may_come_from_windows(qcc, tmp_path, kind):
    model = tmp_path / f"model.{kind}"
    model.write_text(TEXTS[kind])
    expected = qcc("info", model).stdout
    model.write_text(TEXTS[kind], encoding="utf-8-sig", newline="\r\n")
    assert qcc("info", model).stdout == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_rules_may_come_from_windows(qcc, tmp_path, encoding):
    (tmp_path / "m.qir").write_text(QIR)
    rule = "# Mine\nrule swap:\n    (relu x) => (tanh x)\n"
    (tmp_path / "my.rules").write_text(rule, encoding=encoding, newline="\r\n")
    options = ("--passes", "simplify", "--rules", tmp_path / "my.rules")
    assert "tanh" in qcc("opt", tmp_path / "m.qir", *options).stdout
