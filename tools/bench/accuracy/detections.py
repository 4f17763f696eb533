"""Decodes a sample's outputs into rows of class, score and corners, as fractions of the image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LEAST_SCORE = 0.005
MOST_CANDIDATES = 300
PPYOLO_ANCHORS = (
    ((220, 125), (128, 222), (264, 266)),
    ((35, 87), (102, 96), (60, 170)),
    ((10, 15), (24, 36), (72, 42)),
)


def sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def overlaps(a: Array, b: Array) -> Array:
    """Intersection over union of each box of `a` with each of `b`."""
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = np.maximum(sides, 0).prod(-1)
    area_a, area_b = ((boxes[:, 2:] - boxes[:, :2]).prod(-1) for boxes in (a, b))
    return np.asarray(shared / np.maximum(area_a[:, None] + area_b - shared, 1e-12))


def cells(height: int, width: int) -> Array:
    """Column and row of each cell, in row order."""
    return np.indices((height, width))[::-1].reshape(2, -1).T


def corners(centre: Array, size: Array) -> Array:
    return np.concatenate([centre - size / 2, centre + size / 2], -1)


def suppress(scores: Array, boxes: Array, most_overlap: float) -> Array:
    """Non-maximum suppression within each class. `scores` has a column for each."""
    places, classes = np.nonzero(scores >= LEAST_SCORE)
    rows = np.column_stack([classes, scores[places, classes], boxes[places]])
    rows = rows[np.argsort(-rows[:, 1], kind="stable")[:MOST_CANDIDATES]]
    clash = (overlaps(rows[:, 2:], rows[:, 2:]) > most_overlap) & (rows[:, :1] == rows[:, 0])
    kept: list[int] = []
    for i in range(len(rows)):
        if not clash[i, kept].any():
            kept.append(i)
    return rows[kept]


def fastestdet(outputs: Sequence[Array]) -> Array:
    v = outputs[0].reshape(85, -1).T
    boxes = corners((cells(22, 22) + np.tanh(v[:, 1:3])) / 22, sigmoid(v[:, 3:5]))
    best = v[:, 5:] * (v[:, 5:] == v[:, 5:].max(1, keepdims=True))
    return suppress(v[:, :1].clip(0) ** 0.6 * best.clip(0) ** 0.4, boxes, 0.45)


def ultraface(outputs: Sequence[Array]) -> Array:
    return suppress(outputs[0][0, :, 1:], outputs[1][0], 0.3)


def yunet(outputs: Sequence[Array]) -> Array:
    scores, boxes = [], []
    for level, side in enumerate((40, 20, 10)):
        category, objectness, box = (output[0] for output in outputs[level:9:3])
        scores.append(category * objectness)
        boxes.append(corners(cells(side, side) + box[:, :2], np.exp(box[:, 2:])) / side)
    return suppress(np.concatenate(scores), np.concatenate(boxes), 0.5)


def ppyolo(outputs: Sequence[Array]) -> Array:
    scores, boxes = [], []
    for head, anchors in zip(outputs, PPYOLO_ANCHORS, strict=True):
        side = head.shape[-1]
        for v, anchor in zip(head.reshape(3, -1, side * side).swapaxes(1, 2), anchors, strict=True):
            centre = (cells(side, side) + sigmoid(v[:, :2]) * 1.05 - 0.025) / side
            boxes.append(corners(centre, np.exp(v[:, 2:4]) * anchor / 320))
            scores.append(sigmoid(v[:, 4:5]) * sigmoid(v[:, 5:]))
    return suppress(np.concatenate(scores), np.concatenate(boxes), 0.45)


def pnet(outputs: Sequence[Array]) -> Array:
    """Windows of 12 pixels at a stride of 2. The corners stay in pixels."""
    logits, offsets = (output.reshape(output.shape[1], -1).T for output in outputs[:2])
    windows = np.tile(cells(*outputs[0].shape[2:]) * 2, 2) + (0, 0, 12, 12)
    return suppress(sigmoid(logits[:, 1:] - logits[:, :1]), windows + 12 * offsets, 0.5)


def text_regions(outputs: Sequence[Array]) -> Array:
    """Connected regions above 0.3, grown as PaddleOCR grows them. The corners stay in pixels."""
    from scipy import ndimage

    probability, rows = outputs[0][0, 0], []
    for down, across in ndimage.find_objects(ndimage.label(probability > 0.3)[0]):
        height, width = down.stop - down.start, across.stop - across.start
        margin = 1.5 * height * width / (2 * (height + width))
        box = np.array([across.start, down.start, across.stop, down.stop])
        if min(height, width) >= 3:
            rows.append(
                [0, probability[down, across].mean(), *(box + margin * np.array([-1, -1, 1, 1]))]
            )
    return np.array(rows).reshape(-1, 6)
