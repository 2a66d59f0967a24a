"""Laying one view over another, and how well they then agree."""

from collections.abc import Iterator

import cv2
import numpy as np

from glaucolab.data.same_eye.views import vessel_map

CELLS = 12  # along each side of the grid that is laid over a view
TOLERANCE = 0.015  # of a view's side
MOST_MATCHES = 64
FEWEST_ALIGNED_CELLS = 6
FEWEST_SHARED_CELLS = 24


def alignments(first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
    """Moves (2 x 3) that lay some of one view's landmarks on another's, the likeliest first."""
    if min(len(first), len(second)) < FEWEST_ALIGNED_CELLS:
        return
    first, second, mirrored = _mutual_matches(first, second)
    yield from _fitted_moves(first, second, mirrored)
    # Dust and text stand still, and may have outvoted the eye behind them.
    moving = abs(first["place"] - second["place"]) > TOLERANCE
    if _are_spread(first["place"][~moving], second["place"][~moving]) and moving.any():
        yield from _fitted_moves(first[moving], second[moving], mirrored[moving])


def agreement(first: np.ndarray, second: np.ndarray, move: np.ndarray) -> float:
    """The correlation of the vessels that most cells reach when `move` lays one view on another.

    Dust and burnt-in text agree in a few cells only. An eye agrees with itself nearly everywhere.
    """
    if abs(np.linalg.det(move[:, :2])) * len(second) ** 2 < len(first) ** 2:
        first, second, move = second, first, cv2.invertAffineTransform(move)
    # Now `first` shows the eye smaller, so both can be seen with its sharpness.
    to_second = move * len(second) / [len(first), len(first), 1]
    to_second[:, 2] += to_second[:, :2].sum(axis=1) / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    second = cv2.warpAffine(second, to_second, first.shape, flags=flags, borderValue=np.nan)
    first, second = vessel_map(first + 0 * second), vessel_map(second + 0 * first)
    products = (first * second, first**2, second**2, (first != 0).astype(np.float32))
    cross, power, other_power, overlap = (
        cv2.resize(values, (CELLS, CELLS), interpolation=cv2.INTER_AREA) for values in products
    )
    correlations = np.sort((cross / np.sqrt(power * other_power + 1e-12))[overlap > 0.5])
    if len(correlations) < FEWEST_SHARED_CELLS:
        return 0.0
    return float(correlations[int(0.3 * len(correlations))])


def _mutual_matches(
    first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The landmarks that are each other's closest look-alike, and which are so in a mirror."""
    even, odd = (_signs(first[half]) @ _signs(second[half]).T for half in ("even", "odd"))
    likeness = even + abs(odd)
    best = likeness.argmax(axis=1)
    highest = likeness[np.arange(len(first)), best]
    mutual = np.flatnonzero(highest == likeness.max(axis=0)[best])
    mutual = mutual[np.argsort(-highest[mutual], kind="stable")[:MOST_MATCHES]]
    return first[mutual], second[best[mutual]], odd[mutual, best[mutual]] < 0


def _fitted_moves(
    first: np.ndarray, second: np.ndarray, mirrored: np.ndarray
) -> Iterator[np.ndarray]:
    """A shift, turn and zoom, which few matches fix well; then a move that may also stretch."""
    here, arrows = (np.where(mirrored, first[key].conj(), first[key]) for key in ("place", "arrow"))
    there, zoom = second["place"], second["arrow"] / arrows
    # Each match proposes a move by its arrows; keep the matches that back the best proposal.
    steps, moved = here - here[:, None], there - there[:, None]
    backs = abs(moved - zoom[:, None] * steps) < TOLERANCE + 0.25 * abs(moved)
    backs &= (abs(zoom - zoom[:, None]) < 0.4 * abs(zoom)) & (mirrored == mirrored[:, None])
    best = backs.sum(axis=1).argmax()
    here, there = here[backs[best]], there[backs[best]]
    if not _are_spread(first["place"][backs[best]], there):
        return
    points = [np.c_[places.real, places.imag] for places in (here, there)]
    for ransac in (cv2.estimateAffinePartial2D, cv2.estimateAffine2D):
        move, inliers = ransac(points[0], points[1], ransacReprojThreshold=TOLERANCE, maxIters=100)
        fits = inliers.ravel() > 0
        if _are_spread(here[fits], there[fits]):
            yield move * [1, -1 if mirrored[best] else 1, 1]


def _are_spread(here: np.ndarray, there: np.ndarray) -> bool:
    cells = (
        np.floor(places.view(np.float32) * CELLS).view(np.complex64)
        for places in (here.copy(), there.copy())
    )
    return min(len(set(side.tolist())) for side in cells) >= FEWEST_ALIGNED_CELLS


def _signs(bits: np.ndarray) -> np.ndarray:
    return np.unpackbits(bits, axis=1) - np.float32(0.5)
