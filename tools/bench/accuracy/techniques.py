"""What each of qcc's techniques adds: the default, and the same without it."""

from collections.abc import Sequence

from bench.accuracy.measure import Row
from bench.accuracy.tables import decibels, signed
from bench.results import markdown

TASKS = ("ocr_cls", "mobilenet_v1", "yunet", "ocr_rec", "minilm")
NAMES = ("channels", "balance", "headroom", "rounding", "bias-correction", "lifting")
FLAGS = {
    "default": [],
    **{f"`--without {name}`": ["--without", name] for name in NAMES},
    "`-O0`": ["-O0"],
}

RANGE_METHODS = ("headroom", "minmax", "absmax", "average", "percentile", "kl", "mse")
# Lifting would hide some of a method's error.
RANGE_FLAGS = {f"`{name}`": ["--ranges", name, "--without", "lifting"] for name in RANGE_METHODS}


def table(rows: Sequence[Row]) -> str:
    """The first of each row's results in dB, and how the others differ from it."""
    lines = []
    for i, results in enumerate(zip(*(row.results for row in rows), strict=True)):
        cells = (
            signed(result.sqnr_db - row.results[0].sqnr_db) if i else decibels(result)
            for result, row in zip(results, rows, strict=True)
        )
        lines.append([results[0].settings, *cells])
    return markdown(["SQNR, dB", *(row.network for row in rows)], lines)
