"""Random close-ups of an eye, as other cameras might have taken them."""

import cv2
import numpy as np
from numpy.random import Generator

from glaucolab.imaging.anatomy.close_up import SIZE, SPAN
from glaucolab.imaging.anatomy.outlines import retina_in
from glaucolab.imaging.anatomy.signs import network_input
from training.cameras import X, Y, noise, through_another_camera, tight_crop
from training.outlines.eyes import MIDDLE, Eye


def example(eye: Eye, rng: Generator) -> np.ndarray:
    """The network's input. The cup keeps its shape, since the label may rest on it."""
    to_view = _placement(rng)
    bent = cv2.merge([place + 0.008 * SIZE * noise(rng, 5) for place in (X, Y)])
    source = cv2.transform(bent, cv2.invertAffineTransform(to_view))
    view = cv2.remap(eye.square, source, None, cv2.INTER_LINEAR)
    lit, disc = retina_in(view), eye.outline.disc @ to_view[:, :2].T + to_view[:, 2]
    if rng.random() < 0.3:
        lit &= tight_crop(disc, rng)
    if rng.random() < 0.2:
        lit &= _field(rng)
    view = through_another_camera(view.astype(np.float32), lit, rng)
    return network_input(cv2.copyTo(view, lit))


def _placement(rng: Generator) -> np.ndarray:
    """Flipped, and a little turned, zoomed, stretched and moved."""
    angle = rng.normal(0, 0.15)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    zoom = SIZE / (2 * SPAN * MIDDLE.radius) * np.exp(rng.normal(0, 0.06))
    linear = zoom * (np.eye(2) + rng.normal(0, 0.025, (2, 2))) @ turn * rng.choice([-1, 1], 2)
    middle = (SIZE - 1) / 2 + rng.normal(0, 0.02 * SIZE, 2)
    return np.c_[linear, middle - linear @ [MIDDLE.x, MIDDLE.y]]


def _field(rng: Generator) -> np.ndarray:
    """A field whose edge passes close to the disc. In HYGD, only normal eyes have one."""
    radius, angle = rng.uniform(1.5, 3) * SIZE, rng.uniform(0, 2 * np.pi)
    distance = radius - rng.uniform(0.36, 0.5) * SIZE
    x, y = (SIZE - 1) / 2 + distance * np.array([np.cos(angle), np.sin(angle)])
    return np.hypot(X - x, Y - y) < radius
