"""The Gaussian kernel, in two steps, so that many widths can share the first."""

import numpy as np


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared Euclidean distances, by one matrix product."""
    squares = rows @ others.T
    squares *= -2
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", others, others)
    return squares


def gaussian(distances: np.ndarray, gamma: float) -> np.ndarray:
    exponents = distances * -gamma
    exponents.clip(-80, 0, out=exponents)  # Smaller values would be subnormal, and very slow.
    return np.exp(exponents, out=exponents)
