"""The ways in which a Paddle model is stored, and what is said when it is not whole."""

import json
import shutil

import numpy as np
import pytest
from paddle_reference import call, difference

from harness import file_name

PIR = "pplcnet_x0_25_textline_ori"


@pytest.fixture
def rnet(shared, tmp_path):
    for extension in ("pdmodel", "pdiparams"):
        source = shared / f"corpus/paddle/mtcnn/RNet.{extension}"
        shutil.copyfile(source, tmp_path / f"net.{extension}")
    return tmp_path


@pytest.fixture
def pir(shared, tmp_path):
    for name in ("inference.json", "inference.pdiparams"):
        shutil.copyfile(shared / "corpus/paddle" / PIR / name, tmp_path / name)
    return tmp_path / "inference.json"


def refusal(qcc, model, folder, *options):
    done = qcc("compile", model, "--precision", "f32", "-o", folder / "out", *options, status=1)
    assert not (folder / "out").exists()
    return done.stderr


def edit(graph, change):
    model = json.loads(graph.read_text())
    change(model, model["program"]["regions"][0]["blocks"][0]["ops"])
    graph.write_text(json.dumps(model))


def test_any_of_its_paths_gives_the_model(qcc, rnet):
    text = qcc("opt", rnet).stdout
    assert "conv" in text
    assert (
        qcc("opt", rnet / "net.pdmodel").stdout == qcc("opt", rnet / "net.pdiparams").stdout == text
    )
    for graph, weights in [("__model__", "__params__"), ("model", "params")]:
        folder = rnet / f"as-{graph}"
        folder.mkdir()
        shutil.copyfile(rnet / "net.pdmodel", folder / graph)
        shutil.copyfile(rnet / "net.pdiparams", folder / weights)
        for path in (folder, folder / graph, folder / weights):
            assert qcc("opt", path).stdout == text


def test_a_folder_of_two_models_names_them(qcc, shared, tmp_path):
    error = refusal(qcc, shared / "corpus/paddle/mtcnn", tmp_path)
    assert "PNet.pdmodel" in error and "RNet.pdmodel" in error


def test_without_weights_it_is_only_listed_and_drawn(qcc, rnet):
    (rnet / "net.pdiparams").unlink()
    info = json.loads(qcc("info", rnet, "--json").stdout)
    assert info["outputs"][0]["shape"] == ["batch", 2] and not info["unsupported"]
    qcc("opt", rnet, "-o", rnet / "net.dot")
    assert "conv" in (rnet / "net.dot").read_text()
    assert "net.pdiparams" in refusal(qcc, rnet, rnet)
    assert "missing" in qcc("opt", rnet, "-o", rnet / "net.qir", status=1).stderr


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("net.pdiparams", lambda data: data[:-5], "truncated"),
        ("net.pdiparams", lambda data: b"", "truncated"),
        ("net.pdiparams", lambda data: data + bytes(9), "9 bytes more"),
        ("net.pdiparams", lambda data: b"\1" + data[1:], "no readable tensor"),
        ("net.pdmodel", lambda data: data[:5000], "truncated"),
    ],
)
def test_a_damaged_file_is_named(qcc, rnet, name, change, words):
    (rnet / name).write_bytes(change((rnet / name).read_bytes()))
    error = refusal(qcc, rnet, rnet)
    assert name in error and words in error


def test_another_models_weights_are_refused(qcc, shared, rnet):
    shutil.copyfile(shared / "corpus/paddle/mtcnn/PNet.pdiparams", rnet / "net.pdiparams")
    assert "which the graph declares as" in refusal(qcc, rnet, rnet)


def test_pir_that_is_cut_short_or_too_new(qcc, pir):
    edit(pir, lambda model, _: model["base_code"].update(version=99))
    assert "version 99" in refusal(qcc, pir, pir.parent)
    pir.write_text(pir.read_text()[:9000])
    assert "truncated" in refusal(qcc, pir, pir.parent)


def test_what_qcc_does_not_handle_refuses_its_node(qcc, pir):
    def change(_, ops):
        convs = [op for op in ops if op["#"] == "1.conv2d"]
        convs[0]["A"].append({"N": "fuse_activation", "AT": {"#": "0.a_str", "D": "relu"}})
        next(op for op in ops if op["#"] == "1.softmax")["#"] = "1.novelty"

    edit(pir, change)
    error = refusal(qcc, pir, pir.parent)
    assert "'fuse_activation' is not supported" in error and "pd_op.novelty" in error


@pytest.mark.long
def test_a_training_program_is_cut_to_inference(qcc, tmp_path):
    call("training", tmp_path, pir=False)
    results, logits = np.load(tmp_path / "results.npz"), (tmp_path / "logits.txt").read_text()
    assert "--outputs" in refusal(qcc, tmp_path, tmp_path)
    assert difference(results["stored"], results["batch"])
    for statistics, options in [("batch", ()), ("stored", ("--use-global-stats",))]:
        got = qcc.compile_and_run(tmp_path, {"x": results["x"]}, "--outputs", logits, *options)
        assert difference(results[statistics], got[file_name(logits)]) is None
