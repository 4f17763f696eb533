"""qcc as its packages deliver it, with the source and build folders out of reach."""

import json
import os
import re
import shlex
import shutil

import numpy as np
import pytest

from cuda_bundles import LOADER, assert_finds_no_gpu, need_cuda_runtime
from harness import BUILD, Qcc
from projects import (
    APP,
    DEMO,
    DIGITS,
    FROM_A_PATH,
    assert_reads_digits,
    build_project,
    call,
    call_far,
    make_project,
    save_samples,
    touch,
)

FIND = "find_package(qcc 0.1 REQUIRED)\n"


@pytest.fixture(scope="module")
def debs(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("making a .deb needs dpkg-dev")
    folder = tmp_path_factory.mktemp("debs")
    call("cpack", "-G", "DEB", "-B", folder, cwd=BUILD)
    return {path.name.split("_")[0]: path for path in folder.glob("*.deb")}


@pytest.fixture(scope="module")
def prefix(debs, tmp_path_factory):
    root = tmp_path_factory.mktemp("root") / "any where"
    for deb in debs.values():
        call("dpkg-deb", "--extract", deb, root)
    return root / "usr"


def test_the_deb_depends_on_what_it_loads(debs, prefix):
    depends = call("dpkg-deb", "--field", debs["qcc"], "Depends")
    packages = {item.split()[0] for item in depends.split(",")}
    dynamic = call("readelf", "--dynamic", *(prefix / "bin").iterdir())
    libraries = set(re.findall(r"NEEDED.*\[(.*)\]", dynamic))
    assert any("gvc" in name for name in libraries)
    owned = call("dpkg-query", "--listfiles", *packages).splitlines()
    assert libraries <= {os.path.basename(path) for path in owned}
    assert "gcc" in packages and not re.search("cuda|cublas", depends)


def test_the_programs_work(prefix, tmp_path):
    for name in ("digits.onnx", "eval.npz", "labels.npy"):
        shutil.copy(DEMO / name, tmp_path)

    def tool(name, words):
        return call_far(prefix / "bin" / name, *words.split(), cwd=tmp_path)

    tool("qcc", "compile digits.onnx --calib eval.npz --max-samples 8 -O0 --shared -o b")
    tool("qcc", "run b --input eval.npz --max-samples 3 -o out")
    assert np.load(tmp_path / "out" / "logits.npy").shape == (3, 10)
    scores = json.loads(tool("qcc", "eval b --input eval.npz --labels labels.npy --json"))
    assert scores["top1"] > 0.9
    assert json.loads(tool("qcc", "bench b --runs 2 --json"))["runs"] == 2
    tool("graph_to_dot", "--graph digits.onnx --dot_output digits.svg")
    assert "<svg" in (tmp_path / "digits.svg").read_text()
    assert "--output_node_names" in tool("quantize_graph", "--help")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_project_rebuilds_when_it_must_and_only_then(prefix, tmp_path, generator):
    lines = "qcc_add_model(digits MODEL digits.onnx CALIB samples EMBED_WEIGHTS OPTIONS -O0)"
    project = make_project(tmp_path / "my app é", FIND + lines)
    save_samples(project / "samples", ["it's #1; (a=$b).npy"])
    build = build_project(project, f"-DCMAKE_PREFIX_PATH={prefix}", generator=generator)
    assert_reads_digits(build / "app")

    def rebuilds():
        text = call_far("cmake", "--build", build)
        again = call_far("cmake", "--build", build)
        assert not re.search("Compiling|Building|Linking", again), again
        assert generator != "Ninja" or "no work to do" in again
        return "Compiling the model digits" in text

    assert not rebuilds()
    touch(project / "main.c")
    assert not rebuilds()
    touch(project / "samples" / "it's #1; (a=$b).npy")
    assert rebuilds()
    before = (build / "app").read_bytes()
    for name in ("3.npy", "it's #1; (a=$b).npy"):
        (project / "samples" / name).unlink()
    assert rebuilds()
    assert (build / "app").read_bytes() != before
    assert_reads_digits(build / "app")


def test_a_cpp_project_with_a_list_of_samples_and_an_options_file(prefix, tmp_path):
    lines = (
        "file(GLOB samples samples/*.npy)\n"
        "qcc_add_model(NAME digits MODEL digits.onnx CALIB ${samples} OPTIONS_FILE qcc.json)\n"
        "qcc_add_model(in-float MODEL digits.onnx PRECISION f32)\nconfigure_file(where.in where)"
    )
    project = make_project(tmp_path, FIND + lines, FROM_A_PATH, "main.cpp", "CXX")
    (project / "where.in").write_text("${digits_WEIGHTS}\n${digits_BUNDLE}\n${in-float_WEIGHTS}")
    (project / "qcc.json").write_text('{"format_version": 1, "O0": true}')
    build = build_project(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    weights, bundle, float_weights = (build / "where").read_text().splitlines()
    assert_reads_digits(build / "app", weights)
    assert os.path.getsize(float_weights) > 2 * os.path.getsize(weights)
    with open(f"{bundle}/report.json") as report:
        assert json.load(report)["optimization"] == 0
    assert "no work to do" in call_far("ninja", "-C", build)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("CALIB samples", "needs MODEL"),
        ("MODEL digits.onnx --resize 8", "does not take '--resize;8'"),
        ("MODEL digits.onnx CALIB ${none}", "no value after CALIB"),
    ],
)
def test_a_wrong_call_is_explained(prefix, tmp_path, arguments, message):
    script = tmp_path / "call.cmake"
    script.write_text(
        f'include("{prefix}/lib/cmake/qcc/qcc_add_model.cmake")\nqcc_add_model(a {arguments})'
    )
    assert message in " ".join(call("cmake", "-P", script, status=1).split())


