"""Roughly where the optic disc is: a bright spot on which the vessels converge."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

RADIUS = 14  # of the disc that is looked for, in pixels of the image given to `locate`
STRIDE = 3  # pixels to a cell of the maps
CONTENDS = 2.5  # the shortfall up to which a spot deserves a closer look
_REACH = 4  # the unit of the filters, in cells: a small disc's radius


@dataclass(frozen=True)
class Spot:
    """A likely place for the disc."""

    x: float
    y: float
    vessels: float  # the vessels' evidence: about 0 on plain retina, and 2 on a disc
    shortfall: float  # how far all its evidence is below the likeliest spot's


def locate(rgb: np.ndarray, field: np.ndarray) -> list[Spot]:
    """The likeliest spots, best first, in the field (uint8, 0 or 1) of a small image.

    The cues' weights were tuned on model-labelled centres in HYGD.
    """
    inner = cv2.erode(field, np.ones((7, 7), np.uint8), borderValue=0)
    cover = _cells(inner.astype(np.float32))
    red = np.log(rgb[..., 0] + np.float32(12))
    green = cv2.GaussianBlur(np.log(rgb[..., 1] + np.float32(12)), (0, 0), 0.7)
    vessel_free = cv2.morphologyEx(green, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))

    vessels = _vessel_evidence(green, vessel_free, inner, cover)
    brightness = _brightness_evidence(_cells((vessel_free + red) / 2 * inner), cover)
    evidence = np.where(cover > 0.5, vessels + brightness + _prior(cover), -100)
    is_peak = evidence == cv2.dilate(evidence, np.ones((_REACH + 1, _REACH + 1), np.uint8))
    shortfall = evidence.max() - evidence
    peaks = np.argwhere(is_peak & (shortfall < CONTENDS))
    return [
        Spot(STRIDE * x + 1, STRIDE * y + 1, vessels.item(y, x), shortfall.item(y, x))
        for y, x in peaks[shortfall[*peaks.T].argsort(kind="stable")[:3]].tolist()
    ]


def _vessel_evidence(
    green: np.ndarray, vessel_free: np.ndarray, inner: np.ndarray, cover: np.ndarray
) -> np.ndarray:
    """At the disc, vessels are dense, their trunks stand upright, and the rest point at it."""
    depth = vessel_free - green
    depth = (np.sqrt(1 + depth / (cv2.mean(depth, inner)[0] + 1e-3)) - 1) * inner
    # The Hessian gives each line's direction as a doubled angle, so that directions can be added.
    upright = cv2.Sobel(green, -1, 2, 0) - cv2.Sobel(green, -1, 0, 2)
    oblique = 2 * cv2.Sobel(green, -1, 1, 1)
    share = depth / (cv2.magnitude(upright, oblique) + 1e-3)
    depth, upright, oblique = _cells(depth), _cells(upright * share), _cells(oblique * share)

    zero = cv2.BORDER_CONSTANT
    density = _local_mean(depth, cover, 0.7) - _local_mean(depth, cover, 2.5)
    trunks = cv2.GaussianBlur(upright, (0, 0), 0.6 * _REACH, sigmaY=1.5 * _REACH, borderType=zero)
    convergence = sum(
        cv2.filter2D(lines, -1, spokes, borderType=zero)
        for lines, spokes in zip((upright, oblique), _spokes(), strict=True)
    )
    return 1.5 * density + 4.5 * trunks + 14 * convergence


def _brightness_evidence(light: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """The disc is brighter than its surroundings on every side; glare is only on some."""
    centre = _local_mean(light, cover, 0.45)
    padded = np.pad(np.where(cover > 0.5, centre, -np.inf), 2 * _REACH, constant_values=-np.inf)
    turns = np.arange(8) * np.pi / 4
    offsets = np.rint(2 * _REACH * (1 + np.c_[np.sin(turns), np.cos(turns)])).astype(int)
    height, width = centre.shape
    brightest = np.max([padded[y : y + height, x : x + width] for y, x in offsets], axis=0)
    around = _local_mean(light, cover, 1.5)
    over_brightest = centre - np.where(np.isfinite(brightest), brightest, around)
    # Saturation keeps a dazzling spot from outvoting the vessels.
    return 1.2 * np.tanh(over_brightest / 0.2) + 1.8 * np.tanh((centre - around) / 0.2)


def _prior(cover: np.ndarray) -> np.ndarray:
    """Photographers keep the disc off the rim, and near the horizontal midline."""
    rows = np.arange(len(cover), dtype=np.float32)[:, None] / len(cover)
    midline = (rows * cover).sum() / (cover.sum() + 1e-6)
    inland = cv2.GaussianBlur(cover, (0, 0), _REACH, borderType=cv2.BORDER_CONSTANT)
    return 1.5 * inland - 18 * (rows - midline) ** 2


def _cells(plane: np.ndarray) -> np.ndarray:
    height, width = (max(1, side // STRIDE) for side in plane.shape)
    whole_cells = plane[: height * STRIDE, : width * STRIDE]
    return cv2.resize(whole_cells, (width, height), interpolation=cv2.INTER_AREA)


def _local_mean(plane: np.ndarray, cover: np.ndarray, width: float) -> np.ndarray:
    """A Gaussian mean over the field alone; `plane` is already weighted by `cover`."""
    total, weight = (cv2.GaussianBlur(each, (0, 0), width * _REACH) for each in (plane, cover))
    return total / (weight + 1e-6)


@cache
def _spokes() -> tuple[np.ndarray, np.ndarray]:
    """The doubled angle of a line that points at the middle, weighted by its distance."""
    y, x = np.mgrid[-5 * _REACH : 5 * _REACH + 1, -5 * _REACH : 5 * _REACH + 1] / _REACH
    distance, angle = np.hypot(x, y), 2 * np.arctan2(y, x)
    weight = np.exp(-((distance / 3) ** 2)) * (1 - np.exp(-((distance / 0.7) ** 2)))
    weight /= -weight.sum()
    return (weight * np.cos(angle)).astype(np.float32), (weight * np.sin(angle)).astype(np.float32)
