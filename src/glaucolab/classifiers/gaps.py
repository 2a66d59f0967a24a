"""Blocks of features that only some images have, as only a whole photograph shows the retina."""

from collections.abc import Sequence

import numpy as np

Blocks = Sequence[Sequence[int]]  # the start and the end of each block's columns

# For each block: its start, its end, and what fills its gaps (None: it is left out).
Filling = list[tuple[int, int, np.ndarray | None]]


def learn_filling(X: np.ndarray, blocks: Blocks) -> Filling:
    """A block's zeros mean "not measured". Taken as values, they would set a few rows far apart.

    So a block that most training rows lack is left out, and in any other a gap gets the mean.
    """
    filling: Filling = []
    for start, end in blocks:
        measured = X[:, start:end].any(axis=1)
        mean = X[measured, start:end].mean(axis=0) if measured.mean() >= 0.5 else None
        filling.append((start, end, mean))
    return filling


def fill(X: np.ndarray, filling: Filling) -> np.ndarray:
    """The rows as a classifier is to see them."""
    filled = X.copy() if filling else X
    for start, end, mean in filling:
        if mean is None:
            filled[:, start:end] = 0
        else:
            filled[~X[:, start:end].any(axis=1), start:end] = mean
    return filled
