"""An image's landmarks: the forks and bends of its vessels, and how each of them looks."""

import cv2
import numpy as np

SIDE = 256
CELLS = 16  # along the longer side
MOST_LANDMARKS = 320
MOST_IN_A_CELL = 5

# Points of the plane are complex numbers, in units of the image's longer side. An arrow holds a
# landmark's size and direction, so that the ratio of two arrows is a zoom and a turn.
LANDMARK = np.dtype([("place", "c8"), ("arrow", "c8"), ("look", "u1", 32)])


def find_landmarks(rgb: np.ndarray) -> np.ndarray:
    """ORB keypoints (Rublee et al. 2011) of the green channel's contrast, as `LANDMARK` records."""
    height, width = rgb.shape[:2]
    shape = [max(8, round(SIDE * length / max(height, width))) for length in (width, height)]
    small = cv2.resize(rgb, shape, interpolation=cv2.INTER_AREA)
    field = _field_of_view(small)
    contrast = _local_contrast(small[..., 1].astype(np.float32), field.astype(np.float32))
    orb = cv2.ORB.create(2 * MOST_LANDMARKS, 1.25, nlevels=5, edgeThreshold=12, fastThreshold=15)
    points, looks = orb.detectAndCompute(contrast, 255 * _shrink(field, 4))
    if not points:
        return np.zeros(0, LANDMARK)
    x, y, size, angle, strength = np.array([(*p.pt, p.size, p.angle, p.response) for p in points]).T
    landmarks = np.zeros(len(points), LANDMARK)
    landmarks["place"] = (x + 1j * y) / SIDE
    landmarks["arrow"] = size / SIDE * np.exp(1j * np.radians(angle))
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


def _field_of_view(rgb: np.ndarray) -> np.ndarray:
    """The lit part, less a margin: the rim and its notch belong to the camera, not to the eye."""
    brightness = np.maximum(rgb[..., 0], rgb[..., 1])
    return _shrink((brightness > 0.3 * brightness.mean()).astype(np.uint8), 3)


def _shrink(mask: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.erode(mask, np.ones((2 * pixels + 1,) * 2, np.uint8))


def _local_contrast(green: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Each pixel's difference from its surroundings, relative to their spread; flat off field."""

    def blur(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (17, 17), 4)

    weight = field / (blur(field) + 1e-6)
    detail = field * green - weight * blur(field * green)
    power = weight * blur(detail**2)
    contrast = detail / np.sqrt(power + power.mean() + 0.1)
    return cv2.GaussianBlur(np.clip(128 + 45 * contrast, 0, 255).astype(np.uint8), (0, 0), 0.9)
