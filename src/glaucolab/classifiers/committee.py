"""One kernel ridge regression for each block of features, and the mean of their scores."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_solve

from glaucolab._core.parameters import invalid, number, whole_number
from glaucolab.classifiers.centres import KernelClassifier, in_parts
from glaucolab.classifiers.numerics import gaussian, moments, squared_distances, standardise

FEWEST_OF_A_CLASS = 10  # for a member whose block only some images have

Solution = tuple[np.ndarray, np.ndarray, float]  # training rows, their coefficients, and an offset


class Committee(KernelClassifier):
    """The mean score of one kernel ridge regression, a member, for each block of features.

    Each member must explain the labels alone, so no one block's shortcut rules. It has the kernel
    exp(-gamma m) + 1, where m is the mean squared difference of its standardised features, and fits
    labels of -1 and 1 by least squares. Columns that never vary in training are ignored, and a
    block of only such columns gets no member.

    Parameters
    ----------
    ridge
        The penalty of the least squares. Above 0.
    gamma
        How quickly the kernel falls off. Above 0.
    blocks
        The widths of consecutive blocks of columns. With None there is one block. A run fills this
        in from the descriptor, and `optional` too.
    balanced
        Weigh the two classes the same, however rare one is.
    optional
        For each block, whether a row of zeros means "not measured", as the retina is in a crop.
        Such a block's member neither learns from that row nor votes on it.
    centres
        Approximate the kernel through this many training rows. With None, it is exact up to 10,000
        rows, and 1,000 centres are taken beyond.
    random_state
        Seeds the choice of the centres.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(200, class_sep=2, random_state=0)
    >>> model = Committee(ridge=0.3, blocks=[10, 10]).fit(X[:150], y[:150])
    >>> model.score(X[150:], y[150:]) > 0.8
    True
    """

    most_exact = 10_000  # A kernel matrix is held whole, and factorised.

    def __init__(
        self,
        ridge: float = 0.02,
        gamma: float = 0.35,
        blocks: Sequence[int] | None = None,
        balanced: bool = True,
        optional: Sequence[bool] | None = None,
        centres: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.ridge = ridge
        self.gamma = gamma
        self.blocks = blocks
        self.balanced = balanced
        self.optional = optional
        self.centres = centres
        self.random_state = random_state

    def check_parameters(self) -> None:
        super().check_parameters()
        number("The committee's ridge", self.ridge, above=0)
        number("The committee's gamma", self.gamma, above=0)
        for width in () if self.blocks is None else self.blocks:
            whole_number("One of the committee's blocks", width, 1)

    def _learn(self, X: np.ndarray, y: np.ndarray) -> None:
        self.members_ = []
        for columns, is_optional in self._varying_blocks(X):
            block = X.take(columns, axis=1)
            labels = y
            if is_optional and not (measured := block.any(axis=1)).all():
                block, labels = block[measured], y[measured]
                if min(labels.sum(), (1 - labels).sum()) < FEWEST_OF_A_CLASS:
                    continue
            scaling = moments(block)
            rows = standardise(block, *scaling)
            if centres := self._centres_for(len(X)):
                solution = self._approximate(rows, labels, centres)
            else:
                solution = self._solve(rows, labels)
            self.members_.append((columns, is_optional, scaling, *solution))

    def _solve(self, rows: np.ndarray, y: np.ndarray) -> Solution:
        gram = self._kernel(rows, rows)
        gram[np.diag_indices_from(gram)] += self.ridge / self._row_weights(y)
        return rows.astype(np.float32), _solved(gram, 2 * y - 1), 0.0

    def _approximate(self, rows: np.ndarray, y: np.ndarray, centres: int) -> Solution:
        """The sums of the least squares are made part by part. Ones stand for the kernel's + 1."""
        nystroem = self._nystroem(rows, self.gamma / rows.shape[1], centres)
        roots, width = np.sqrt(self._row_weights(y)), nystroem.n_components + 1
        gram, moment = self.ridge * np.eye(width), np.zeros(width)
        for part in in_parts(rows):
            mapped = np.c_[nystroem.transform(rows[part]), np.ones(len(y[part]))]
            mapped *= roots[part, None]
            gram += mapped.T @ mapped
            moment += mapped.T @ (roots[part] * (2 * y[part] - 1))
        *weights, constant = _solved(gram, moment)
        coefficients = nystroem.normalization_.T @ weights
        return nystroem.components_.astype(np.float32), coefficients, constant - coefficients.sum()

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([self._mean_vote(X[part]) for part in in_parts(X)])

    def _mean_vote(self, X: np.ndarray) -> np.ndarray:
        total, voters = np.zeros((2, len(X)))
        for columns, is_optional, scaling, training_rows, coefficients, offset in self.members_:
            block = X.take(columns, axis=1)
            if (measured := block.any(axis=1) | (not is_optional)).any():
                rows = standardise(block[measured], *scaling)
                kernel = self._kernel(rows, training_rows.astype(float))
                total[measured] += kernel @ coefficients + offset
                voters += measured
        return total / np.maximum(voters, 1)

    def _kernel(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return gaussian(squared_distances(rows, others), self.gamma / rows.shape[1]) + 1

    def _varying_blocks(self, X: np.ndarray) -> list[tuple[np.ndarray, bool]]:
        width = X.shape[1]
        widths = [width] if self.blocks is None else self.blocks
        if sum(widths) != width:
            wanted = f"widths that add up to the {width} features"
            raise invalid("The committee's list of blocks", self.blocks, wanted)
        optional = [False] * len(widths) if self.optional is None else self.optional
        if len(optional) != len(widths):
            raise invalid("The committee's optional", optional, "a true or false for each block")
        varying = np.flatnonzero(np.ptp(X, axis=0))
        blocks = np.split(varying, np.searchsorted(varying, np.cumsum(widths)[:-1]))
        return [block for block in zip(blocks, map(bool, optional), strict=True) if len(block[0])]


def _solved(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    return cho_solve((np.linalg.cholesky(matrix).T, False), right)
