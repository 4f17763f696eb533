"""Task metrics in points from 0 to 100, and the paired interval of a change in one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.accuracy.data import Data
from bench.accuracy.detections import Array, overlaps
from bench.metrics import sqnr_db

Outputs = list[list[Array]]  # for each sample, the model's outputs in order
Score = Callable[[Array], float]  # of a set that holds each sample so many times
Decode = Callable[[Sequence[Array]], Array]

RESAMPLES = 1000
COCO_OVERLAPS = tuple(np.linspace(0.5, 0.95, 10))
RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Metric:
    title: str
    score: Callable[[Outputs, Outputs, Data], Score]  # of outputs, given those of the float model


def output_sqnrs(reference: Outputs, outputs: Outputs) -> list[float]:
    def joined(samples: Outputs) -> list[Array]:
        return [
            np.concatenate([a.ravel() for a in column]) for column in zip(*samples, strict=True)
        ]

    return [sqnr_db(*pair) for pair in zip(joined(reference), joined(outputs), strict=True)]


def paired_interval(baseline: Score, score: Score, samples: int) -> tuple[float, float]:
    """95% of the change, from scoring both on the same resamples of the evaluation set."""
    draws = np.random.default_rng(0).multinomial(samples, np.full(samples, 1 / samples), RESAMPLES)
    low, high = np.percentile([score(d) - baseline(d) for d in draws], (2.5, 97.5))
    return float(low), float(high)


def mean_of(values: Sequence[Any]) -> Score:
    array = np.array(values, float)
    return lambda counts: 100 * float(counts @ array / counts.sum())


def top1(outputs: Outputs, reference: Outputs, data: Data) -> Score:
    labels = data.labels or [sample[0].argmax() for sample in reference]
    return mean_of([o[0].argmax() == label for o, label in zip(outputs, labels, strict=True)])


def word_accuracy(dictionary: Path, outputs: Outputs, _: Outputs, data: Data) -> Score:
    symbols = ["", *dictionary.read_text("utf-8").splitlines(), " "]

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    def read(steps: Array) -> str:
        return "".join(symbols[k] for k in steps[np.diff(steps, prepend=0) != 0])

    texts = [read(sample[0][0].argmax(1)) for sample in outputs]
    return mean_of([plain(a) == plain(b) for a, b in zip(texts, data.labels, strict=True)])


def embedding_cosine(outputs: Outputs, reference: Outputs, _: Data) -> Score:
    a, b = (np.stack([sample[0][0].mean(0) for sample in side]) for side in (outputs, reference))
    return mean_of((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1))


def matches(found: Array, objects: Array, thresholds: Sequence[float]) -> Array:
    """For each threshold, which of one photo's detections, best first, finds a free object."""
    overlap = overlaps(found[:, 2:], objects[:, 2:]) * (found[:, :1] == objects[:, 0])
    hits = np.zeros((len(thresholds), len(found)), bool)
    for hit, least in zip(hits, thresholds, strict=True):
        free = np.ones(len(objects))
        for i in np.flatnonzero(overlap.max(1, initial=0) >= least):
            best = (overlap[i] * free).argmax()
            if overlap[i, best] * free[best] >= least:
                hit[i], free[best] = True, 0
    return hits


def average_precision(hits: Array, counts: Array, objects: float) -> float:
    """COCO's, over the rows of `hits`. Its columns are ranked, and each stands `counts` times."""
    right = np.cumsum(hits * counts, 1)
    precision = np.pad(right / np.maximum(np.cumsum(counts), 1), ((0, 0), (0, 1)))
    envelope = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
    points = [
        e[np.searchsorted(r / objects, RECALLS)] for e, r in zip(envelope, right, strict=True)
    ]
    return float(np.mean(points))


def mean_average_precision(
    found: Sequence[Array], truth: Sequence[Array], thresholds: Sequence[float]
) -> Score:
    found = [rows[np.argsort(-rows[:, 1], kind="stable")] for rows in found]
    hits = np.hstack([matches(*pair, thresholds) for pair in zip(found, truth, strict=True)])
    photos = np.repeat(np.arange(len(found)), [len(rows) for rows in found])
    rows = np.concatenate(found)
    ranking = np.argsort(-rows[:, 1], kind="stable")
    classes = []
    for category in np.unique(np.concatenate(truth)[:, 0]):
        chosen = ranking[rows[ranking, 0] == category]
        objects = np.array([np.sum(boxes[:, 0] == category) for boxes in truth])
        classes.append((hits[:, chosen], photos[chosen], objects))

    def score(counts: Array) -> float:
        present = [
            (h, counts[p], counts @ objects) for h, p, objects in classes if counts @ objects
        ]
        return 100 * float(np.mean([average_precision(*row) for row in present] or [0]))

    return score


def labelled_map(decode: Decode) -> Metric:
    def score(outputs: Outputs, _: Outputs, data: Data) -> Score:
        return mean_average_precision(list(map(decode, outputs)), data.labels, COCO_OVERLAPS)

    return Metric("mAP", score)


def map_against_float(decode: Decode, least_score: float) -> Metric:
    """The objects are what the float model finds with at least that score."""

    def score(outputs: Outputs, reference: Outputs, _: Data) -> Score:
        truth = [rows[rows[:, 1] >= least_score] for rows in map(decode, reference)]
        return mean_average_precision(list(map(decode, outputs)), truth, (0.5,))

    return Metric("mAP50 against float", score)


def words_read(dictionary: Path) -> Metric:
    return Metric("word accuracy", partial(word_accuracy, dictionary))
