"""Where the optic disc is, by the votes of a small network. The folder `training` makes it."""

import math
from pathlib import Path

import cv2
import numpy as np

from glaucolab.imaging.anatomy.networks import run_mirrored
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.resampling import window

NETWORK = Path(__file__).with_name("disc_finder.onnx")
SIZE = 112  # pixels across a view
CLOSE_SPAN = 2.2  # disc radii to each side, in a close view
CLOSE_VIEWS = 3  # at most
SETTLED = 0.15  # radii; after a smaller step, the next would be about 0.02

# Each square cell of a view votes. These are their centres (x, y), and the units of their votes.
CELLS = np.mgrid[3.5:SIZE:8, 3.5:SIZE:8][::-1].reshape(2, -1).T.astype(np.float32)
OFFSET_UNIT, RADIUS_UNIT = 16, 20  # pixels


def locate(rgb: np.ndarray, small: np.ndarray, field: np.ndarray) -> tuple[Disc, float]:
    """The disc and its probability, given an image, its thumbnail, and the thumbnail's field.

    A view of the whole field says where to look. Close views follow until the disc settles.
    """
    disc = locate_roughly(small, field)[0].resized(small.shape, rgb.shape)
    for _ in range(CLOSE_VIEWS):
        guess = disc
        disc, probability = _look(rgb, field, guess, CLOSE_SPAN)
        moved = math.hypot(disc.x - guess.x, disc.y - guess.y) + abs(disc.radius - guess.radius)
        if moved < SETTLED * disc.radius:
            break
    return disc, probability


def locate_roughly(small: np.ndarray, field: np.ndarray) -> tuple[Disc, float]:
    """The disc in a thumbnail and its probability, by one view of its whole field."""
    left, top, width, height = cv2.boundingRect(field)
    everything = Disc(left + (width - 1) / 2, top + (height - 1) / 2, max(width, height) / 2)
    return _look(small, field, everything, span=1)


def standardised(view: np.ndarray, field: np.ndarray) -> np.ndarray:
    """The network's input: each colour's spread within the field is 1, and the outside is 0."""
    mean, deviation = np.array(cv2.meanStdDev(view, mask=field), np.float32)[..., None]
    return np.clip((np.array(cv2.split(view)) - mean) / (deviation + 2), -4, 4) * field


def _look(rgb: np.ndarray, field: np.ndarray, about: Disc, span: float) -> tuple[Disc, float]:
    """The disc in the view that reaches `span` radii about a circle."""
    view = _view(rgb, about, span)
    lit = _view(255 * field, about.resized(rgb.shape, field.shape), span) > 200
    x, y, radius, probability = _count(_votes(standardised(view, lit.astype(np.uint8))))
    step = 2 * span * about.radius / SIZE
    height, width = rgb.shape[:2]
    x = min(max(about.x + step * x, 0), width - 1)
    y = min(max(about.y + step * y, 0), height - 1)
    return Disc(x, y, min(step * radius, max(height, width))), probability


def _view(image: np.ndarray, about: Disc, span: float) -> np.ndarray:
    return window(image, about.x, about.y, span * about.radius, SIZE, cv2.BORDER_CONSTANT)


def _votes(view: np.ndarray) -> np.ndarray:
    """Each cell's probability, centre (x, y) from the view's middle, and radius: (4, cells).

    The mirror image votes too, so that left and right eyes are treated alike.
    """
    outputs = run_mirrored(NETWORK, view).reshape(2, 4, -1).astype(float)
    log_odds, across, down, log_radius = outputs.swapaxes(0, 1)
    odds = np.exp(log_odds)  # against there being no disc
    probability = odds / (odds.sum(axis=1, keepdims=True) + 1) / 2
    x, y = CELLS.T[:, None] - (SIZE - 1) / 2 + OFFSET_UNIT * np.array([across, down])
    return np.reshape([probability, x * [[1], [-1]], y, RADIUS_UNIT * np.exp(log_radius)], (4, -1))


def _count(votes: np.ndarray) -> list[float]:
    """The mean (x, y, radius) of the votes that agree with the strongest, and their probability."""
    probability, x, y, radius = votes
    best = probability.argmax()
    agreeing = probability * (np.hypot(x - x[best], y - y[best]) < radius[best])
    return [*np.average(votes[1:], axis=1, weights=agreeing).tolist(), float(agreeing.sum())]
