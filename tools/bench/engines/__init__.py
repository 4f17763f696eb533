"""What the benchmark needs from an engine.

NAME_build.py makes an engine's files in the benchmark's own process. NAME_run.py loads them in a
worker and imports no more than running takes, since start-up is measured too.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


class Unavailable(Exception):
    """The engine cannot take part in this row, for the reason given."""


@dataclass(frozen=True)
class Variant:
    """One way to run one network."""

    runner: str  # NAME of NAME_run.py
    label: str
    path: str
    options: dict[str, str] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    isa: str | None = None
    exact: bool = False
    qcc_flags: tuple[str, ...] = ()
    keep_bundles: bool = False


@dataclass(frozen=True)
class Session:
    """A loaded model with its inputs and outputs bound, so that `run` does nothing else."""

    run: Callable[[], object]
    first_output: Callable[[], NDArray[Any]]
    detail: str = ""
