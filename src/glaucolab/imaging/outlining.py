"""The optic disc's margin: the circle along which the image darkens outwards."""

import cv2
import numpy as np

from glaucolab.compiled import kernel
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.resampling import window

RADIUS = 20  # of the guessed disc, in pixels of the patch that is searched
SIZE = 96
_TURNS = (np.arange(40) + 0.5) * 2 * np.pi / 40
_RAYS = np.float32([np.cos(_TURNS), np.sin(_TURNS)]).T.copy()


def outline(rgb: np.ndarray, guess: Disc, drift: float, spread: float) -> tuple[Disc, float]:
    step = guess.radius / RADIUS
    patch = window(rgb, guess.x, guess.y, step * SIZE / 2, SIZE, cv2.BORDER_REPLICATE)
    patch = cv2.morphologyEx(patch, cv2.MORPH_CLOSE, cv2.getStructuringElement(2, (9, 9)))
    light = np.log(patch.astype(np.float32) @ np.float32([0.8, 0.2, 0]) + 12)
    light = cv2.GaussianBlur(light, (0, 0), 1.0)
    dx, dy = cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1)
    size = cv2.magnitude(dx, dy)
    size += 2 * size[18:-18, 18:-18].mean() + 0.01
    radii = np.arange(13, 31, dtype=np.float32)
    scores = _circle_scores(dx / size, dy / size, radii, 16, _RAYS)
    shifts = np.arange(-16, 17) / RADIUS
    prior = np.log(radii / RADIUS)[:, None, None] ** 2 / spread**2
    prior = prior + (shifts[:, None] ** 2 + shifts**2) / drift**2
    best = np.unravel_index((scores * np.exp(-0.05 * prior)).argmax(), scores.shape)
    x, y = guess.x + shifts[best[2]] * guess.radius, guess.y + shifts[best[1]] * guess.radius
    return Disc(float(x), float(y), float(radii[best[0]] * step)), float(scores[best])


@kernel(fastmath=True)
def _circle_scores(
    dx: np.ndarray, dy: np.ndarray, radii: np.ndarray, reach: int, rays: np.ndarray
) -> np.ndarray:
    side = 2 * reach + 1
    first = len(dx) // 2 - reach
    scores = np.zeros((len(radii), side, side), np.float32)
    for k in range(len(radii)):
        for ray in range(len(rays)):
            cos, sin = rays[ray, 0], rays[ray, 1]
            left = int(first + radii[k] * cos)
            top = int(first + radii[k] * sin)
            for row in range(side):
                across, down, out = dx[top + row, left:], dy[top + row, left:], scores[k, row]
                for i in range(side):
                    inward = -across[i] * cos - down[i] * sin
                    askew = abs(across[i] * sin - down[i] * cos)
                    out[i] += max(inward - askew, np.float32(0))
    return scores / len(rays)
