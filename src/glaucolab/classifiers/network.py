"""The back-propagation network of Raja and Gangatharan (2015)."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from glaucolab.classifiers.base import BinaryClassifier, is_amount
from glaucolab.classifiers.conjugate import descend
from glaucolab.classifiers.scaling import moments, standardise


class Network(BinaryClassifier):
    """One hidden layer of tanh units on standardised features, trained by conjugate gradients.

    Training stops after `patience` epochs with no gain on a validation split of the training rows.
    `training_curve_` and `validation_curve_` hold the log loss after each epoch, from epoch 0, the
    random start. The weights that are kept are those of `best_epoch_`, an index into the curves.
    """

    _counts = ("hidden_units", "max_epochs", "patience")

    def __init__(
        self,
        hidden_units: int = 10,
        max_epochs: int = 200,
        patience: int = 6,
        validation_fraction: float = 0.15,
        balanced: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.hidden_units = hidden_units
        self.max_epochs = max_epochs
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.balanced = balanced
        self.random_state = random_state

    def _learn(self, X: np.ndarray, y: np.ndarray) -> None:
        rng = np.random.default_rng(self.random_state)
        self.mean_, self.deviation_ = moments(X)
        inputs = self._inputs(X)
        training, validation = (
            LogLoss(inputs[rows], y[rows], self._row_weights(y)[rows])
            for rows in _split(y, self.validation_fraction, rng)
        )
        start = _initial_weights(inputs.shape[1], self.hidden_units, rng)
        curves: list[tuple[float, float]] = []
        for epoch, (weights, loss) in enumerate(
            islice(descend(training.with_gradient, start), self.max_epochs + 1)
        ):
            curves.append((loss, validation.value(weights)))
            if epoch == 0 or curves[epoch][1] < curves[self.best_epoch_][1]:
                self.best_epoch_: int = epoch
                self.weights_ = weights
            elif epoch - self.best_epoch_ >= self.patience:
                break
        self.training_curve_, self.validation_curve_ = np.array(curves).T

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return _forward(self.weights_, self._inputs(X))[1]

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        """The standardised rows, and a column of ones for the hidden units' biases."""
        return np.column_stack([standardise(X, self.mean_, self.deviation_), np.ones(len(X))])

    def _check_parameters(self) -> None:
        super()._check_parameters()
        fraction = self.validation_fraction
        self._require(
            "validation_fraction", is_amount(fraction) and fraction < 1, "between 0 and 1"
        )


@dataclass(frozen=True)
class LogLoss:
    """The weighted mean log loss on some rows, as a function of the network's weights."""

    inputs: np.ndarray
    y: np.ndarray
    row_weights: np.ndarray

    def value(self, weights: np.ndarray) -> float:
        return self._of_scores(_forward(weights, self.inputs)[1])

    def with_gradient(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        hidden, scores = _forward(weights, self.inputs)
        probabilities = 0.5 + 0.5 * np.tanh(scores / 2)
        errors = (probabilities - self.y) * self.row_weights / len(self.y)
        output_weights = _layers(weights, self.inputs)[1]
        first = ((1 - hidden * hidden) * errors) @ self.inputs * output_weights[:, None]
        gradient = np.concatenate([first.ravel(), hidden @ errors, [errors.sum()]])
        return self._of_scores(scores), gradient

    def _of_scores(self, scores: np.ndarray) -> float:
        return float(self.row_weights @ (np.logaddexp(0, scores) - self.y * scores)) / len(self.y)


def _layers(weights: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The flat weights as the hidden layer (units, inputs), the output's weights and its bias."""
    units = len(weights) // (inputs.shape[1] + 1)
    return weights[: -units - 1].reshape(units, -1), weights[-units - 1 : -1], weights[-1]


def _forward(weights: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hidden activations (units, rows) and the scores."""
    first, second, bias = _layers(weights, inputs)
    hidden = np.tanh(first @ inputs.T)
    return hidden, second @ hidden + bias


def _initial_weights(inputs: int, units: int, rng: np.random.Generator) -> np.ndarray:
    """Small enough that no unit starts saturated."""
    first, second = (
        rng.normal(0, 0.5 / inputs**0.5, units * inputs),
        rng.normal(0, units**-0.5, units),
    )
    return np.concatenate([first, second, [0.0]])


def _split(
    y: np.ndarray, fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation rows, stratified. A class's only row serves on both sides."""
    training, validation = [], []
    for label in (0, 1):
        rows = rng.permutation(np.flatnonzero(y == label))
        held = max(1, round(fraction * len(rows)))
        validation.append(rows[:held])
        training.append(rows[min(held, len(rows) - 1) :])
    return np.concatenate(training), np.concatenate(validation)
