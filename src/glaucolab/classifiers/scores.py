"""Scores of any scikit-learn classifier, on one convention: above 0 means glaucoma."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy.special import logit

Candidates = Sequence[Mapping[str, Any]]

_SUREST = 1e-6  # Keeps the logit of a probability of 0 or 1 finite.


@runtime_checkable
class SharesWork(Protocol):
    """A classifier, of any class, that scores many candidates quicker than by fitting each."""

    def score_candidates(
        self, candidates: Candidates, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> np.ndarray:
        """The scores on `X_test` that fitting each candidate to `X` and 0/1 labels would give."""


def decision_scores(fitted: Any, X: np.ndarray) -> np.ndarray:
    """The classifier's decision function, or else the logit of its probability."""
    if hasattr(fitted, "decision_function"):  # This is how scikit-learn itself tells.
        return np.asarray(fitted.decision_function(X), dtype=float)
    probability = np.asarray(fitted.predict_proba(X)[:, 1], dtype=float)
    return logit(probability.clip(_SUREST, 1 - _SUREST))


def held_out_scores(
    classifier: Any,
    candidates: Candidates,
    X: np.ndarray,
    y: np.ndarray,
    splits: Iterable[tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """Each candidate's score for each row, from the split that holds the row out.

    Parameters
    ----------
    classifier
        Any scikit-learn classifier. A clone is fitted for each candidate and split, unless it has
        a method `score_candidates(candidates, X_train, y_train, X_test)` that shares work between
        them. It never sees held-out labels.
    candidates
        A dict of the classifier's parameters for each candidate.
    X, y
        The features, one row an image, and the labels, 0 or 1.
    splits
        Pairs of the rows to train on and the rows to hold out, as a splitter's `split` gives them.

    Returns
    -------
    An array of shape (candidates, rows). Above 0 means glaucoma. A row that no split holds out
    has NaN.

    Examples
    --------
    >>> from sklearn.model_selection import StratifiedKFold
    >>> from glaucolab.classifiers import RbfSvm
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(200, class_sep=2, random_state=0)
    >>> splits = StratifiedKFold(3).split(X, y)
    >>> held_out_scores(RbfSvm(), [{"C": 1}, {"C": 10}], X, y, splits).shape
    (2, 200)
    """
    shares_work = isinstance(classifier, SharesWork)
    score = classifier.score_candidates if shares_work else partial(_fit_each, classifier)
    scores = np.full((len(candidates), len(y)), np.nan)
    for train, test in splits:
        scores[:, test] = score(candidates, X[train], y[train], X[test])
    return scores


def _fit_each(
    classifier: Any, candidates: Candidates, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
) -> np.ndarray:
    from sklearn.base import clone

    fitted = (clone(classifier).set_params(**candidate).fit(X, y) for candidate in candidates)
    return np.array([decision_scores(model, X_test) for model in fitted])
