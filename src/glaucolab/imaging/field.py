"""The camera's field of view: the lit circle of a whole photograph."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class Field:
    """The part of an image that shows retina."""

    mask: np.ndarray  # uint8, 0 or 1
    is_round: bool  # false for a crop, also when it is padded with black


def field_of_view(rgb: np.ndarray) -> Field:
    """The field of a thumbnail: the convex hull of what is not surround, shadows included."""
    # Opening removes burnt-in text and the notch that marks the top of the field.
    lit = cv2.morphologyEx(_lit(rgb).astype(np.uint8), cv2.MORPH_OPEN, np.ones((11, 11), np.uint8))
    regions, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = np.zeros_like(lit)
    if large := [region for region in regions if cv2.contourArea(region) > 0.03 * lit.size]:
        cv2.fillConvexPoly(mask, cv2.convexHull(np.vstack(large)), 1)
    if (area := cv2.countNonZero(mask)) < 0.1 * mask.size:
        return Field(np.ones_like(mask), is_round=False)
    _, _, width, height = cv2.boundingRect(mask)
    return Field(mask, is_round=area < 0.97 * width * height)


def _lit(rgb: np.ndarray) -> np.ndarray:
    """What differs from the surround. There is one if three corners agree on black, or white."""
    red, green, blue = cv2.split(rgb)
    brightest = cv2.medianBlur(np.maximum(np.maximum(red, green), blue), 5)
    darkest = np.minimum(np.minimum(red, green), blue)
    inset = min(red.shape) // 100
    corners = np.ix_([inset, -1 - inset], [inset, -1 - inset])
    blackest, _, black, _ = np.sort(brightest[corners], axis=None).tolist()
    typical = np.percentile(brightest[::4, ::4], 80)
    if black <= min(40, 0.35 * typical) and black - blackest <= 8:
        return brightest > black + 2 + 0.12 * typical  # above the halo that glare casts
    if np.sort(darkest[corners], axis=None)[1] >= 245:
        return darkest < 235
    return np.ones(red.shape, bool)
