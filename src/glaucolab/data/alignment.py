"""Laying one eye over another, and how well they then agree."""

from collections.abc import Iterator

import cv2
import numpy as np

from glaucolab.data.landmarks import CELLS, cell_of

TOLERANCE = 0.012  # of a map's side
FEWEST_ALIGNED_CELLS = 6
FEWEST_SHARED_CELLS = 24


def alignments(first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
    """Moves (2 x 3) that lay some of one eye's landmarks on another's, the likeliest first."""
    if min(len(first), len(second)) < FEWEST_ALIGNED_CELLS:
        return
    first, second = _mutual_matches(first, second)
    yield from _fitted_moves(first, second)
    # Dust and text stand still, and may have outvoted the eye behind them.
    moving = abs(first["place"] - second["place"]) > TOLERANCE
    if _are_spread(first["place"][~moving], second["place"][~moving]) and moving.any():
        yield from _fitted_moves(first[moving], second[moving])


def agreement(first: np.ndarray, second: np.ndarray, move: np.ndarray) -> float:
    """The correlation that 70% of the cells reach when `move` lays one vessel map on another.

    Dust and burnt-in text agree in a few cells only. An eye agrees with itself nearly everywhere.
    """
    side = len(first) // 2  # Halving forgives the pixel or two by which a curved retina is off.
    first, second = _block_means(first, side), _block_means(second, side)
    first = cv2.warpAffine(first, move * [1, 1, side], (side, side))
    overlap = ((first != 0) & (second != 0)).astype(np.float32)
    products = (first * second, first**2, second**2)
    cross, power, other_power = (_block_means(values * overlap, CELLS) for values in products)
    shared = _block_means(overlap, CELLS) > 0.5
    correlations = (cross / np.sqrt(power * other_power + 1e-12))[shared]
    return np.quantile(correlations, 0.3) if len(correlations) >= FEWEST_SHARED_CELLS else 0.0


def _mutual_matches(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks that are each other's closest look-alike, side by side."""
    signs = [np.unpackbits(side["look"], axis=1) - np.float32(0.5) for side in (first, second)]
    likeness = signs[0] @ signs[1].T
    best = likeness.argmax(axis=1)
    mutual = likeness.max(axis=1) == likeness.max(axis=0)[best]
    return first[mutual], second[best[mutual]]


def _fitted_moves(first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
    """A shift, turn and zoom, which few matches fix well; then a move that may also stretch."""
    here, there = _roughly_consistent(first, second)
    if not _are_spread(here, there):
        return
    points = [np.c_[places.real, places.imag] for places in (here, there)]
    for ransac in (cv2.estimateAffinePartial2D, cv2.estimateAffine2D):
        move, inliers = ransac(points[0], points[1], ransacReprojThreshold=TOLERANCE, maxIters=100)
        fits = inliers.ravel() > 0
        if _are_spread(here[fits], there[fits]):
            yield move


def _roughly_consistent(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each match proposes a move by its arrows; keep the places that back the best proposal."""
    zoom = second["arrow"] / first["arrow"]
    steps, moved = (side["place"] - side["place"][:, None] for side in (first, second))
    backs = abs(moved - zoom[:, None] * steps) < TOLERANCE + 0.25 * abs(moved)
    backs &= abs(zoom - zoom[:, None]) < 0.4 * abs(zoom)
    backers = backs[backs.sum(axis=1).argmax()]
    return first["place"][backers], second["place"][backers]


def _are_spread(here: np.ndarray, there: np.ndarray) -> bool:
    return min(len(set(cell_of(places))) for places in (here, there)) >= FEWEST_ALIGNED_CELLS


def _block_means(values: np.ndarray, blocks: int) -> np.ndarray:
    return cv2.resize(values, (blocks, blocks), interpolation=cv2.INTER_AREA)
