"""What the classifiers share: scikit-learn's interface, input checks and class weights."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from glaucolab._core.errors import UserError
from glaucolab.classifiers.gaps import Blocks, fill, learn_filling
from glaucolab.classifiers.scores import Candidates

_FLOATS = (np.float64, np.float32)


class LearningCurves(NamedTuple):
    """The loss after each epoch, and the index of the epoch whose weights were kept."""

    training: np.ndarray
    validation: np.ndarray
    best_epoch: int


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """The base of the built-in classifiers. Your own need only be a scikit-learn classifier.

    A subclass gives `_learn` and `_scores`, and `_score_models` if models can share work. These
    take checked arrays, so that a search does not pay for the checks on every candidate. It may
    also replace `check_parameters`, `changes_for` and `learning_curves`.
    """

    balanced: bool  # Whether the two classes weigh the same, however rare one is.
    optional_blocks: Blocks = ()  # Columns in which a row of zeros means "not measured".

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, labels = validate_data(self, X, y, dtype=_FLOATS, order="C")
        check_classification_targets(labels)
        self.classes_, is_positive = np.unique(labels, return_inverse=True)
        _require_two(len(self.classes_))
        self.check_parameters()
        self.filling_ = learn_filling(features, self.optional_blocks)
        self._learn(fill(features, self.filling_), is_positive.astype(float))
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores that are above 0 for the second of `classes_`."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=_FLOATS, order="C", reset=False)
        return self._scores(fill(features, self.filling_))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The logistic function of the score, which is not calibrated."""
        scores = self.decision_function(X)
        return expit(np.column_stack([-scores, scores]))

    def predict(self, X: ArrayLike) -> np.ndarray:
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    def score_candidates(
        self, candidates: Candidates, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> np.ndarray:
        """The scores on `X_test` that fitting each candidate to `X` and 0/1 labels would give."""
        _require_two(len(np.unique(y)))
        if not (np.isfinite(X).all() and np.isfinite(X_test).all()):
            raise UserError("The features hold NaN or infinity. Check the descriptor's output.")
        models = [copy(self).set_params(**candidate) for candidate in candidates]
        for model in models:
            model.check_parameters()
        filling = learn_filling(X, self.optional_blocks)
        X, X_test = fill(X, filling), fill(X_test, filling)
        return np.array(self._score_models(models, X, y.astype(float), X_test))

    def check_parameters(self) -> None:
        """Raise `UserError` for a parameter that is out of range. A run asks before any work."""

    def changes_for(self, images: int) -> dict[str, object]:
        """The parameters that a run on so many images must set, in all of its folds."""
        return {}

    def learning_curves(self) -> LearningCurves | None:
        """How the training went, if it went by epochs. A run plots this."""
        return None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _learn(self, X: np.ndarray, y: np.ndarray) -> None:
        raise NotImplementedError

    def _scores(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _score_models(
        self, models: Sequence[Self], X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> list[np.ndarray]:
        for model in models:
            model._learn(X, y)
        return [model._scores(X_test) for model in models]

    def _row_weights(self, y: np.ndarray) -> np.ndarray:
        """Weights with a mean of 1."""
        share = y.mean() if self.balanced else 0.5
        return 0.5 / np.where(y, share, 1 - share)


def _require_two(classes: int) -> None:
    if classes != 2:
        raise UserError(
            f"The training rows hold {classes} class{'es' * (classes != 1)}. "
            "Only binary classification is supported. Give rows of exactly two classes."
        )
