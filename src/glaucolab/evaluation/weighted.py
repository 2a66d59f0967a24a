"""Metrics under many weightings of the images at once, which is all that a bootstrap needs.

`weights` has one row an image and one column a weighting, and each result has one value a
column. A weighting under which a metric is undefined gives NaN.
"""

import numpy as np


class Ranking:
    """Where each glaucoma image's probability stands among those of the normal images."""

    def __init__(self, labels: np.ndarray, probabilities: np.ndarray) -> None:
        order = np.argsort(probabilities, kind="stable")
        self.positives, self.negatives = order[labels[order] == 1], order[labels[order] == 0]
        ladder, rungs = probabilities[self.negatives], probabilities[self.positives]
        self.below = np.searchsorted(ladder, rungs, "left")
        self.not_above = np.searchsorted(ladder, rungs, "right")

    def auc(self, weights: np.ndarray) -> np.ndarray:
        """The share of (glaucoma, normal) pairs in the right order; a tie counts as half."""
        positive, passed = weights[self.positives], self._negatives_passed(weights)
        wins = np.einsum("ij,ij->j", positive, passed[self.below] + passed[self.not_above]) / 2
        return _ratio(wins, positive.sum(0) * passed[-1])

    def sensitivity_at(self, specificity: float, weights: np.ndarray) -> np.ndarray:
        """The highest sensitivity of any threshold that has at least this specificity."""
        positive, passed = weights[self.positives], self._negatives_passed(weights)
        caught = np.einsum("ij,ij->j", positive, passed[self.below] >= specificity * passed[-1])
        return _ratio(caught, positive.sum(0) * (passed[-1] > 0))

    def _negatives_passed(self, weights: np.ndarray) -> np.ndarray:
        """Row k is the weight of the k lowest normal images."""
        passed = np.zeros((len(self.negatives) + 1, weights.shape[1]))
        np.cumsum(weights[self.negatives], axis=0, out=passed[1:])
        return passed


def weighted_metrics(
    labels: np.ndarray, probabilities: np.ndarray, calls: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Every metric; `calls` are the thresholded predictions."""
    tn, fp, fn, tp = np.eye(4)[2 * labels + calls].T @ weights
    total, positives, negatives = tn + fp + fn + tp, tp + fn, tn + fp
    sensitivity, specificity = _ratio(tp, positives), _ratio(tn, negatives)
    chance_errors = (tp + fp) * negatives + (tn + fn) * positives
    ranking = Ranking(labels, probabilities)
    return {
        "accuracy": _ratio(tp + tn, total),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "kappa": _ratio(2 * (tp * tn - fp * fn), chance_errors * (positives * negatives > 0)),
        "auc": ranking.auc(weights),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "sensitivity_at_95_specificity": ranking.sensitivity_at(0.95, weights),
        "brier": _ratio((probabilities - labels) ** 2 @ weights, total),
    }


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    undefined = np.full(len(numerator), np.nan)
    return np.divide(numerator, denominator, out=undefined, where=denominator > 0)
