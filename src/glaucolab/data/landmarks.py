"""An eye's landmarks: the forks and bends of its vessels, and how each of them looks."""

import cv2
import numpy as np

CELLS = 16  # along each side of the grid that is laid over a vessel map
MOST_LANDMARKS = 320
MOST_IN_A_CELL = 5

# Points of the plane are complex numbers, in units of the map's side. An arrow holds a landmark's
# size and direction, so that the ratio of two arrows is a zoom and a turn.
LANDMARK = np.dtype([("place", "c8"), ("arrow", "c8"), ("look", "u1", 32)])


def find_landmarks(vessels: np.ndarray) -> np.ndarray:
    """The ORB keypoints (Rublee et al. 2011) of a vessel map, as `LANDMARK` records."""
    away_from_rim = cv2.erode(np.uint8(255) * (vessels != 0), np.ones((9, 9), np.uint8))
    orb = cv2.ORB.create(2 * MOST_LANDMARKS, 1.25, nlevels=5, edgeThreshold=12, fastThreshold=15)
    points, looks = orb.detectAndCompute((128 + 45 * vessels).astype(np.uint8), away_from_rim)
    if not points:
        return np.zeros(0, LANDMARK)
    x, y, size, angle, strength = np.array([(*p.pt, p.size, p.angle, p.response) for p in points]).T
    landmarks = np.zeros(len(points), LANDMARK)
    landmarks["place"] = (x + 1j * y) / len(vessels)
    landmarks["arrow"] = size * np.exp(1j * np.radians(angle)) / len(vessels)
    landmarks["look"] = looks
    return _spread_out(landmarks[np.argsort(-strength, kind="stable")])


def cell_of(places: np.ndarray) -> np.ndarray:
    """The number of the grid cell in which each place lies."""
    return (places.real * CELLS).astype(int) * CELLS + (places.imag * CELLS).astype(int)


def _spread_out(strongest_first: np.ndarray) -> np.ndarray:
    """Keep a few in each cell, so that burnt-in text or a lesion cannot crowd out the vessels."""
    cells = cell_of(strongest_first["place"])
    order = np.argsort(cells, kind="stable")
    rank_in_cell = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    return strongest_first[np.sort(order[rank_in_cell < MOST_IN_A_CELL])[:MOST_LANDMARKS]]
