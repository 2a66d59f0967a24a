"""Logistic regression that starts from a score which is already known, and corrects it."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from glaucolab._core.parameters import number, whole_number
from glaucolab.classifiers.base import BinaryClassifier
from glaucolab.classifiers.gaps import Blocks
from glaucolab.classifiers.numerics import moments, standardise

FURTHEST = 5  # standard deviations: a feature that hardly varied in training may vary much later
HALFWAY = 50  # images of the rarer class, at which the correction has half of its freedom


class Anchored(BinaryClassifier):
    """One column's log odds, plus a ridge logistic regression of what they get wrong.

    An ordinary ridge draws a model towards knowing nothing. This one draws it towards the anchor,
    so a few images leave the anchor's ranking much as it is, and many can overrule it.

    Parameters
    ----------
    freedom
        How far the correction is expected to move a score, in log odds. Each weight on the
        standardised features has a normal prior of variance `freedom**2 / columns`. Above 0.
        A few images are often of fewer patients, and so mislead more than chance would. With m in
        the rarer class, a correction of an anchor therefore gets m / (m + 50) of the freedom.
    anchor
        The column to start from. A run fills in that of the ready model's score. With None it
        starts from nothing, and is an ordinary ridge logistic regression.
    balanced
        Weigh the two classes the same, however rare one is.
    optional_blocks
        The start and the end of each block of columns in which a row of zeros means "not measured".
        A run fills this in from the descriptor.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(200, class_sep=2, random_state=0)
    >>> X[:, 0] = 4 * y - 2  # a score that is right already
    >>> Anchored(anchor=0).fit(X[:6], y[:6]).score(X[6:], y[6:]) > 0.95
    True
    """

    def __init__(
        self,
        freedom: float = 2.0,
        anchor: int | None = None,
        balanced: bool = True,
        optional_blocks: Blocks = (),
    ) -> None:
        self.freedom = freedom
        self.anchor = anchor
        self.balanced = balanced
        self.optional_blocks = optional_blocks

    def check_parameters(self) -> None:
        number("The anchored classifier's freedom", self.freedom, above=0)
        if self.anchor is not None:
            whole_number("The anchored classifier's anchor", self.anchor, 0)

    def _learn(self, X: np.ndarray, y: np.ndarray) -> None:
        """scikit-learn's regressions take no offset, so SciPy minimises the loss."""
        self.mean_, self.deviation_ = moments(X)
        scale = self.freedom / np.sqrt(X.shape[1])
        if self.anchor is not None:
            scale /= 1 + HALFWAY / min(y.sum(), (1 - y).sum())
        # Single precision halves the memory and the time of a large set.
        rows = np.subtract(X, self.mean_, out=np.empty(X.shape, np.float32))
        rows *= scale / self.deviation_
        start, weights = self._start(X), self._row_weights(y)

        def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = line[1:]
            odds = start + line[0] + rows @ slopes.astype(np.float32)
            errors = weights * (expit(odds) - y)
            loss = weights @ (np.logaddexp(0, odds) - y * odds) + slopes @ slopes / 2
            return loss, np.r_[errors.sum(), errors.astype(np.float32) @ rows + slopes]

        line = minimize(loss_and_gradient, np.zeros(1 + X.shape[1]), jac=True, method="L-BFGS-B").x
        self.intercept_, self.coef_ = line[0], scale * line[1:]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        rows = standardise(X, self.mean_, self.deviation_).clip(-FURTHEST, FURTHEST)
        return self._start(X) + rows @ self.coef_ + self.intercept_

    def _start(self, X: np.ndarray) -> np.ndarray:
        if self.anchor is None:
            return np.zeros(len(X))
        whole_number("The anchored classifier's anchor", self.anchor, 0, X.shape[1] - 1)
        return X[:, self.anchor].astype(float)
