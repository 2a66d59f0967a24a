"""Joins the image and the covariates, in a logistic regression on the classifier's score and them.

The image enters as one number, so a few columns are not drowned by thousands of features, whatever
the classifier. No classifier sees a covariate, so none can keep a patient's values.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from glaucolab._core.errors import UserError
from glaucolab.data.covariates import Cell, Covariate, Value, Values, level_key
from glaucolab.model.storage.runtime.answers import FAR, INCOMPLETE, UNREADABLE

FEWEST = 5  # training images: a level with fewer gets no weight, and extremes are drawn in to them
FURTHEST = 4  # standard deviations; a number counts for no more, unless `FEWEST` were further out
# The standard deviation of the ridge penalty's prior for the image's weight: next to no penalty.
IMAGE_PRIOR = 10.0


@dataclass(frozen=True)
class Coding:
    """One covariate as centred columns. What is empty or unknown is 0: the training average."""

    covariate: Covariate
    levels: list[str]  # of a category: one column each
    means: list[float]
    spread: float = 1.0
    limits: tuple[float, float] = (0.0, 1.0)

    @classmethod
    def fit(cls, covariate: Covariate, values: Sequence[Value]) -> Self:
        known = [value for value in values if value is not None]
        if covariate.kind == "category":
            counts = Counter(level_key(str(value)) for value in known)
            levels = sorted(level for level, count in counts.items() if count >= FEWEST)
            total = sum(counts[level] for level in levels)
            return cls(covariate, levels, [counts[level] / total for level in levels])
        if len(known) < 2 * FEWEST:
            return cls(covariate, [], [])
        ordered = np.sort(np.array(known, float))
        low, high = float(ordered[FEWEST - 1]), float(ordered[-FEWEST])
        usual = ordered.clip(low, high)  # so that a mistyped 210 does not flatten the rest
        mean, spread = float(usual.mean()), float(usual.std())
        limits = min(low, mean - FURTHEST * spread), max(high, mean + FURTHEST * spread)
        return cls(covariate, [], [mean], spread if high > low else 1.0, limits)

    def columns(self, values: Sequence[Value]) -> np.ndarray:
        coded = np.zeros((len(values), len(self.means)))
        for row, value in enumerate(values):
            if self.knows(value):
                is_level = isinstance(value, str)
                own = np.equal(self.levels, level_key(str(value))) if is_level else np.array(value)
                coded[row] = (own.astype(float).clip(*self.limits) - self.means) / self.spread
        return coded

    def knows(self, value: Value) -> bool:
        if isinstance(value, str):
            return level_key(value) in self.levels
        return value is not None and bool(self.means)

    def is_far(self, value: Value) -> bool:
        return isinstance(value, float) and not self.limits[0] <= value <= self.limits[1]


@dataclass(frozen=True)
class Combiner:
    """It holds averages and weights, and nothing of any one patient."""

    codings: list[Coding]
    weights: list[list[float]]  # in log odds, for each coding's columns
    image_weight: float = 0.0  # of the classifier's score
    intercept: float = 0.0

    @classmethod
    def fit(
        cls,
        covariates: Sequence[Covariate],
        rows: Sequence[Values],
        scores: np.ndarray,
        labels: np.ndarray,
        prior: float,
    ) -> Self:
        """Fit on the scores that the images got while they were held out.

        `prior` is the standard deviation of a covariate's weight: less is a stronger penalty.
        """
        from sklearn.linear_model import LogisticRegression

        codings = [Coding.fit(c, [row[c.name] for row in rows]) for c in covariates]
        blocks = cls(codings, [])._blocks(rows)
        varies = scores.std() > 1e-9
        for scale in (IMAGE_PRIOR / scores.std() if varies else 0.0, 0.0):
            design = np.column_stack([scale * (scores - scores.mean()), prior * np.hstack(blocks)])
            fitted = LogisticRegression(solver="newton-cholesky", tol=1e-8).fit(design, labels)
            image, *rest = fitted.coef_[0].tolist()
            if image >= 0:  # A score that runs backwards does so by chance, and is left out.
                break
        ends = np.cumsum([block.shape[1] for block in blocks])
        weights = [part.tolist() for part in np.split(prior * np.array(rest), ends[:-1])]
        intercept = fitted.intercept_[0] - image * scale * scores.mean()
        return cls(codings, weights, float(image * scale), float(intercept))

    @property
    def covariates(self) -> list[Covariate]:
        return [coding.covariate for coding in self.codings]

    def terms(self, rows: Sequence[Values], scores: np.ndarray) -> np.ndarray:
        """What the image, and then each covariate, adds to each row's log odds."""
        each = (block @ w for block, w in zip(self._blocks(rows), self.weights, strict=True))
        return np.column_stack([self.image_weight * scores, *each])

    def log_odds(self, rows: Sequence[Values], scores: np.ndarray) -> np.ndarray:
        return self.terms(rows, scores).sum(axis=1) + self.intercept

    def read(self, cells: Mapping[str, Value]) -> tuple[Values, str | None]:
        """One image's cells as values, and the status that they call for, if any."""
        values: dict[str, Value] = dict.fromkeys(c.name for c in self.covariates)
        try:
            for covariate in self.covariates:
                cell = cells[covariate.name]
                text = "" if cell is None else str(cell)
                (values[covariate.name],) = covariate.read([Cell(text, f'"{covariate.name}"')])
        except UserError as error:
            return values, f"{UNREADABLE}: {error}"
        pairs = [(coding, values[coding.covariate.name]) for coding in self.codings]
        if not all(coding.knows(value) for coding, value in pairs):
            return values, INCOMPLETE
        return values, FAR if any(coding.is_far(value) for coding, value in pairs) else None

    def _blocks(self, rows: Sequence[Values]) -> list[np.ndarray]:
        return [c.columns([row[c.covariate.name] for row in rows]) for c in self.codings]
