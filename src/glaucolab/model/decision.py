"""From a classifier's score to a probability, and from that to a call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from glaucolab.classifiers.scores import decision_scores

# Each rule takes held-out probabilities, their labels and a target. At or above means glaucoma.
THRESHOLD_RULES: dict[str, Callable[[np.ndarray, np.ndarray, float], float]] = {
    # For calibrated probabilities, the prevalence maximises sensitivity plus specificity.
    "balanced": lambda p, y, target: y.mean(),
    "sensitivity": lambda p, y, target: np.sort(p[y == 1])[-_reaching(target, y == 1)],
    "specificity": lambda p, y, target: np.nextafter(
        np.sort(p[y == 0])[_reaching(target, y == 0) - 1], 1
    ),
    "fixed": lambda p, y, target: target,
}

# In log-odds per standard deviation of the score. Calibration never reverses or erases a ranking.
LEAST_SLOPE = 0.1


@dataclass(frozen=True)
class Decision:
    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.5

    @classmethod
    def fit(
        cls, scores: np.ndarray, labels: np.ndarray, rule: str, target: float, calibrate: bool
    ) -> "Decision":
        """Fit on scores that the training images got while they were held out."""
        slope, intercept = _platt(scores, labels) if calibrate else (1.0, 0.0)
        probabilities = expit(slope * scores + intercept)
        return cls(slope, intercept, float(THRESHOLD_RULES[rule](probabilities, labels, target)))

    def calls(self, classifier: Any, features: np.ndarray) -> pd.DataFrame:
        """The probability and the prediction for each row of features."""
        return self.calls_for(decision_scores(classifier, features))

    def calls_for(self, scores: np.ndarray) -> pd.DataFrame:
        """The same for each score."""
        probability = expit(self.slope * scores + self.intercept)
        prediction = (probability >= self.threshold).astype(int)
        return pd.DataFrame({"probability": probability, "prediction": prediction})


def _platt(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Platt's (1999) sigmoid. Its softened targets keep it finite when the classes separate."""
    from scipy.optimize import minimize

    negatives, positives = np.bincount(labels)
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    mean, spread = scores.mean(), max(scores.std(), 1e-9)
    design = np.column_stack([(scores - mean) / spread, np.ones(len(scores))])

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ line
        return (np.logaddexp(0, odds) - targets * odds).sum(), design.T @ (expit(odds) - targets)

    start, bounds = [1, logit(labels.mean())], [(LEAST_SLOPE, None), (None, None)]
    slope, intercept = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return float(slope / spread), float(intercept - slope * mean / spread)


def _reaching(share: float, among: np.ndarray) -> int:
    """How many of a class make up at least this share of it."""
    return max(1, int(np.ceil(share * among.sum() - 1e-9)))
