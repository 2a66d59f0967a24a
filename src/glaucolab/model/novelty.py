"""Tell when an image's features are far from all that a model was trained on."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

MAX_COLUMNS = 128
MAX_REFERENCES = 1024
NEIGHBOURS = 3


class Novelty(BaseEstimator):
    """Flags features that are far from their nearest training images.

    Columns are standardised, and many columns are folded into `MAX_COLUMNS` with random signs
    (a count sketch, which keeps distances and the stored model small). The cutoff
    is the distance that a share `rate` of training images exceed when their own group is held
    out, since a new image comes from a new patient.
    """

    def __init__(self, rate: float = 0.01) -> None:
        self.rate = rate

    def fit(self, features: np.ndarray, groups: np.ndarray) -> Self:
        features, groups = np.asarray(features, np.float32), np.asarray(groups)
        self.mean_ = features.mean(axis=0)
        spread = features.std(axis=0)
        # A column that hardly varies, such as a histogram's rare bin, must not decide alone.
        varies = spread > 1e-5 * np.abs(self.mean_)
        floor = 0.1 * np.median(spread[varies]) if varies.any() else 1
        random = np.random.default_rng(0)
        signs = random.choice([-1, 1], len(spread))
        self.weights_ = (signs / np.maximum(spread, floor)).astype(np.float32)

        sketches = self._sketch(features)
        kept = random.permutation(len(features))[:MAX_REFERENCES]
        self.references_ = sketches[kept]
        held_out = self._distances(sketches, hidden=groups[:, None] == groups[kept])
        self.cutoff_ = _upper_bound(held_out, self.rate)
        return self

    def is_far(self, features: np.ndarray) -> np.ndarray:
        """One flag a row. A row that holds NaN is far."""
        distances = self._distances(self._sketch(np.asarray(features, np.float32)))
        return ~(distances <= self.cutoff_)

    def _sketch(self, features: np.ndarray) -> np.ndarray:
        scores = (features - self.mean_) * self.weights_
        sketches = scores[:, :MAX_COLUMNS].copy()
        for start in range(MAX_COLUMNS, scores.shape[1], MAX_COLUMNS):
            block = scores[:, start : start + MAX_COLUMNS]
            sketches[:, : block.shape[1]] += block
        return sketches

    def _distances(self, sketches: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
        """The squared distance to each row's `NEIGHBOURS`-th nearest reference."""
        squares = (self.references_**2).sum(axis=1) - 2 * sketches @ self.references_.T
        if hidden is not None:
            squares[hidden] = np.inf
        rank = min(NEIGHBOURS, len(self.references_)) - 1
        return np.partition(squares, rank, axis=1)[:, rank] + (sketches**2).sum(axis=1)


def _upper_bound(distances: np.ndarray, rate: float) -> float:
    """The value that a new distance exceeds with probability `rate`.

    With n distances, a new one exceeds the k-th largest with probability k / (n + 1). Where
    even the largest is exceeded too often, the tail is extended as a power law (Hill's estimate).
    """
    largest = np.sort(distances)[::-1].astype(float) + 1e-3
    rank = rate * (len(largest) + 1)
    if rank >= 1:
        return float(largest[int(rank) - 1])
    if np.isinf(largest[0]):
        return np.inf
    tail = np.log(largest[: max(2, len(largest) // 4)])
    return float(largest[0] * rank ** -(tail[:-1] - tail[-1]).mean())
