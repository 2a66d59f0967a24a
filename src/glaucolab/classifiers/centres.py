"""Kernel classifiers for sets whose kernel matrix would not fit, by scikit-learn's `Nystroem`.

Each row is described by its kernel with a random sample of the rows, the centres, and a linear
model is fitted to that. The result has the form of the exact one: a weight for each centre.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.utils import gen_batches

from glaucolab._core.parameters import whole_number
from glaucolab.classifiers.base import BinaryClassifier

CENTRES = 1000
ROWS_AT_A_TIME = 4096


class KernelClassifier(BinaryClassifier):
    """It is exact up to `most_exact` training rows, unless it is given a number of `centres`."""

    centres: int | None
    random_state: int | None
    most_exact: ClassVar[int]

    def check_parameters(self) -> None:
        whole_number("The classifier's centres", self.centres, 1, self.most_exact, also=[None])

    def changes_for(self, images: int) -> dict[str, object]:
        """Every fold then approximates, so the scores that calibrate a model are of its kind."""
        centres = self._centres_for(images)
        return {} if centres == self.centres else {"centres": centres}

    def _centres_for(self, rows: int) -> int | None:
        return self.centres or (CENTRES if rows > self.most_exact else None)

    def _nystroem(self, rows: np.ndarray, gamma: float, centres: int) -> Nystroem:
        count = min(centres, len(rows))
        return Nystroem(gamma=gamma, n_components=count, random_state=self.random_state).fit(rows)


def in_parts(rows: np.ndarray) -> Iterator[slice]:
    """Slices of the rows, each so short that its kernel is small."""
    return iter(gen_batches(len(rows), ROWS_AT_A_TIME))
