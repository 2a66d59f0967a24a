"""A support vector machine with a Gaussian kernel, on standardised features."""

from collections.abc import Sequence
from itertools import groupby
from typing import Self

import numpy as np
from sklearn.linear_model import SGDClassifier

from glaucolab._core.compiled import kernel
from glaucolab._core.parameters import number
from glaucolab.classifiers.centres import KernelClassifier, in_parts
from glaucolab.classifiers.gaps import Blocks
from glaucolab.classifiers.numerics import gaussian, moments, squared_distances, standardise

_TOLERANCE = 1e-3  # LIBSVM's.
_MOST_STEPS = 10_000_000
_FIRST_STEP = 0.5  # of the stochastic descent that fits an approximation


class RbfSvm(KernelClassifier):
    """A support vector machine with the kernel `exp(-gamma |x - x'|^2)`, on standardised features.

    It solves the problem of scikit-learn's `StandardScaler` and `SVC`, but a search shares the
    kernel between its candidates.

    Parameters
    ----------
    C
        The cost of a row on the wrong side of the margin. Above 0.
    gamma
        Above 0, or "scale" for one over the number of features that vary.
    balanced
        Weigh the two classes the same, however rare one is.
    optional_blocks
        The start and the end of each block of columns in which a row of zeros means "not measured".
        A run fills this in from the descriptor.
    centres
        Approximate the kernel through this many training rows. With None, it is exact up to 20,000
        rows, and 1,000 centres are taken beyond.
    random_state
        Seeds the choice of the centres.

    References
    ----------
    Fan, Chen and Lin (2005). Working set selection using second order information for training
    support vector machines.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(200, class_sep=2, random_state=0)
    >>> model = RbfSvm(C=10).fit(X[:150], y[:150])
    >>> model.score(X[150:], y[150:]) > 0.8
    True
    """

    most_exact = 20_000  # The kernel matrix is held whole.

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        balanced: bool = True,
        optional_blocks: Blocks = (),
        centres: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.balanced = balanced
        self.optional_blocks = optional_blocks
        self.centres = centres
        self.random_state = random_state

    def _learn(self, X: np.ndarray, y: np.ndarray) -> None:
        self.mean_, self.deviation_ = moments(X)
        rows = standardise(X, self.mean_, self.deviation_)
        self.gamma_ = self._gamma_for(rows)
        if centres := self._centres_for(len(rows)):
            self._approximate(X, rows, y, centres)
            return
        coefficients, self.intercept_ = self._solve(gaussian(_pairwise(rows), self.gamma_), y)
        is_support = coefficients != 0
        self.support_vectors_, self.dual_coef_ = X[is_support], coefficients[is_support]

    def _approximate(self, X: np.ndarray, rows: np.ndarray, y: np.ndarray, centres: int) -> None:
        nystroem = self._nystroem(rows, self.gamma_, centres)
        mapped = np.empty((len(rows), nystroem.n_components), np.float32)
        for part in in_parts(rows):
            mapped[part] = nystroem.transform(rows[part])
        # Around their mean and at length 1, one size of step suits the rows of any gamma.
        middle = mapped.mean(axis=0, dtype=float)
        mapped -= middle
        spread = max(np.einsum("ij,ij->i", mapped, mapped).mean(dtype=float) ** 0.5, 1e-6)
        mapped /= spread
        solver = SGDClassifier(
            alpha=1 / (self.C * len(rows) * spread**2),
            learning_rate="adaptive",
            eta0=_FIRST_STEP,
            n_iter_no_change=2,
            random_state=self.random_state,
        ).fit(mapped, y, sample_weight=self._row_weights(y))
        weights = solver.coef_[0] / spread
        self.support_vectors_ = X[nystroem.component_indices_]
        self.dual_coef_ = nystroem.normalization_.T @ weights
        self.intercept_ = float(solver.intercept_[0] - middle @ weights)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        scaling, sums = (self.mean_, self.deviation_), np.empty(len(X))
        support = standardise(self.support_vectors_, *scaling)
        for part in in_parts(X):
            distances = squared_distances(standardise(X[part], *scaling), support)
            sums[part] = gaussian(distances, self.gamma_) @ self.dual_coef_
        return sums + self.intercept_

    def _score_models(
        self, models: Sequence[Self], X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> list[np.ndarray]:
        """All models share the distances, and those with one gamma share the kernel."""
        if any(model._centres_for(len(X)) for model in models):
            return super()._score_models(models, X, y, X_test)
        scaling = moments(X)
        rows = standardise(X, *scaling)
        within, across = _pairwise(rows), squared_distances(standardise(X_test, *scaling), rows)
        gammas = {model: model._gamma_for(rows) for model in models}
        scores = {}
        for gamma, alike in groupby(sorted(models, key=gammas.__getitem__), gammas.__getitem__):
            gram, test_kernel = gaussian(within, gamma), gaussian(across, gamma)
            for model in alike:
                coefficients, intercept = model._solve(gram, y)
                scores[model] = test_kernel @ coefficients + intercept
        return [scores[model] for model in models]

    def _solve(self, gram: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
        return solve_dual(gram, y, self.C * self._row_weights(y))

    def _gamma_for(self, rows: np.ndarray) -> float:
        if self.gamma == "scale":
            return 1 / max(float(np.vdot(rows, rows)) / len(rows), 1.0)
        return float(self.gamma)

    def check_parameters(self) -> None:
        super().check_parameters()
        number("The SVM's C", self.C, above=0)
        number("The SVM's gamma", self.gamma, above=0, also=["scale"])


def _pairwise(rows: np.ndarray) -> np.ndarray:
    """The training rows' squared distances, in single precision like LIBSVM's kernel cache."""
    return squared_distances(rows, rows).astype(np.float32)


@kernel()
def solve_dual(gram: np.ndarray, y: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, float]:
    """The a and b of the decision function K a + b, by sequential minimal optimisation.

    With t = 2y - 1, this minimises a'Ka / 2 - t'a, where sum(a) = 0 and 0 <= t a <= costs.
    `gram` is K, and has ones on its diagonal. Each step moves weight between the two rows picked
    by the second-order rule of Fan, Chen and Lin (2005), as in LIBSVM.
    """
    n = len(y)
    a, low, high, residual = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    for k in range(n):
        low[k], high[k], residual[k] = costs[k] * (y[k] - 1), costs[k] * y[k], 2 * y[k] - 1
    rising, falling, gain = np.zeros(n), np.zeros(n), np.zeros(n)
    for _ in range(_MOST_STEPS):
        # Filling arrays and searching them apart lets the arithmetic vectorise.
        for k in range(n):
            value = residual[k]
            rising[k] = value if a[k] < high[k] else -np.inf
            falling[k] = value if a[k] > low[k] else np.inf
        i = _first_largest(rising)
        top, row = rising[i], gram[i]
        violations = 0
        for k in range(n):
            gap = max(top - falling[k], 0.0)
            gain[k] = gap * gap / max(2.0 - 2.0 * row[k], 1e-12)
            violations += gap > _TOLERANCE
        if violations == 0:
            break
        j = _first_largest(gain)
        room_i, room_j = high[i] - a[i], a[j] - low[j]
        step = min((top - residual[j]) / max(2.0 - 2.0 * row[j], 1e-12), room_i, room_j)
        a[i] = high[i] if step == room_i else a[i] + step
        a[j] = low[j] if step == room_j else a[j] - step
        other = gram[j]
        for k in range(n):
            residual[k] -= step * (np.float64(row[k]) - other[k])

    return a, _intercept(a, low, high, residual)


@kernel()
def _intercept(a: np.ndarray, low: np.ndarray, high: np.ndarray, residual: np.ndarray) -> float:
    """The middle of the interval of optimal intercepts, a point if any row is on the margin.

    With balanced classes and a small C none is. Rounding alone must not then put one there: the
    intercept would jump to an end of the interval, and one class would take every prediction.
    """
    lowest, highest = -np.inf, np.inf
    for k in range(len(a)):
        rounding = 1e-9 * abs(a[k])
        if a[k] < high[k] - rounding:
            lowest = max(lowest, residual[k])
        if a[k] > low[k] + rounding:
            highest = min(highest, residual[k])
    return (lowest + highest) / 2


@kernel()
def _first_largest(values: np.ndarray) -> int:
    """`np.argmax`, less its care for NaN."""
    index, largest = 0, values[0]
    for k in range(len(values)):
        if values[k] > largest:
            index, largest = k, values[k]
    return index
