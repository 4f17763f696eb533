"""Scores each engine's outputs against those of the float model."""

import contextlib
import io
import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bench.accuracy import with_nncf, with_onnxruntime, with_qcc
from bench.accuracy.scores import Outputs, output_sqnrs, paired_interval
from bench.accuracy.tasks import Task
from bench.accuracy.trial import Trial
from bench.engines import Unavailable, openvino_build

PEERS = {"onnxruntime": with_onnxruntime, "openvino": with_nncf}
DEFAULT = "default"
REMEDY = "qcc with a flag"


@dataclass(frozen=True)
class Result:
    engine: str
    settings: str
    sqnr_db: float  # the mean over the outputs
    worst_sqnr_db: float
    change: float  # of the task metric, in points
    interval: tuple[float, float]
    slowdown: float | None  # what qcc estimates that its float layers add to the time


@dataclass
class Row:
    network: str
    metric: str
    calibration_samples: int
    evaluation_samples: int
    float_score: float
    results: list[Result] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # an engine, and why

    def best(self, *engines: str) -> Result | None:
        found = (result for result in self.results if result.engine in engines)
        return max(found, key=lambda result: result.sqnr_db, default=None)

    def lead_db(self) -> float | None:
        ours, peer = self.best("qcc"), self.best(*(peer.TITLE for peer in PEERS.values()))
        return ours.sqnr_db - peer.sqnr_db if ours and peer else None


def float_outputs(trial: Trial) -> Outputs:
    label = f"float, OpenVINO {openvino_build.version()}"
    return trial.outputs(label, partial(with_nncf.in_float, trial))


def measure(task: Task, peers: Sequence[str], qcc_flags: Mapping[str, Sequence[str]]) -> Row:
    """`qcc_flags` has a label and the flags for each compile by qcc."""
    trial = Trial(task)
    data, reference = trial.data, float_outputs(trial)
    baseline, once = task.metric.score(reference, reference, data), np.ones(len(reference))
    row = Row(task.title, task.metric.title, len(data.calibration), len(once), baseline(once))

    def add(engine: str, settings: str, outputs: Outputs, slowdown: float | None = None) -> None:
        sqnrs, score = output_sqnrs(reference, outputs), task.metric.score(outputs, reference, data)
        change, interval = (
            score(once) - row.float_score,
            paired_interval(baseline, score, len(once)),
        )
        mean = statistics.fmean(sqnrs)
        row.results.append(Result(engine, settings, mean, min(sqnrs), change, interval, slowdown))
        print(f"{task.title}, {engine}, {settings}: {mean:.1f} dB, {change:+.2f}", file=sys.stderr)

    def fail(engine: str, reason: str) -> None:
        if (engine, reason) not in row.failures:
            row.failures.append((engine, reason))
            print(f"{task.title}, {engine}: {reason}", file=sys.stderr)

    for label, flags in qcc_flags.items():
        outputs, report = with_qcc.evaluate(trial, flags)
        add("qcc", label, outputs, report["estimated_slowdown"])
    for remedy in task.remedies if list(qcc_flags) == [DEFAULT] else ():
        outputs, report = with_qcc.evaluate(trial, remedy.split())
        add(REMEDY, remedy, outputs, report["estimated_slowdown"])
    for peer in (PEERS[name] for name in peers):
        for label, compute in peer.settings(trial).items():
            try:
                with contextlib.redirect_stdout(io.StringIO()):  # their progress
                    outputs = trial.outputs(f"{peer.TITLE} {peer.version()} {label}", compute)
            except Unavailable as reason:
                fail(peer.TITLE, str(reason))
            except Exception as error:  # The peers raise errors of every kind.
                fail(peer.TITLE, f"{label}: {' '.join(repr(error).split())[:300]}")
            else:
                add(peer.TITLE, label, outputs)
    return row
