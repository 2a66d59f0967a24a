"""Whether two images show one eye: no two eyes have the same vessels."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from glaucolab.data.landmarks import cell_of
from glaucolab.data.shortlist import shortlists
from glaucolab.parallel import parallel_map

TOLERANCE = 0.012  # of the image's side
ENOUGH_CELLS = 12
MISSES = 3


def same_eye_pairs(landmarks: Sequence[np.ndarray]) -> list[tuple[int, int]]:
    """The pairs of images that show one eye, given each image's landmarks."""
    candidates = shortlists(landmarks)

    @cache
    def is_pair(first: int, second: int) -> bool:
        return is_same_eye(landmarks[first], landmarks[second])

    def pairs_of(image: int) -> list[tuple[int, int]]:
        pairs = []
        for tried, other in enumerate(candidates[image], 1):
            pair = min(image, other), max(image, other)
            if is_pair(*pair):
                pairs.append(pair)
            elif tried - len(pairs) == MISSES:
                break
        return pairs

    found = parallel_map(pairs_of, range(len(landmarks)), "Comparing eyes")
    return sorted({pair for pairs in found for pair in pairs})


def is_same_eye(first: np.ndarray, second: np.ndarray) -> bool:
    if min(len(first), len(second)) < ENOUGH_CELLS:
        return False
    here, there = (side["place"] for side in _aligned(*_mutual_matches(first, second)))
    cells = min(len(set(cell_of(here))), len(set(cell_of(there))))
    return cells >= 2 * ENOUGH_CELLS or (
        cells >= ENOUGH_CELLS and np.median(abs(here - there)) > TOLERANCE
    )


def _mutual_matches(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks that are each other's closest look-alike, side by side."""
    signs = [np.unpackbits(s["look"], axis=1) - np.float32(0.5) for s in (first, second)]
    likeness = signs[0] @ signs[1].T
    best = likeness.argmax(axis=1)
    mutual = likeness.max(axis=1) == likeness.max(axis=0)[best]
    return first[mutual], second[best[mutual]]


def _aligned(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most matches that one shift, turn and zoom explains."""
    # Each match proposes a rough transform by its arrows. RANSAC refines the best supported one.
    zoom = second["arrow"] / first["arrow"]
    steps, moved = (side["place"] - side["place"][:, None] for side in (first, second))
    agrees = abs(moved - zoom[:, None] * steps) < TOLERANCE + 0.25 * abs(moved)
    agrees &= abs(zoom - zoom[:, None]) < 0.4 * abs(zoom)
    rough = np.flatnonzero(agrees[agrees.sum(axis=1).argmax()])
    if len(rough) < 6:
        return first[:0], second[:0]
    places = [np.c_[p.real, p.imag] for p in (first["place"][rough], second["place"][rough])]
    _, fits = cv2.estimateAffinePartial2D(*places, ransacReprojThreshold=TOLERANCE, maxIters=100)
    exact = rough[fits.ravel() > 0]
    return first[exact], second[exact]
