"""Photographs of very many different eyes, at a third of the cost of `demo_eye`.

They share a few hundred retinas. Each has vessels of its own, by which eyes are told apart.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from glaucolab._core.parallel import one_thread_each, parallel_map
from glaucolab.data.demo import outlined_demo_eye
from glaucolab.imaging.anatomy.outlines import circle_of
from glaucolab.imaging.frame import Disc
from glaucolab.workflows.process import own_messages

RETINAS = 300
CLASSES = ("normal", "glaucoma")
TRUNKS = np.array([1.2, 1.55, 2.3, -1.2, -1.55, -2.3])  # radians from the macula's side
# Trunks, branches and twigs: their width in disc radii, their steps, and how many leave each.
ORDERS = ((0.11, 45, 3), (0.07, 22, 2), (0.04, 12, 0))
ABSORBED = (0.28, 0.58, 0.5)  # by blood, of red, green and blue


@one_thread_each()
def photographs(home: Path, count: int, pixels: int) -> Path:
    """Class folders of different eyes. Sets share their files, and none is drawn twice."""
    drawn, folder = home / f"drawn-{pixels}", home / f"{count}-of-{pixels}"
    for needed in drawn, *(folder / name for name in CLASSES):
        needed.mkdir(parents=True, exist_ok=True)

    def add(number: int) -> None:
        if not (file := drawn / f"{number:06}.jpg").exists():
            bgr = cv2.cvtColor(eye(number, pixels), cv2.COLOR_RGB2BGR)
            draft = file.with_stem(f".{number}")
            cv2.imwrite(str(draft), bgr, [cv2.IMWRITE_JPEG_QUALITY, 92])
            draft.rename(file)
        if not (link := folder / CLASSES[number % 2] / file.name).exists():
            link.hardlink_to(file)

    with own_messages():
        parallel_map(add, range(count), "Drawing eyes")
    _retina.cache_clear()
    return folder.absolute()


def eye(number: int, pixels: int) -> np.ndarray:
    """A whole photograph. Those with odd numbers have glaucoma."""
    retina, disc = _retina(number % RETINAS, pixels)
    rng = np.random.default_rng(number)
    mottling = rng.integers(28, size=(pixels // 5, pixels // 5), dtype=np.uint8)
    blood = cv2.add(_vessels(rng, pixels, disc), cv2.resize(mottling, (pixels, pixels)))
    absorbed = cv2.merge([cv2.convertScaleAbs(blood, alpha=share) for share in ABSORBED])
    return cv2.multiply(retina, ~absorbed, scale=1 / 255)


@cache
def _retina(number: int, pixels: int) -> tuple[np.ndarray, Disc]:
    """A demo eye with its vessels painted over."""
    rgb, outline = outlined_demo_eye(number, bool(number % 2), pixels, whole=True)
    brush = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (pixels // 32 | 1,) * 2)
    smooth = cv2.GaussianBlur(cv2.morphologyEx(rgb, cv2.MORPH_CLOSE, brush), (0, 0), pixels / 256)
    return smooth, circle_of(outline.disc)


def _vessels(rng: np.random.Generator, pixels: int, disc: Disc) -> np.ndarray:
    """Random walks that leave the disc, or one another, and arch around the macula."""
    canvas = np.zeros((2 * pixels, 2 * pixels), np.uint8)  # doubled, for widths below a pixel
    side = np.sign(pixels / 2 - disc.x)
    starts = complex(disc.x, disc.y) + disc.radius * (rng.normal(0, 0.1, (6, 2)) @ [1, 1j])
    headings = rng.normal(TRUNKS, 0.22)
    for width, steps, forks in ORDERS:
        arch = 0.025 * np.sin(headings) * (abs(headings) < 1.9)
        angles = headings + rng.normal(-arch, 0.09, (steps, len(starts))).cumsum(axis=0)
        paths = starts + pixels / 90 * (side * np.cos(angles) + 1j * np.sin(angles)).cumsum(axis=0)
        points = (32 * np.stack([paths.T.real, paths.T.imag], axis=2)).astype(np.int32, order="C")
        thickness = max(1, round(2 * width * disc.radius))
        cv2.polylines(canvas, list(points), False, 90 + 1300 * width, thickness, shift=4)
        chosen = rng.integers(paths.size, size=forks * len(starts))
        turns = rng.choice([-1, 1], len(chosen)) * rng.uniform(0.5, 1.1, len(chosen))
        starts, headings = paths.flat[chosen], angles.flat[chosen] + turns
    blood = cv2.resize(canvas, (pixels, pixels), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(blood, (0, 0), max(0.5, disc.radius / 70))
