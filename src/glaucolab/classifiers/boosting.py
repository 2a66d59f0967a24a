"""Gradient-boosted trees, by XGBoost."""

import ctypes
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import xgboost
from sklearn.linear_model import ridge_regression

from glaucolab._core.compiled import kernel
from glaucolab._core.parameters import number, whole_number
from glaucolab.classifiers.base import BinaryClassifier
from glaucolab.classifiers.gaps import Blocks
from glaucolab.classifiers.numerics import moments, standardise

# What `Booster.update` calls, from XGBoost's C API.
_UPDATE = ctypes.CDLL(xgboost.build_info()["libxgboost"]).XGBoosterUpdateOneIter
_UPDATE.argtypes, _UPDATE.restype = (ctypes.c_size_t, ctypes.c_int, ctypes.c_size_t), ctypes.c_int


class XgBoost(BinaryClassifier):
    """XGBoost's gradient-boosted trees, with defaults that make a search cheap.

    Parameters
    ----------
    n_estimators, max_depth, learning_rate
        The number of trees, their greatest depth, and the weight that each is given.
    max_bin
        The most bins that a feature's values are sorted into.
    subsample, colsample_bytree
        The shares of the rows and of the columns that each tree sees.
    min_child_weight, reg_lambda
        The least weight in a leaf, and the ridge penalty on the leaves, as in `XGBClassifier`.
    max_features
        Keep only so many columns, chosen by a ridge regression on the training rows. None keeps
        all. A tree's cost grows with the number of columns, whether or not it samples them.
    balanced
        Weigh the two classes the same, however rare one is.
    random_state
        The seed. A run sets it from `seed`.
    optional_blocks
        The start and the end of each block of columns in which a row of zeros means "not measured".
        A run fills this in from the descriptor.

    References
    ----------
    Chen and Guestrin (2016). XGBoost: A scalable tree boosting system.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(200, class_sep=2, random_state=0)
    >>> model = XgBoost(n_estimators=20, max_features=None).fit(X[:150], y[:150])
    >>> model.score(X[150:], y[150:]) > 0.8
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_depth: int = 4,
        learning_rate: float = 0.3,
        max_bin: int = 32,
        subsample: float = 1.0,
        colsample_bytree: float = 0.5,
        min_child_weight: float = 1.0,
        reg_lambda: float = 1.0,
        max_features: int | None = 64,
        balanced: bool = True,
        random_state: int = 0,
        optional_blocks: Blocks = (),
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.max_bin = max_bin
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.min_child_weight = min_child_weight
        self.reg_lambda = reg_lambda
        self.max_features = max_features
        self.balanced = balanced
        self.random_state = random_state
        self.optional_blocks = optional_blocks

    def _learn(self, X: np.ndarray, y: np.ndarray) -> None:
        self.columns_, matrix = self._prepare(X, y)
        # XGBoost's own model format, as an array: it is stored whole, and across versions.
        self.trees_ = np.frombuffer(self._boost(matrix, y).save_raw(), np.uint8)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(self.trees_))
        return _margins(booster, X[:, self.columns_], self.n_estimators)

    def _score_models(
        self, models: Sequence[Self], X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> list[np.ndarray]:
        """Models that differ only in their number of trees are prefixes of the longest."""
        families = defaultdict(list)
        for model in models:
            families[repr({**model.get_params(), "n_estimators": None})].append(model)
        prepared, scores = {}, {}
        for family in families.values():
            longest = max(family, key=lambda model: model.n_estimators)
            binning = longest.max_features, longest.max_bin
            if binning not in prepared:
                prepared[binning] = longest._prepare(X, y)
            columns, matrix = prepared[binning]
            booster = longest._boost(matrix, y)
            for model in family:
                scores[model] = _margins(booster, X_test[:, columns], model.n_estimators)
        return [scores[model] for model in models]

    def check_parameters(self) -> None:
        whole_number("XGBoost's n_estimators", self.n_estimators, 1)
        whole_number("XGBoost's max_depth", self.max_depth, 1)
        number("XGBoost's learning_rate", self.learning_rate, above=0)
        whole_number("XGBoost's max_bin", self.max_bin, 2)
        number("XGBoost's subsample", self.subsample, above=0, high=1)
        number("XGBoost's colsample_bytree", self.colsample_bytree, above=0, high=1)
        number("XGBoost's min_child_weight", self.min_child_weight, 0)
        number("XGBoost's reg_lambda", self.reg_lambda, 0)
        whole_number("XGBoost's max_features", self.max_features, 1, also=[None])

    def _prepare(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, xgboost.DMatrix]:
        columns = _strongest_columns(X, y, self.max_features)
        return columns, xgboost.DMatrix(X[:, columns], y, nthread=1)

    def _boost(self, matrix: xgboost.DMatrix, y: np.ndarray) -> xgboost.Booster:
        settings = self.get_params()
        rounds = settings.pop("n_estimators")
        del settings["max_features"], settings["balanced"], settings["optional_blocks"]
        if self.balanced:
            settings["scale_pos_weight"] = (1 - y.mean()) / y.mean()
        booster = xgboost.Booster(
            {**settings, "objective": "binary:logistic", "nthread": 1}, [matrix]
        )
        handles: list[Any] = [booster.handle, matrix.handle]
        done = _update(_UPDATE, *(handle.value for handle in handles), rounds)
        for round_ in range(done, rounds):
            booster.update(matrix, round_)  # This raises XGBoost's own error.
        return booster


@kernel()
def _update(update: Any, booster: int, matrix: int, rounds: int) -> int:
    """Boost without the GIL, which would be needed ten thousand times a second.

    Returns how many rounds succeeded.
    """
    for round_ in range(rounds):
        if update(booster, round_, matrix):
            return round_
    return rounds


def _strongest_columns(X: np.ndarray, y: np.ndarray, count: int | None) -> np.ndarray:
    """The columns with the largest weights in a strongly penalised ridge regression.

    A ranking of columns one by one would fill up with near copies of the best.
    """
    if count is None or count >= X.shape[1]:
        return np.arange(X.shape[1])
    rows = standardise(X, *moments(X))
    weights = ridge_regression(rows, y - y.mean(), alpha=2 * X.shape[1], check_input=False)
    return np.sort(np.argsort(-np.abs(weights), kind="stable")[:count])


def _margins(booster: xgboost.Booster, X: np.ndarray, trees: int) -> np.ndarray:
    margins = booster.inplace_predict(X, iteration_range=(0, trees), predict_type="margin")
    return np.asarray(margins, dtype=float)
