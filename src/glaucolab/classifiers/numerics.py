"""Standardisation and the Gaussian kernel.

scikit-learn has both, with checks that would cost a search more than the arithmetic does.
"""

import numpy as np


def moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, the latter being 1 for a constant column."""
    mean = X.mean(axis=0, dtype=float)
    batches = np.array_split(X, 1 + X.size // 10**7)  # NumPy's `std` would copy all of X.
    deviation = np.sqrt(sum(np.square(rows - mean).sum(axis=0) for rows in batches) / len(X))
    rounding = len(X) * np.finfo(float).eps * np.abs(mean)
    return mean, np.where(deviation > rounding, deviation, 1.0)


def standardise(X: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The rows in standard deviations from the mean, as C-ordered float64."""
    rows = np.subtract(X, mean, order="C")
    rows /= deviation
    return rows


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared Euclidean distances, by one matrix product. Kernels of any width share them."""
    squares = rows @ others.T
    squares *= -2
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return squares


def gaussian(distances: np.ndarray, gamma: float) -> np.ndarray:
    exponents = distances * -gamma
    exponents.clip(-80, 0, out=exponents)  # Smaller values would be subnormal, and very slow.
    return np.exp(exponents, out=exponents)
