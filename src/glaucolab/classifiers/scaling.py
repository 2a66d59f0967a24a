"""Standardisation, without the checks that would cost a search more than the arithmetic does."""

import numpy as np


def moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, the latter being 1 for a constant column."""
    mean, deviation = X.mean(axis=0, dtype=float), X.std(axis=0, dtype=float)
    rounding = len(X) * np.finfo(float).eps * np.abs(mean)
    return mean, np.where(deviation > rounding, deviation, 1.0)


def standardise(X: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The rows in standard deviations from the mean, as C-ordered float64."""
    rows = np.subtract(X, mean, order="C")
    rows /= deviation
    return rows
