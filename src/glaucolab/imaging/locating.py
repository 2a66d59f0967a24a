"""Roughly where the optic disc is: a bright spot on which the vessels converge."""

from functools import cache

import cv2
import numpy as np

RADIUS = 12  # of a typical disc, in pixels of the image that `disc_evidence` is given
STRIDE = 3  # pixels of that image to one cell of the evidence
_CELLS = RADIUS // STRIDE
WEIGHTS = np.array([1, 1, 1, 1, 1], np.float32)


def cues(rgb: np.ndarray, field: np.ndarray) -> np.ndarray:
    inner = cv2.erode(field, np.ones((5, 5), np.uint8))
    planes = np.log(rgb[..., :2].astype(np.float32) + 12)
    red, green = planes[..., 0], planes[..., 1]
    green = cv2.GaussianBlur(green, (0, 0), 0.7)
    closed = cv2.morphologyEx(green, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    depth = (closed - green) * inner
    # Structure: how much each pixel is a dark line, and its doubled angle.
    xx, yy = cv2.Sobel(green, -1, 2, 0), cv2.Sobel(green, -1, 0, 2)
    upright, oblique = xx - yy, 2 * cv2.Sobel(green, -1, 1, 1)
    depth /= depth[inner > 0].mean() + 1e-3 if inner.any() else 1
    depth = np.sqrt(depth + 1) - 1
    share = depth / (cv2.magnitude(upright, oblique) + 1e-3)
    cover = _cells(inner.astype(np.float32))
    depth, upright, oblique = _cells(depth), _cells(upright * share), _cells(oblique * share)
    cos, sin = _spokes()
    zero = cv2.BORDER_CONSTANT
    converge = -cv2.filter2D(upright, -1, cos, borderType=zero)
    converge -= cv2.filter2D(oblique, -1, sin, borderType=zero)
    trunk = cv2.GaussianBlur(upright, (0, 0), 0.6 * _CELLS, sigmaY=1.5 * _CELLS, borderType=zero)
    dense = _blur(depth, cover, 0.7 * _CELLS) - _blur(depth, cover, 2.5 * _CELLS)
    light = _cells((closed + red) * inner) / 2
    spot = _spot(light, cover)
    return np.stack([converge, trunk, dense, *spot], axis=-1), cover


def _spot(light, cover):
    centre = _blur(light, cover, 0.45 * _CELLS)
    reach = 2 * _CELLS
    padded = np.pad(np.where(cover > 0.5, centre, np.nan), reach, constant_values=np.nan)
    height, width = centre.shape
    turns = np.arange(8) * np.pi / 4
    offsets = np.rint(reach * (1 + np.c_[np.sin(turns), np.cos(turns)])).astype(int)
    around = np.stack([padded[y : y + height, x : x + width] for y, x in offsets])
    least = np.nan_to_num(centre - np.fmax.reduce(around))
    mean = centre - _blur(light, cover, 1.5 * _CELLS)
    return np.tanh(least / 0.2), np.tanh(mean / 0.2)


def locate(rgb: np.ndarray, field: np.ndarray) -> tuple[float, float, float]:
    maps, cover = cues(rgb, field)
    evidence = np.where(cover > 0.5, maps @ WEIGHTS, -9)
    row, column = np.unravel_index(evidence.argmax(), evidence.shape)
    down, across = np.divide(field.shape, evidence.shape)
    return (column + 0.5) * across - 0.5, (row + 0.5) * down - 0.5, float(evidence.max())


def _cells(plane: np.ndarray) -> np.ndarray:
    height, width = (max(1, side // STRIDE) for side in plane.shape)
    whole_cells = plane[: height * STRIDE, : width * STRIDE]
    return cv2.resize(whole_cells, (width, height), interpolation=cv2.INTER_AREA)


def _blur(plane: np.ndarray, cover: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian mean over the field alone; `plane` is already weighted by `cover`."""
    return cv2.GaussianBlur(plane, (0, 0), sigma) / (cv2.GaussianBlur(cover, (0, 0), sigma) + 1e-6)


@cache
def _spokes() -> tuple[np.ndarray, np.ndarray]:
    y, x = np.mgrid[-5 * _CELLS : 5 * _CELLS + 1, -5 * _CELLS : 5 * _CELLS + 1] / _CELLS
    distance, angle = np.hypot(x, y), np.arctan2(y, x)
    weight = np.exp(-((distance / 3) ** 2)) * (1 - np.exp(-((distance / 0.7) ** 2)))
    weight *= 3 / weight.sum()
    return np.float32(weight * np.cos(2 * angle)), np.float32(weight * np.sin(2 * angle))
