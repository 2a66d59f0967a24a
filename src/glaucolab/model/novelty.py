"""Tell when an image's features are unlike those that a model was trained on."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import bdtrc

RATE = 0.05  # the share of images from the training source that count as unfamiliar
NOTABLE = 1 / 3  # the share of a folder that must be unfamiliar, for a note
FOLDS = 5
TRIMMED = 0.1  # the share of a column's values, at each end, that is drawn in to the rest
FURTHEST = 4  # spreads; no one feature counts for more


class Novelty:
    """Knows each feature's usual value and spread, and nothing of any one training image.

    Extreme values are drawn in before they are averaged, so that even an odd image among twenty
    leaves no trace of its own. Principal components would not do: the first points at such an
    image. The cutoff is the distance that a share `RATE` of the training images exceed when their
    group is held out, since a new image comes from a new patient.
    """

    def fit(self, features: np.ndarray, groups: np.ndarray) -> Self:
        features = np.asarray(features, np.float32)
        self.mean_, self.spread_ = _usual(features)
        folds = np.unique(groups, return_inverse=True)[1] % FOLDS
        self.cutoff_ = np.inf
        if folds.any():
            held_out = [
                _distances(features[folds == fold], *_usual(features[folds != fold]))
                for fold in np.unique(folds)
            ]
            self.cutoff_ = float(np.quantile(np.hstack(held_out), 1 - RATE, method="weibull"))
        return self

    def numbers(self) -> dict[str, Any]:
        """All that it has learnt, as JSON."""
        return {
            "mean": self.mean_.tolist(),
            "spread": self.spread_.tolist(),
            "cutoff": self.cutoff_,
        }

    @classmethod
    def of(cls, numbers: Mapping[str, Any]) -> Self:
        """The one that gave these `numbers`."""
        novelty = cls()
        novelty.mean_, novelty.spread_ = np.array([numbers["mean"], numbers["spread"]], np.float32)
        novelty.cutoff_ = numbers["cutoff"]
        return novelty

    def is_unfamiliar(self, features: np.ndarray) -> np.ndarray:
        """One flag a row. A row that holds NaN is unfamiliar."""
        distances = _distances(np.asarray(features, np.float32), self.mean_, self.spread_)
        return ~(distances <= self.cutoff_)


def is_another_source(unfamiliar: int, images: int) -> bool:
    """Whether so many unfamiliar images are too many for chance, and enough to matter."""
    chance = 2 * RATE  # An image may be unfamiliar by its features, or by its camera's traits.
    return unfamiliar >= NOTABLE * images and bdtrc(unfamiliar - 1, images, chance) < 0.01


def _usual(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and spread, winsorised."""
    ordered, trimmed = np.sort(features, axis=0), int(TRIMMED * len(features))
    ordered = ordered.clip(ordered[trimmed], ordered[-1 - trimmed])
    mean, spread = ordered.mean(axis=0), ordered.std(axis=0)
    return mean, np.maximum(spread, 1e-5 * np.abs(mean) + 1e-12)


def _distances(features: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.square((np.abs(features - mean) / spread).clip(max=FURTHEST)).mean(axis=1)
