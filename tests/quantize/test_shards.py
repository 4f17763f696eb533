"""`qcc calibrate`, `qcc merge` and `--stats`."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from nets import Net, read_report, small_cnn
from PIL import Image

from harness import contents, save_inputs

IMAGE_OPTIONS = ("--mean", "0.485,0.456,0.406", "--std", "1/3", "--bgr")


class Job:
    """A model, more samples than a file keeps, and their statistics, whole and in shards."""

    def __init__(self, qcc, folder):
        self.qcc, self.folder = qcc, folder
        self.model, net = small_cnn(folder)
        self.samples = net.normal(170, 3, 12, 12)
        self.calib = save_inputs(folder / "calib", {"x": self.samples})
        self.whole = self.calibrate(folder / "whole.stats")
        self.shards = [self.calibrate(folder / f"{i}.stats", "--shard", f"{i}/3") for i in range(3)]

    def calibrate(self, path, *options, model=None, calib=None, env=None):
        data = ("--calib", calib or self.calib)
        self.qcc("calibrate", model or self.model, *data, "-o", path, *options, env=env)
        return path

    def bundle(self, path, *options):
        self.qcc("compile", self.model, "-o", path, *options)
        return contents(path)

    def refusal(self, *words):
        out = self.folder / "refused"
        message = self.qcc(*words, "-o", out, status=1).stderr
        assert not list(self.folder.glob("refused*"))
        return message


@pytest.fixture(scope="module")
def job(qcc, tmp_path_factory):
    return Job(qcc, tmp_path_factory.mktemp("shards"))


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for i, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (14, 9, 9, 3), np.uint8)):
        Image.fromarray(pixels).save(tmp_path / "photos" / f"{i}.png")
    return tmp_path / "photos"


def test_four_shards_under_mpirun_give_the_bytes_of_one_process(qcc, job, tmp_path):
    if not shutil.which("mpirun"):
        assert os.environ.get("CI") != "true", "mpirun is missing: run tools/setup.sh test"
        pytest.skip("Open MPI's mpirun is not installed")
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-H", "localhost", "-n", "4"]
    command = [qcc.path, "calibrate", job.model, "--calib", job.calib, "-o", tmp_path / "part"]
    # All ranks are local, but Open MPI looks for ssh all the same.
    env = {**os.environ, "OMPI_MCA_plm": "isolated"}
    subprocess.run([*launcher, *command], check=True, stdin=subprocess.DEVNULL, env=env)
    parts = sorted(tmp_path.iterdir())
    assert [part.name for part in parts] == [f"part.{i}-of-4" for i in range(4)]
    qcc("merge", *parts, "-o", tmp_path / "merged")
    assert (tmp_path / "merged").read_bytes() == job.whole.read_bytes()
    direct = job.bundle(tmp_path / "direct", "--calib", job.calib)
    assert job.bundle(tmp_path / "b", "--stats", tmp_path / "merged") == direct


@pytest.mark.parametrize("order", [(2, 0, 1), (1, 2, 0)])
def test_shards_merge_in_any_order(qcc, job, tmp_path, order):
    qcc("merge", *(job.shards[i] for i in order), "-o", tmp_path / "merged")
    assert (tmp_path / "merged").read_bytes() == job.whole.read_bytes()


def test_same_bytes_from_any_folder_thread_count_and_instruction_set(job, tmp_path):
    calib = shutil.copytree(job.calib, tmp_path / "else where")
    again = job.calibrate(tmp_path / "s", "--threads", 3, calib=calib, env={"QCC_ISA": "portable"})
    assert again.read_bytes() == job.whole.read_bytes()


@pytest.mark.parametrize("options", [["-O0"], ["--ranges", "kl"], ["--ranges", "avg"]])
def test_one_file_serves_every_method(job, tmp_path, options):
    direct = job.bundle(tmp_path / "direct", "--calib", job.calib, *options)
    assert job.bundle(tmp_path / "b", "--stats", job.whole, *options) == direct


def test_masks_integers_and_shards_without_samples(qcc, tmp_path):
    net = Net()
    ids = net.input("ids", "batch", "length", elem=7)
    keep = net.input("keep", "batch", "length")
    mask = net.op("Mul", net.op("Sub", 1.0, net.op("Unsqueeze", keep, net.ints(1, 2))), -1e9)
    model = net.save(
        tmp_path, net.attention(net.op("Gather", net.normal(50, 16), ids), 16, 2, mask)
    )
    kept = np.arange(8) < net.rng.integers(2, 9, (16, 1))
    samples = {"ids": net.rng.integers(0, 50, (16, 8)), "keep": kept.astype("f4")}
    data = ("--calib", save_inputs(tmp_path / "calib", samples), "--batch", 4)
    for i in range(5):
        qcc("calibrate", model, *data, "--shard", f"{i}/5", "-o", tmp_path / f"{i}.stats")
    qcc("merge", *tmp_path.glob("*.stats"), "-o", tmp_path / "all")
    qcc("compile", model, "--stats", tmp_path / "all", "-o", tmp_path / "b")
    qcc("compile", model, *data, "-o", tmp_path / "direct")
    assert contents(tmp_path / "b") == contents(tmp_path / "direct")


SLURM_SCRIPT = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "3"}
SLURM_STEP = {**SLURM_SCRIPT, "SLURM_STEP_ID": "0", "SLURM_PROCID": "1"}


@pytest.mark.parametrize(
    "env, options, name, shard",
    [
        (SLURM_STEP, [], "s.1-of-3", 1),
        ({**SLURM_STEP, "SLURM_NTASKS": "9", "SLURM_STEP_NUM_TASKS": "3"}, [], "s.1-of-3", 1),
        (
            {**SLURM_STEP, "OMPI_COMM_WORLD_RANK": "2", "OMPI_COMM_WORLD_SIZE": "3"},
            [],
            "s.2-of-3",
            2,
        ),
        ({"PMI_RANK": "2", "PMI_SIZE": "3"}, [], "s.2-of-3", 2),
        (SLURM_STEP, ["--shard", "0/3"], "s", 0),
        (SLURM_SCRIPT, [], "s", None),
    ],
)
def test_rank_variables(job, tmp_path, env, options, name, shard):
    job.calibrate(tmp_path / "s", *options, env=env)
    expected = job.whole if shard is None else job.shards[shard]
    assert contents(tmp_path) == {name: expected.read_bytes()}


def test_merge_finds_the_files_of_ranks_by_the_name_that_they_were_given(qcc, job, tmp_path):
    for i, shard in enumerate(job.shards):
        shutil.copy(shard, tmp_path / f"s.{i}-of-3")
    (tmp_path / "s.1-of-3.99.tmp").write_text("left by a killed process")
    (tmp_path / "s").write_text("from an earlier merge")
    qcc("merge", "s", "-o", "s", cwd=tmp_path)
    assert (tmp_path / "s").read_bytes() == job.whole.read_bytes()


@pytest.mark.parametrize("shard", ["4/4", "-1/4", "1", "0/0", "a/b", "1/2/3"])
def test_shard_that_is_none(qcc, shard):
    assert (
        "I/N" in qcc("calibrate", "m", "--calib", "d", "-o", "s", "--shard", shard, status=2).stderr
    )


def test_missing_repeated_and_foreign_shards(job, tmp_path):
    a, b, c = job.shards
    assert "shard 1/3 is missing" in job.refusal("merge", a, c)
    assert "shards 0/3, 2/3 are missing" in job.refusal("merge", b)
    copy = shutil.copy(b, tmp_path / "copy")
    assert f"{copy}: repeats shard 1/3, which {b} holds" in job.refusal("merge", a, b, c, copy)
    half = job.calibrate(tmp_path / "half", "--shard", "1/2")
    assert f"{half}: is shard 1/2" in job.refusal("merge", a, half, c)
    assert f"{b}: is only shard 1/3" in job.refusal("compile", job.model, "--stats", b)


def test_statistics_of_another_model(job, tmp_path):
    """It differs in one bit of one weight."""
    _, net = small_cnn(tmp_path)
    weights = net.constants[2].raw_data
    net.constants[2].raw_data = bytes([weights[0] ^ 1]) + weights[1:]
    other = net.save(tmp_path, "y").rename(tmp_path / "other.onnx")
    message = job.refusal("compile", other, "--stats", job.whole)
    assert f"{job.whole}: is of another model ('net.onnx')" in message
    shard = job.calibrate(tmp_path / "1", "--shard", "1/3", model=other)
    message = job.refusal("merge", job.shards[0], shard, job.shards[2])
    assert f"{shard}: is of another model ('other.onnx')" in message
    net = Net()
    other = net.save(tmp_path, net.dense(net.input("x", "batch", 4), 4, 4))
    assert "is of another model" in job.refusal("compile", other, "--stats", job.whole)


def test_options_that_change_what_the_model_computes(job, tmp_path):
    (tmp_path / "r").write_text("rules 1\nrule linear: (relu x) => x\n")
    for options in (["--use-global-stats"], ["--rules", tmp_path / "r"]):
        assert "another model" in job.refusal("compile", job.model, "--stats", job.whole, *options)
    cut = job.calibrate(tmp_path / "cut", "--shard", "1/3", "--outputs", "stem")
    assert f"{cut}: holds other values" in job.refusal("merge", job.shards[0], cut, job.shards[2])


@pytest.mark.parametrize("without", ["layout", "fuse"])
def test_statistics_serve_a_graph_from_other_passes(qcc, job, tmp_path, without):
    """Leaving a pass out stands for a later qcc. What the file lacks comes from fewer runs."""
    passes = [name for name in ("fold-constants", "layout", "simplify", "fuse") if name != without]

    def ranges(*data):
        words = ("opt", job.model, "-O0", "--passes", ",".join([*passes, "calibrate"]), *data)
        warnings = qcc(*words, "-o", tmp_path / "g.qir").stderr
        found = re.findall(r"range (\S+) to (\S+)", (tmp_path / "g.qir").read_text())
        return np.array([[float(x.strip("[]")) for x in pair] for pair in found]), warnings

    direct, _ = ranges("--calib", job.calib)
    stored, warnings = ranges("--stats", job.whole)
    lacking = int(re.search(r"lacks (\d+) of", warnings)[1])
    same = np.isclose(stored, direct, rtol=1e-5).all(1)
    assert len(direct) - lacking >= 5 and (~same).sum() <= lacking
    assert (abs(stored) <= abs(direct) * 1.00001).all() and (abs(stored) >= abs(direct) * 0.7).all()


def test_statistics_of_other_data(job, tmp_path):
    a, _, c = job.shards
    fewer = job.calibrate(tmp_path / "fewer", "--shard", "1/3", "--max-samples", 99)
    assert f"{fewer}: is of other data: 99 samples" in job.refusal("merge", a, fewer, c)
    calib = save_inputs(tmp_path / "calib", {"x": job.samples * 2})
    scaled = job.calibrate(tmp_path / "scaled", "--shard", "1/3", calib=calib)
    assert f"{scaled}: is of other data" in job.refusal("merge", a, scaled, c)
    compile_it = ("compile", job.model, "--stats", job.whole)
    assert "is of other data" in job.refusal(*compile_it, "--calib", calib)
    assert "--max-samples 50" in job.refusal(*compile_it, "--max-samples", 50)
    job.qcc(*compile_it, "--calib", job.calib, "-o", tmp_path / "b")


def test_preprocessing_is_remembered_and_any_other_refused(job, photos, tmp_path):
    stats = job.calibrate(tmp_path / "s", *IMAGE_OPTIONS, calib=photos)
    direct = job.bundle(tmp_path / "direct", "--calib", photos, *IMAGE_OPTIONS)
    assert read_report(tmp_path / "direct")["preprocess"]["color"] == "bgr"
    assert job.bundle(tmp_path / "b", "--stats", stats) == direct
    assert job.bundle(tmp_path / "b", "--stats", stats, *IMAGE_OPTIONS) == direct
    message = job.refusal("compile", job.model, "--stats", stats, *IMAGE_OPTIONS[:-1])
    assert f"{stats}: was gathered with other preprocessing: color bgr, where" in message
    a = job.calibrate(tmp_path / "a", "--shard", "0/2", "--mean", "0.485", calib=photos)
    b = job.calibrate(tmp_path / "b.stats", "--shard", "1/2", "--mean", "0.5", calib=photos)
    assert f"mean 0.5, where {a} has mean 0.485" in job.refusal("merge", a, b)


@pytest.mark.parametrize("options", [[], ["--input-type", "u8"]])
def test_bundle_still_knows_that_it_takes_photos(job, photos, tmp_path, options):
    stats = job.calibrate(tmp_path / "s", *options, calib=photos)
    direct = job.bundle(tmp_path / "direct", "--calib", photos, *options)
    assert job.bundle(tmp_path / "b", "--stats", stats) == direct


def test_damaged_files(job, tmp_path):
    good, bad = job.whole.read_bytes(), tmp_path / "bad"
    for data, words in [
        (b"", "is not a file of statistics"),
        (job.model.read_bytes(), "is not a file of statistics"),
        (good[:8] + b"\x02" + good[9:], "format version 2"),
        (good[:-1], "cut short"),
        (good + b"\n", "more follows"),
        (good[:-9] + bytes([good[-9] ^ 4]) + good[-8:], "checksum"),
    ]:
        bad.write_bytes(data)
        for command in (("merge", bad), ("compile", job.model, "--stats", bad)):
            message = job.refusal(*command)
            assert f"{bad}: " in message and words in message
    assert "cannot open" in job.refusal("merge", tmp_path / "absent")
    assert "nor a file at all" in job.refusal("merge", tmp_path)


def test_failure_leaves_the_earlier_file(qcc, job, tmp_path):
    samples = job.samples.copy()
    samples[101, 0, 0, 0] = np.nan
    calib, out = save_inputs(tmp_path / "calib", {"x": samples}), tmp_path / "out"
    out.mkdir()
    (out / "s").write_text("earlier")
    done = qcc("calibrate", job.model, "--calib", calib, "-o", out / "s", status=1)
    assert "sample 101 " in done.stderr
    assert contents(out) == {"s": b"earlier"}