def test_the_tarball_serves_pkg_config(tmp_path):
    call("cpack", "-G", "TGZ", "-B", tmp_path, cwd=BUILD)
    (tarball,) = tmp_path.glob("qcc-*.tar.gz")
    call("tar", "-xf", tarball, cwd=tmp_path)
    env = {"PKG_CONFIG_PATH": f"{str(tarball).removesuffix('.tar.gz')}/lib/pkgconfig"}
    qcc = Qcc(call("pkg-config", "--variable=qcc", "qcc", env=env).strip())
    assert qcc("--version").stdout == "qcc " + call("pkg-config", "--modversion", "qcc", env=env)
    qcc.compile(DIGITS, tmp_path / "b")
    load = "digits_load_memory(bytes, fread(bytes, 1, sizeof bytes, file), &model, &error)"
    opening = 'static char bytes[1 << 20];\nFILE *file = fopen(argv[1], "rb");\nQccError error;'
    (tmp_path / "main.c").write_text(APP.replace("LOAD", load).replace("QccError error;", opening))
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "qcc", env=env))
    call_far("cc", "main.c", "b/digits.c", "-Ib", *flags, "-o", "app", cwd=tmp_path)
    assert_reads_digits(tmp_path / "app", tmp_path / "b" / "digits.weights")


def test_a_cuda_model_links(prefix, debs, tmp_path):
    need_cuda_runtime()
    assert "qcc (= " in call("dpkg-deb", "--field", debs["qcc-cuda"], "Depends")
    lines = "qcc_add_model(digits MODEL digits.onnx PRECISION f32 TARGET cuda)"
    project = make_project(tmp_path, FIND + lines, LOADER.replace("model.h", "digits.h"))
    main = project / "main.c"
    main.write_text(main.read_text().replace("model_load", "digits_load"))
    build = build_project(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    bundle = build / "qcc-models" / "digits"
    shutil.copy(bundle / "digits.weights", tmp_path / "model.weights")
    assert_finds_no_gpu(build / "app", tmp_path)

    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "CUDA_VISIBLE_DEVICES": ""}
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "qcc-cuda", env=env))
    call_far("cc", main, bundle / "digits.c", f"-I{bundle}", *flags, "-o", tmp_path / "app")
    assert_finds_no_gpu(tmp_path / "app", tmp_path)
    assert "--target cpu" in call_far(prefix / "bin" / "qcc", "bench", bundle, status=1, env=env)


def options_in_help(qcc):
    commands = re.findall(r"^  ([a-z]+) +\w", qcc("--help").stdout.split("Examples")[0], re.M)
    assert "compile" in commands and "calibrate" in commands
    return {c: re.findall(r"^  (-\S+)", qcc(c, "--help").stdout, re.M) for c in commands}


def test_the_man_page_has_every_option(qcc, prefix):
    if not shutil.which("groff"):
        pytest.skip("needs groff")
    page = prefix / "share/man/man1/qcc.1"
    assert call("groff", "-man", "-ww", "-z", page) == ""
    text = call("groff", "-man", "-Tascii", "-P-cbou", page)
    for command, options in options_in_help(qcc).items():
        section = re.search(rf"^QCC {command.upper()}\n(.*?)^\S", text, re.M | re.S)[1]
        assert set(options) <= set(re.findall(r"^ +(-\S+)", section, re.M))
        assert f"qcc {command} " in section.split("Examples")[1]


@pytest.mark.parametrize("tool", ["quantize_graph", "graph_to_dot"])
def test_a_graph_tool_has_a_man_page(prefix, tool):
    if not shutil.which("groff"):
        pytest.skip("needs groff")
    page = prefix / f"share/man/man1/{tool}.1"
    assert call("groff", "-man", "-ww", "-z", page) == ""
    text = " ".join(call("groff", "-man", "-Tascii", "-P-cbou", page).split())
    flags = call(prefix / "bin" / tool, "--help").split("\n\n")[2]
    assert f"NAME {tool} - " in text and f"OPTIONS {' '.join(flags.split())} SEE ALSO" in text


def test_bash_completes(qcc, prefix, tmp_path):
    def offers(*words):
        script = (
            'source "$0"; COMP_WORDS=(qcc "$@"); COMP_CWORD=$#; _qcc; '
            'for word in "${COMPREPLY[@]}"; do echo "$word"; done'
        )
        file = prefix / "share/bash-completion/completions/qcc"
        return call("bash", "-c", script, file, *words, cwd=tmp_path).splitlines()

    (tmp_path / "raw photos").mkdir()
    for command, options in options_in_help(qcc).items():
        assert command in offers(command[:4])
        assert offers(command, "-") == options
    assert offers("compile", "--precision", "") == ["int8", "f32"]
    assert offers("compile", "--ranges", "=", "k") == ["kl"]
    assert offers("compile", "--calib", "ra") == ["random", "raw photos"]
    assert offers("compile", "--shared", "r") == ["raw photos"]
    assert offers("compile", "--threads", "") == []
    assert "fold-batch-norm" in offers("opt", "--passes", "fold")


ZSH_SESSION = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'qcc() { print -r -- GOT:$((1 + 1)) "$@" END }'
zpty -w shell $'qcc comp\tdig\t--prec\tf\t--embed\t'
zpty -r shell text '*GOT:2*END*'
print -r -- $text
"""


def test_zsh_completes(prefix, tmp_path):
    if not shutil.which("zsh"):
        pytest.skip("needs zsh")
    (tmp_path / "digits.onnx").touch()
    text = call("zsh", "-fc", ZSH_SESSION, "-", prefix / "share/zsh/site-functions", cwd=tmp_path)
    assert "GOT:2 compile digits.onnx --precision=f32 --embed-weights END" in text
