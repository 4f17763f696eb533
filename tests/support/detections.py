"""COCO's average precision, written apart from qcc's to check it, and a detector to dictate to."""

import numpy as np
from onnx import helper, numpy_helper

from mirror import save_model


def overlap(a, b):
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared)


def average_precision(truth, found, category, least):
    """Both hold rows of class, score and corners for each photo."""
    left = [[row[2:] for row in rows if row[0] == category] for rows in truth]
    objects, hits = sum(map(len, left)), []
    ranked = [(i, row) for i, rows in enumerate(found) for row in rows if row[0] == category]
    for i, row in sorted(ranked, key=lambda pair: -pair[1][1]):
        overlaps = [overlap(row[2:], box) for box in left[i]]
        hits.append(max(overlaps, default=0) >= least)
        if hits[-1]:
            left[i].pop(np.argmax(overlaps))
    recall, precision = np.cumsum(hits) / objects, np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return np.mean([precision[recall >= r].max(initial=0) for r in np.linspace(0, 1, 101)])


def detector(path, found, counted):
    """Photo i is a flat grey of value i, by which the model looks its rows up."""
    node = helper.make_node
    nodes = [
        node("ReduceMax", ["image"], ["grey"], axes=[1, 2, 3], keepdims=0),
        node("Round", ["grey"], ["whole"]),
        node("Cast", ["whole"], ["index"], to=7),
        node("Gather", ["table", "index"], ["rows"]),
    ]
    if counted:
        nodes += [
            node("Gather", ["rows", "zero"], ["classes"], axis=2),
            node("Greater", ["classes", "padding"], ["real"]),
            node("NonZero", ["real"], ["where"]),
            node("Transpose", ["where"], ["places"]),
            node("GatherND", ["rows", "places"], ["kept"]),
            node("Cast", ["real"], ["ones"], to=6),
            node("ReduceSum", ["ones", "one"], ["counts"], keepdims=0),
        ]
    values = {"table": np.float32(found), "zero": 0, "one": [1], "padding": np.float32(-1)}
    constants = [numpy_helper.from_array(np.array(v), name) for name, v in values.items()]
    outputs = ["counts", "kept"] if counted else ["rows"]
    return save_model(path, nodes, {"image": ["N", 3, 32, 48]}, outputs, constants=constants)
