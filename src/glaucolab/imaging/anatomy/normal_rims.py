"""The rim's width around the clock in normal eyes. `python -m training normal-rims` measures it."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

TABLE = Path(__file__).with_name("normal_rims.csv")  # hours as in a right eye, and percentiles
PERCENTILES = (5, 50, 95)


def normal_rims(hours: ArrayLike, eye: str | None) -> np.ndarray:
    """The 5th, 50th and 95th percentile of `rim_widths` in eyes without glaucoma.

    Parameters
    ----------
    hours
        Directions as on a clock that is laid on the image: 12 is up, and 3 is to the right.
    eye
        "left" or "right". With None, the range covers both.

    Returns
    -------
    Three rows, with a width for each hour.

    Examples
    --------
    >>> low, median, high = normal_rims([6], "right")[:, 0]
    >>> bool(0 < low < median < high < 0.5)
    True
    """
    known, *curves = _table()
    right, left = (
        np.array([np.interp(sign * np.asarray(hours), known, c, period=12) for c in curves])
        for sign in (1, -1)
    )
    if eye:
        return right if eye == "right" else left
    both = np.array([right, left])
    return np.array([both[:, 0].min(axis=0), both[:, 1].mean(axis=0), both[:, 2].max(axis=0)])


@cache
def _table() -> np.ndarray:
    return np.loadtxt(TABLE, delimiter=",", skiprows=1).T
