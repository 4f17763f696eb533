"""A full disk or a kill leaves each earlier output whole. tests/codegen does this for bundles."""

import os
import resource
import signal
import subprocess

import numpy as np
import pytest

from harness import ROOT
from onnx_graphs import write_model

DIGITS = ROOT / "tools/demo/digits.onnx"
CALIBRATE = ("calibrate", DIGITS, "--calib", "random", "--max-samples", 2)
FLOAT = (DIGITS, "--precision", "f32")
# Preloaded, it kills the process at the rename that STEP counts to.
KILLER = """
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
int rename(const char *old, const char *new) {
    static int steps;
    if (++steps == atoi(getenv("STEP")))
        raise(SIGKILL);
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}
"""


def readable(folder):
    files = (path for path in folder.rglob("*") if ".qcc-staging" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files if path.is_file()}


def with_room(qcc, room, *words, fatal=False, cwd=None):
    """Past `room` bytes of a file, a write fails, or with `fatal` it kills the process."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)

    command = [qcc.path, *map(str, words)]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == (-signal.SIGXFSZ if fatal else 1), done.stderr
    assert fatal or "cannot write" in done.stderr


@pytest.mark.parametrize("fatal", [False, True])
@pytest.mark.parametrize(
    "name, words",
    [
        ("a.stats", [*CALIBRATE, "-o"]),
        ("a.onnx", ["export", *FLOAT, "-o"]),
        ("a.html", ["compile", *FLOAT, "-o", "bundle", "--report"]),
        ("a.qir", ["opt", DIGITS, "-o"]),
        ("a.dot", ["opt", DIGITS, "-o"]),
    ],
)
def test_a_file_stays_whole(qcc, tmp_path, name, words, fatal):
    (tmp_path / name).write_text("earlier")
    with_room(qcc, 1000, *words, name, fatal=fatal, cwd=tmp_path)
    left = readable(tmp_path)
    assert left.pop(name) == b"earlier"
    assert fatal or not left


def test_a_graph_keeps_its_side_file_if_only_the_new_one_fits(qcc, tmp_path):
    chain = " ".join(f"v{i + 1} = Relu(v{i})" for i in range(40))
    head = "(float[99] x) => (v40) <float[99] k = {" + ",".join(map(str, range(99))) + "}>"
    model = write_model(tmp_path, f"{head} {{ v0 = Add(x, k) {chain} }}")
    (tmp_path / "a.qir").write_text("earlier")
    (tmp_path / "a.qir.data").write_text("its arrays")
    before = readable(tmp_path)
    with_room(qcc, 500, "opt", model, "-o", tmp_path / "a.qir")
    assert readable(tmp_path) == before
    qcc("opt", model, "-o", tmp_path / "a.qir")
    assert 396 < (tmp_path / "a.qir.data").stat().st_size < 500


def test_a_link_is_written_through(qcc, tmp_path):
    (tmp_path / "real").write_text("earlier")
    (tmp_path / "link").symlink_to("real")
    qcc(*CALIBRATE, "-o", tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes().startswith(b"QCCSTATS")


def test_a_dump_folder_keeps_earlier_stages_and_says_so(qcc, tmp_path):
    dump = ("opt", DIGITS, "--dump-dir", tmp_path, "--passes")
    assert "warning" not in qcc(*dump, "prune,layout").stderr
    assert "not from this run: 02-layout.qir\n" in qcc(*dump, "prune,simplify").stderr
    assert (tmp_path / "02-layout.qir").exists()


@pytest.fixture
def run(qcc, tmp_path):
    """The words of a run on rows of these widths. Unequal ones give y in pieces."""
    text = "(float[N,W] x) => (y, z) { y = Relu(x) z = ReduceMax<axes=[1]>(x) }"
    bundle = qcc.compile(write_model(tmp_path, text, opset=17), tmp_path / "bundle")
    (tmp_path / "out/y").mkdir(parents=True)
    (tmp_path / "out/y/notes").write_text("mine")

    def words(*widths):
        data = tmp_path / "-".join(map(str, widths))
        data.mkdir(exist_ok=True)
        for width in widths:
            np.save(data / f"{width}.npy", np.full((1, width), width, np.float32))
        return ("run", bundle, "--input", data, "-o", tmp_path / "out")

    return words


def test_results_outlast_a_full_disk(qcc, run, tmp_path):
    qcc(*run(2))
    before = readable(tmp_path / "out")
    # The last one fails only as its header is added.
    for width, fatal in ((200_000, False), (200_000, True), (100_000, False)):
        with_room(qcc, 400_000, *run(width), fatal=fatal)
        assert readable(tmp_path / "out") == before
        assert sorted(os.listdir(tmp_path / "out")) == ["index.json", "y", "y.npy", "z.npy"]


@pytest.mark.parametrize("first, second", [((2,), (3, 4)), ((3, 4), (2,))])
def test_results_are_of_one_run_wherever_a_kill_strikes(qcc, run, tmp_path, first, second):
    killer, out = tmp_path / "killer.so", tmp_path / "out"
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", killer]
    subprocess.run(build, input=KILLER, text=True, check=True)
    env = {"LD_PRELOAD": str(killer), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    qcc(*run(*second))
    new, outcomes = readable(out), []
    for step in range(1, 100):
        qcc(*run(*first))
        assert not any(path.is_symlink() for path in out.rglob("*"))
        old = readable(out)
        if not qcc(*run(*second), status=None, env=env | {"STEP": str(step)}).returncode:
            break
        outcomes.append([old, new].index(readable(out)))
    assert set(outcomes) == {0, 1} and new["y/notes"] == b"mine"


def test_a_foreign_index_is_not_replaced(qcc, run, tmp_path):
    (tmp_path / "out/index.json").write_text('{"format_version": 1, "pages": []}')
    before = readable(tmp_path / "out")
    assert "did not write it" in qcc(*run(2), status=1).stderr
    assert readable(tmp_path / "out") == before
