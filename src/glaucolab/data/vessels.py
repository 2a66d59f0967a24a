"""A small picture of an eye's vessels, whatever the photograph's size, colour and lighting."""

import cv2
import numpy as np

SIDE = 256


def vessel_map(rgb: np.ndarray) -> np.ndarray:
    """How far green differs from its surroundings, relative to their spread.

    The image keeps its aspect in the corner of a square map, which is 0 wherever no retina shows.
    """
    height, width = rgb.shape[:2]
    width, height = (max(1, round(SIDE * side / max(width, height))) for side in (width, height))
    small = np.zeros((SIDE, SIDE, 3), np.uint8)
    small[:height, :width] = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
    field = _field_of_view(small)
    green = small[..., 1] * field
    weight = field / (_blur(field) + 1e-6)
    detail = green - weight * _blur(green)
    power = weight * _blur(detail**2)
    contrast = detail / np.sqrt(power + power.mean() + 0.1)
    return cv2.GaussianBlur(contrast.clip(-2.8, 2.8), (5, 5), 0.9) * field


def _field_of_view(rgb: np.ndarray) -> np.ndarray:
    """The lit part, less a margin: the rim and its notch belong to the camera, not to the eye."""
    brightness = np.maximum(rgb[..., 0], rgb[..., 1])
    lit = brightness > 0.3 * brightness.mean()
    return cv2.erode(lit.astype(np.uint8), np.ones((7, 7), np.uint8)).astype(np.float32)


def _blur(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (17, 17), 4)
