"""The optic disc's margin: the upright ellipse along which the image darkens outwards."""

from functools import cache

import cv2
import numpy as np

from glaucolab.compiled import kernel
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.resampling import window

# The search runs on a patch in which the guessed disc has this radius. All are in its pixels.
RADIUS = 20
PATCH = 97
SHIFT = 15  # how far the centre may move from the guess
RADII = np.arange(12, 32, dtype=np.float32)
ASPECTS = np.array([0.96, 1.08, 1.22])  # height over width
RAYS = 40
RADIUS_SPREAD = 0.2  # the expected error of the guessed radius, as a share of it
TRUST = 18  # an ellipse's likelihood is its clarity to this power


def outline(rgb: np.ndarray, guess: Disc, drift: float) -> tuple[Disc, float]:
    """The disc near a guess, and how clear its margin is, from 0 to 1.

    `drift` is the expected error of the guessed centre, in radii. Every ellipse is scored, and
    the answer is the mean of the likely ones, which moves less with noise than the best one.
    The radius is that of the circle with the ellipse's area.
    """
    step = guess.radius / RADIUS
    patch = window(rgb, guess.x, guess.y, step * PATCH / 2, PATCH, cv2.BORDER_REPLICATE)
    clarity = _ellipse_scores(*_edges(patch), *_ellipses())

    shifts = np.arange(-SHIFT, SHIFT + 1, dtype=np.float32) / RADIUS
    surprise = (np.log(RADII / RADIUS)[:, None, None] / RADIUS_SPREAD) ** 2
    surprise = surprise + (shifts[:, None] ** 2 + shifts**2) / drift**2
    belief = TRUST * np.log(clarity + 0.01) - surprise / 2
    weights = np.exp(np.maximum(belief - belief.max(), -30))
    weights /= weights.sum()
    x = guess.x + guess.radius * float(weights.sum(axis=(0, 1)) @ shifts)
    y = guess.y + guess.radius * float(weights.sum(axis=(0, 2)) @ shifts)
    radius = step * float(weights.sum(axis=(1, 2)) @ RADII)
    height, width = rgb.shape[:2]
    disc = Disc(min(max(x, 0), width - 1), min(max(y, 0), height - 1), radius)
    return disc, float(clarity.flat[belief.argmax()])


def _edges(patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient without vessels, its length squeezed below 1.

    Red shows the disc's margin and hardly the cup's. Squeezing makes a faint but complete margin
    count for more than a bright cup or a crescent of atrophy.
    """
    light = cv2.transform(patch.astype(np.float32), np.array([[0.9, 0.1, 0]]))
    middle = np.s_[RADIUS:-RADIUS, RADIUS:-RADIUS]
    vessel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    light = cv2.morphologyEx(light, cv2.MORPH_CLOSE, vessel)
    # The black beyond the camera's field makes the sharpest edge of all.
    lit = (light > 0.25 * light[middle].mean()).astype(np.uint8)
    lit = cv2.erode(lit, np.ones((7, 7), np.uint8))
    light = cv2.GaussianBlur(np.log(light + 12), (0, 0), 1)
    dx, dy = cv2.Sobel(light, -1, 1, 0) * lit, cv2.Sobel(light, -1, 0, 1) * lit
    length = cv2.magnitude(dx, dy)
    length += 3 * length[middle].mean() + 0.01
    return dx / length, dy / length


@cache
def _ellipses() -> tuple[np.ndarray, np.ndarray]:
    """Points (radius, aspect, ray, xy) about the first centre, and normals (aspect, ray, xy)."""
    turns = (np.arange(RAYS) + 0.5) * 2 * np.pi / RAYS
    circle = np.c_[np.cos(turns), np.sin(turns)]
    axes = ASPECTS[:, None, None] ** np.array([-0.5, 0.5])
    points = np.rint(RADII[:, None, None, None] * axes * circle) + PATCH // 2 - SHIFT
    normals = circle / axes
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    return points.clip(0, PATCH - 2 * SHIFT - 1).astype(np.int64), normals.astype(np.float32)


@kernel(fastmath=True)
def _ellipse_scores(
    dx: np.ndarray, dy: np.ndarray, points: np.ndarray, normals: np.ndarray
) -> np.ndarray:
    """The mean inward gradient on the best-fitting aspect, by radius and centre (y, x).

    A gradient that is askew to the ellipse counts for less, and for nothing from 45 degrees.
    """
    side = 2 * SHIFT + 1
    scores = np.zeros((len(points), side, side), np.float32)
    # Rows lie end to end, so that one ray's votes for all centres are one vectorised loop.
    inward = np.empty((RAYS, PATCH * PATCH), np.float32)
    total = np.empty(side * PATCH, np.float32)
    dx, dy = dx.ravel(), dy.ravel()
    for aspect in range(len(normals)):
        for ray in range(RAYS):
            cos, sin = normals[aspect, ray, 0], normals[aspect, ray, 1]
            for i in range(PATCH * PATCH):
                askew = abs(dx[i] * sin - dy[i] * cos)
                inward[ray, i] = max(-dx[i] * cos - dy[i] * sin - askew, np.float32(0))
        for radius in range(len(points)):
            total[:] = 0
            for ray in range(RAYS):
                x, y = points[radius, aspect, ray, 0], points[radius, aspect, ray, 1]
                votes = inward[ray, y * PATCH + x :]
                for i in range((side - 1) * PATCH + side):
                    total[i] += votes[i]
            for row in range(side):
                for i in range(side):
                    score = total[row * PATCH + i] / np.float32(RAYS)
                    scores[radius, row, i] = max(scores[radius, row, i], score)
    return scores
