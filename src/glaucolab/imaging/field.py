"""The camera's field of view: the lit circle of a whole photograph."""

import cv2
import numpy as np


def field_of_view(rgb: np.ndarray) -> np.ndarray | None:
    """Where the retina is (uint8, 0 or 1), or None if it fills the image, as in a disc crop.

    The surround is whatever has the corners' colour, provided that three corners agree on black
    or on white. The convex hull of the rest takes in the retina's own shadows.
    """
    light = cv2.medianBlur(brightest_channel(rgb), 5)
    height, width = light.shape
    inset = min(height, width) // 50
    corners = np.sort(light[np.ix_([inset, -1 - inset], [inset, -1 - inset])], axis=None)
    typical = float(np.percentile(light[::4, ::4], 80))
    if corners[2] <= min(40, 0.3 * typical) and corners[2] - int(corners[0]) <= 8:
        lit = light > corners[2] + 3 + 0.05 * typical
    elif rgb[np.ix_([inset, -1 - inset], [inset, -1 - inset])].min() >= 245:
        lit = rgb.min(axis=2) < 235
    else:
        return None
    regions, _ = cv2.findContours(lit.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not regions:
        return None
    hull = cv2.convexHull(max(regions, key=cv2.contourArea))
    if not 0.1 < cv2.contourArea(hull) / light.size < 0.99:
        return None
    return cv2.fillConvexPoly(np.zeros_like(light), hull, 1)


def brightest_channel(rgb: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
