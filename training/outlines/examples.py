"""Random views of outlined eyes, as other cameras might have taken them."""

import cv2
import numpy as np
from numpy.random import Generator

from glaucolab.imaging.anatomy.outlines import (
    SIZE,
    SPAN,
    Outline,
    circle_of,
    retina_in,
    standardised,
)
from glaucolab.imaging.frame import Disc
from training.cameras import X, Y, noise, through_another_camera, tight_crop
from training.outlines.eyes import ANGLES, Eye, radii

SOFTNESS = 0.8  # pixels over which a target fades at an edge
MIDDLE = (SIZE - 1) / 2


def example(eye: Eye, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The network's input, and the maps of disc and cup that it should give."""
    outline = eye.outline
    to_view = _placement(outline, rng)
    disc, cup = (curve @ to_view[:, :2].T + to_view[:, 2] for curve in (outline.disc, outline.cup))
    places = _reshaping(circle_of(disc), rng)
    source = cv2.transform(cv2.merge(places), cv2.invertAffineTransform(to_view))
    view = cv2.remap(eye.square, source, None, cv2.INTER_LINEAR)
    lit, view = retina_in(view), view.astype(np.float32)
    depths = np.array([_depth(disc, *places), _depth(cup, *places)])
    if rng.random() < 0.3:
        view = _with_pallor(view, depths[1], rng)
    if rng.random() < 0.35:
        view = _with_atrophy(view, disc, depths[0], rng)
    if rng.random() < 0.25:
        lit &= tight_crop(disc, rng)
    view = cv2.copyTo(through_another_camera(view, lit, rng), lit)
    return standardised(view), (1 + np.tanh(depths / (2 * SOFTNESS))) / 2


def _placement(outline: Outline, rng: Generator) -> np.ndarray:
    """A turned, flipped and stretched view about a disc that was found only roughly."""
    disc = circle_of(outline.disc)
    angle = rng.normal(0, 0.25) if rng.random() < 0.75 else rng.uniform(-np.pi, np.pi)
    zoom = SIZE / (2 * SPAN * disc.radius) * np.exp(rng.triangular(-0.28, 0, 0.28))
    stretch = np.eye(2) + rng.normal(0, 0.045, (2, 2))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = zoom * stretch @ turn * rng.choice([-1, 1], 2)
    return np.c_[linear, MIDDLE + rng.normal(0, 0.028 * SIZE, 2) - linear @ [disc.x, disc.y]]


def _reshaping(disc: Disc, rng: Generator) -> list[np.ndarray]:
    """Where each pixel is taken from, as x and y, so that the cup moves and bends within its disc.

    Without it, the network learns that cups are round and central, and overlooks a thin rim.
    """
    across, down = (X - disc.x) / disc.radius, (Y - disc.y) / disc.radius
    hold = disc.radius * np.exp(-1.3 * (across**2 + down**2))
    strain = rng.normal(0, 0.15) * np.eye(2) + rng.normal(0, 0.13, (2, 2))
    moves = np.c_[strain, rng.normal(0, 0.11, 2)].clip(-0.35, 0.35).tolist()
    return [
        place + hold * (a * across + b * down + c) + 0.006 * SIZE * noise(rng, 5)
        for place, (a, b, c) in zip((X, Y), moves, strict=True)
    ]


def _depth(curve: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """How far inside a curve each place lies, along the ray from the curve's centre."""
    centre = curve.mean(axis=0)
    distance, angle = cv2.cartToPolar(xs - float(centre[0]), ys - float(centre[1]))
    nearest = np.rint(angle / float(ANGLES[1])).astype(int)
    return radii(curve, centre).astype(np.float32).take(nearest, mode="wrap") - distance


def _with_pallor(rgb: np.ndarray, depth: np.ndarray, rng: Generator) -> np.ndarray:
    """A paler cup, as other cameras and lighter eyes show it."""
    inside = np.clip(depth / rng.uniform(4, 14) + rng.uniform(0, 0.3), 0, 1)
    pallor = rng.uniform(0.2, 1) * rng.uniform([0, 0.2, 0.3], [0.15, 0.4, 0.7])
    return rgb * cv2.merge([1 + gain * inside for gain in pallor.tolist()])


def _with_atrophy(
    rgb: np.ndarray, disc: np.ndarray, depth: np.ndarray, rng: Generator
) -> np.ndarray:
    """A mottled crescent or ring, often with a pigmented border, that is no part of the disc."""
    width = 2 + rng.exponential(0.07 * SIZE)
    shift = rng.normal(0, [0.7, 0.4]) * width
    patch = _depth(disc + shift, X, Y) + width * (rng.uniform(-0.2, 0.9) + 0.15 * noise(rng, 9))
    outside = np.clip(0.3 - depth / rng.uniform(1.5, 4), 0, 1)
    inside = np.clip(patch / rng.uniform(1.5, 6), 0, 1) * (1 + rng.uniform(0, 0.4) * noise(rng, 24))
    pallor = rng.uniform(-0.4, 1) * rng.uniform([0.05, 0.3, 0.3], [0.35, 0.65, 1])
    pigment = rng.uniform(-0.2, 0.35) * np.exp(-((patch / 2.5) ** 2)) * noise(rng, 10).clip(0, 1.5)
    shade = 1 - outside * pigment.clip(0)
    return rgb * cv2.merge([shade + gain * outside * inside for gain in pallor.tolist()])
