"""How close one result is to another."""

import math

import numpy as np
from numpy.typing import ArrayLike


def sqnr_db(reference: ArrayLike, actual: ArrayLike) -> float:
    """Signal to noise in decibels: infinite if equal, minus infinite if either is not finite."""
    expected, got = np.asarray(reference, np.float64), np.asarray(actual, np.float64)
    if expected.shape != got.shape:
        raise ValueError(f"expected shape {expected.shape}, got {got.shape}")
    signal, noise = float(np.sum(expected**2)), float(np.sum((expected - got) ** 2))
    if noise == 0:
        return math.inf
    if signal == 0 or not math.isfinite(noise):
        return -math.inf
    return 10 * math.log10(signal / noise)
