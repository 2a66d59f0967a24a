"""Runs on the same images: which differ, and how much of the winner's score is luck."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np
import pandas as pd

from glaucolab.errors import UserError
from glaucolab.evaluation.resampling import (
    Z_95,
    independent_cases,
    resampled_weights,
    share_interval,
)
from glaucolab.evaluation.weighted import Ranking


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(metrics: Mapping[str, float], name: str) -> "Estimate":
        """The metric of this name, with its `_low` and `_high`."""
        return Estimate(metrics[name], metrics[f"{name}_low"], metrics[f"{name}_high"])


@dataclass(frozen=True)
class Difference(Estimate):
    """One run's AUC minus another's."""

    p_value: float


class Rivals:
    """Several runs' probabilities, of shape (runs, images), for images with a label and group."""

    def __init__(self, images: pd.DataFrame, probabilities: np.ndarray) -> None:
        self.labels = labels = images["label"].to_numpy(int)
        self.groups, self.probabilities = pd.factorize(images["group"])[0], probabilities
        placements = np.array([_placements(labels, row) for row in probabilities])
        self.aucs = placements[:, labels == 1].mean(axis=1)
        # How far each image moves each run's AUC, to first order, when its weight grows by one.
        self.influence = (placements - self.aucs[:, None]) / np.bincount(labels)[labels]

    def difference(self, first: int, second: int) -> Difference:
        """DeLong's paired test, with the influence summed within groups as Obuchowski does."""
        moves = np.bincount(self.groups, self.influence[first] - self.influence[second])
        error = sqrt(moves @ moves * len(moves) / max(len(moves) - 1, 1))
        gap = float(self.aucs[first] - self.aucs[second])
        p_value = erfc(abs(gap) / max(error, 1e-9) / sqrt(2))
        return Difference(gap, gap - Z_95 * error, gap + Z_95 * error, p_value)

    def tied_with(self, best: int) -> np.ndarray:
        """Which runs the paired test cannot tell from `best`, at 5% with Holm's correction."""
        count = len(self.aucs)
        p_values = np.array([self.difference(best, other).p_value for other in range(count)])
        order = np.argsort(p_values)  # `best` itself comes last, and is not one of the tests
        tests_left = np.maximum(count - 1 - np.arange(count), 1)
        adjusted = np.maximum.accumulate(p_values[order] * tests_left)
        return adjusted[np.argsort(order)] >= 0.05

    def corrected_auc(self, run: int, seed: int = 0) -> Estimate:
        """The AUC to expect of a run that was picked for beating the runs below it.

        Bootstrap bias correction (Tsamardinos et al. 2018): each resample of groups picks its own
        winner, which is then scored on the groups that it left out. The pick goes by first-order
        AUCs, one matrix product for any number of runs; the scores are exact.
        """
        field = np.flatnonzero(self.aucs <= self.aucs[run])
        aucs, influence = self.aucs[field, None], self.influence[field]
        scores: list[float] = []
        for weights in resampled_weights(self.groups, seed):
            winners = field[(aucs + influence @ weights).argmax(axis=0)]
            for winner in np.unique(winners):
                left_out = (weights[:, winners == winner] == 0).astype(float)
                scores.extend(Ranking(self.labels, self.probabilities[winner]).auc(left_out))
        if np.isnan(scores).all():  # too few groups to leave both classes out
            return Estimate(0.5, 0.0, 1.0)
        value = float(min(np.nanmean(scores), self.aucs[run]))
        low, high = np.nanpercentile(scores, (2.5, 97.5))
        if low == high:  # a flawless run scores the same in every resample, yet is not certain
            cases = independent_cases("auc", self.labels, self.groups)
            low, high = share_interval(value, 0, cases)
        return Estimate(value, float(low), float(high))


def paired_difference(first: pd.DataFrame, second: pd.DataFrame) -> Difference:
    """The AUC of one predictions frame minus that of another, on the images that both hold."""
    both = first.merge(second, on="image", suffixes=("", "_second"))
    if both["label"].nunique() < 2 or (both["label"] != both["label_second"]).any():
        raise UserError(
            "The two runs do not share images of both classes under the same labels, so their "
            "AUCs cannot be paired. Run them on the same data."
        )
    return Rivals(both, both[["probability", "probability_second"]].to_numpy(float).T).difference(
        0, 1
    )


def _placements(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each image, the share of the other class that it is ordered correctly against."""
    placements = np.empty(len(labels))
    for ranking in (Ranking(labels, probabilities), Ranking(1 - labels, -probabilities)):
        passed = (ranking.below + ranking.not_above) / 2
        placements[ranking.positives] = passed / len(ranking.negatives)
    return placements
