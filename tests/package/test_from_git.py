"""Projects that get qcc from its repository. Each builds qcc or its runtime anew."""

import shutil

import pytest

from harness import BUILD, ROOT
from projects import assert_reads_digits, build_project, call, call_far, make_project

pytestmark = pytest.mark.long

MODEL = "qcc_add_model(digits MODEL digits.onnx CALIB samples EMBED_WEIGHTS)"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Of a repository that holds the working tree, committed or not."""
    folder = tmp_path_factory.mktemp("qcc.git")
    git = ("git", f"--git-dir={folder}", f"--work-tree={ROOT}")
    call("git", "init", "--bare", "--initial-branch=main", folder)
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "qcc")
    return f"file://{folder}"


def test_a_clone_builds_and_installs(url, tmp_path):
    clone, prefix = tmp_path / "qcc", tmp_path / "prefix"
    call_far("git", "clone", url, clone)
    # ccache, where it is in use, then has these objects from the checkout's build.
    env = {"CCACHE_BASEDIR": str(clone)}
    call_far("cmake", "-B", "build", "-G", "Ninja", "-DQCC_WERROR=ON", cwd=clone, env=env)
    call_far("cmake", "--build", "build", cwd=clone, env=env)
    call_far("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)
    project = make_project(tmp_path / "app", f"find_package(qcc REQUIRED)\n{MODEL}")
    assert_reads_digits(build_project(project, f"-DCMAKE_PREFIX_PATH={prefix}") / "app")


def test_fetch_content(url, qcc, tmp_path):
    fetch = (
        f"include(FetchContent)\nFetchContent_Declare(qcc GIT_REPOSITORY {url} GIT_TAG main)\n"
        "FetchContent_MakeAvailable(qcc)\n"
    )
    project = make_project(tmp_path, fetch + MODEL)
    build = build_project(project, "-DCMAKE_C_FLAGS=-ffast-math")
    assert_reads_digits(build / "app")
    assert "no work to do" in call_far("ninja", "-C", build)
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    bundle = build / "qcc-models" / "digits"
    call_far(build / "_deps/qcc-build/bin/qcc", "bench", bundle, "--runs", 1)
    own = qcc.compile(project / "digits.onnx", tmp_path / "own", calib=project / "samples")
    assert (bundle / "digits.weights").read_bytes() == (own / "digits.weights").read_bytes()


@pytest.mark.parametrize("way", ["add_subdirectory", "find_package"])
def test_cross_compiling_with_a_host_qcc(url, tmp_path, way):
    if not shutil.which("aarch64-linux-gnu-gcc") or not shutil.which("qemu-aarch64"):
        pytest.skip("needs gcc-aarch64-linux-gnu and qemu-user")
    host = tmp_path / "host"
    call("cmake", "--install", BUILD, "--prefix", host)
    if way == "find_package":
        line, option = "find_package(qcc REQUIRED)", f"-DCMAKE_PREFIX_PATH={host}"
    else:
        call_far("git", "clone", url, tmp_path / "app" / "qcc")
        line, option = "add_subdirectory(qcc)", f"-DQCC_EXECUTABLE={host}/bin/qcc"
    project = make_project(tmp_path / "app", f"{line}\n{MODEL}")
    toolchain = f"-DCMAKE_TOOLCHAIN_FILE={host}/share/qcc/runtime/aarch64.cmake"
    app = build_project(project, option, toolchain) / "app"
    assert_reads_digits("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", app)
