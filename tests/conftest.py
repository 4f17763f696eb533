"""Fixtures for every Python test. Plain helpers are in support/harness.py."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest

from bench import models
from harness import BUILD, ROOT, Qcc


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.getoption("--long") or "long" in config.getoption("markexpr"):
        return
    config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
    items[:] = [i for i in items if not i.get_closest_marker("long")]


@pytest.fixture(scope="session")
def qcc() -> Qcc:
    path = BUILD / "bin" / "qcc"
    if not path.exists():
        pytest.fail(f"{path} is missing: run tools/test.sh, or set QCC_BUILD to a build folder")
    return Qcc(path)


@pytest.fixture(scope="session")
def shared() -> Path:
    """The third-party models and data, which may not ship in the repository."""
    path = Path(os.environ.get("QCC_SHARED", ROOT.parent / "shared"))
    if not path.is_dir():
        reason = f"the test corpus is not at {path}: set QCC_SHARED"
        if os.environ.get("CI") == "true":
            pytest.fail(reason)
        pytest.skip(reason)
    return path


@pytest.fixture(scope="session")
def exported() -> Callable[[str], Path]:
    """exported("resnet50") is that model's ONNX file, made on first use and then cached.

    All but resnet18 and minilm need PyTorch, so tests of them are marked long.
    """
    return models.model_path
