"""COCO's average precision, written apart from qcc's to check it."""

import numpy as np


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
