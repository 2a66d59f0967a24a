"""One kernel ridge regression for each block of features, and the mean of their scores."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_solve

from glaucolab.classifiers.base import BinaryClassifier, is_count
from glaucolab.classifiers.kernels import gaussian, squared_distances
from glaucolab.classifiers.scaling import moments, standardise
from glaucolab.errors import UserError

MOST_ROWS = 10_000  # A kernel matrix is held whole, and factorised.


class Committee(BinaryClassifier):
    """Late fusion. Each member must explain the labels alone, so no one block's shortcut rules.

    `blocks` lists the widths of consecutive blocks of columns; unset, there is one. A member has
    the kernel exp(-gamma m) + 1, where m is the mean squared difference of its standardised
    features, and fits labels of -1 and 1 by least squares with the penalty `ridge`. Columns that
    never vary in training are ignored, and a block of only such columns gets no member.
    """

    _amounts = ("ridge", "gamma")

    def __init__(
        self,
        ridge: float = 0.02,
        gamma: float = 0.35,
        blocks: Sequence[int] | None = None,
        balanced: bool = True,
    ) -> None:
        self.ridge = ridge
        self.gamma = gamma
        self.blocks = blocks
        self.balanced = balanced

    def _learn(self, X: np.ndarray, y: np.ndarray) -> None:
        if len(X) > MOST_ROWS:
            raise UserError(
                f"The committee was given {len(X):,} training images, and takes at most "
                f"{MOST_ROWS:,}. Use classifier=logistic."
            )
        self.members_ = []
        for columns in self._varying_blocks(X):
            block = X.take(columns, axis=1)
            scaling = moments(block)
            rows = standardise(block, *scaling)
            gram = self._kernel(rows, rows)
            gram[np.diag_indices_from(gram)] += self.ridge / self._row_weights(y)
            coefficients = cho_solve((np.linalg.cholesky(gram).T, False), 2 * y - 1)
            self.members_.append((columns, scaling, rows.astype(np.float32), coefficients))

    def _scores(self, X: np.ndarray) -> np.ndarray:
        total = np.zeros(len(X))
        for columns, scaling, training_rows, coefficients in self.members_:
            rows = standardise(X.take(columns, axis=1), *scaling)
            total += self._kernel(rows, training_rows.astype(float)) @ coefficients
        return total / max(len(self.members_), 1)

    def _kernel(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return gaussian(squared_distances(rows, others), self.gamma / rows.shape[1]) + 1

    def _varying_blocks(self, X: np.ndarray) -> list[np.ndarray]:
        width = X.shape[1]
        widths = [width] if self.blocks is None else self.blocks
        fit = all(map(is_count, widths)) and sum(widths) == width
        self._require("blocks", fit, f"a list of widths that add up to the {width} features")
        varying = np.flatnonzero(np.ptp(X, axis=0))
        blocks = np.split(varying, np.searchsorted(varying, np.cumsum(widths)))
        return [columns for columns in blocks if len(columns)]
