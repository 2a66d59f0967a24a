"""Hiding parts of a photograph behind an unremarkable eye, painted in the photograph's own colours.

A black, grey or blurred patch would be a finding of its own: a model may take it for a cup or for
lost nerve fibres, and an examination for a fault of the photograph.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from glaucolab.imaging.anatomy.normal_rims import normal_rims
from glaucolab.imaging.anatomy.outlines import CUP, GROUND, RIM, Outline, circle_of

RINGS = {"disc": (0.3, 1.1), "edge": (1.1, 1.9), "retina": (1.9, np.inf)}  # in disc radii
SECTORS = 8

_SKETCH = 32  # pixels in the disc's radius, where colours and regions are worked out
_VESSEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))  # wider than any, in the sketch
_DARKEST = 0.3  # of the light near the disc; what is darker lies outside the camera's field
_SMALLEST = 0.1  # square radii of retina, for a region to be worth hiding


@dataclass(frozen=True)
class Region:
    """A piece of a ring about the disc's centre. Hours are as on a clock laid on the image."""

    ring: str  # one of `RINGS`, or "centre"
    radii: tuple[float, float]
    hours: tuple[float, float]


REGIONS = (
    Region("centre", (0, RINGS["disc"][0]), (0, 12)),
    *(
        Region(ring, radii, hours)
        for ring, radii in RINGS.items()
        for hours in pairwise(((np.arange(SECTORS + 1) - 0.5) * 12 / SECTORS).tolist())
    ),
)


class Hider:
    """Hides regions of one photograph.

    What it paints has an even retina, a rim of the median normal width, and the grain of this
    eye's tissue. The vessels stay, since the disc is found and the photograph is graded by them.

    Attributes
    ----------
    regions
        Those of `REGIONS` that the photograph shows.
    """

    def __init__(self, rgb: np.ndarray, outline: Outline, eye: str | None) -> None:
        self._rgb, disc = rgb, circle_of(outline.disc)
        scale = _SKETCH / disc.radius
        size = [max(1, round(side * scale)) for side in rgb.shape[1::-1]]
        sketch = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        drawn = Outline(*((curve + 0.5) * scale - 0.5 for curve in (outline.disc, outline.cup)))
        centre = (np.array([disc.x, disc.y]) + 0.5) * scale - 0.5
        down, across = np.indices(sketch.shape[:2]) - centre[::-1, None, None]
        self._distance, self._hour = np.hypot(across, down) / _SKETCH, _hours(across, down)
        near, light = self._distance < RINGS["edge"][1], sketch.max(axis=2)
        is_lit = light > _DARKEST * np.median(light[near])
        self._lit = cv2.erode(is_lit.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
        self.regions = [r for r in REGIONS if self._mask(r).sum() > _SMALLEST * _SKETCH**2]

        tissue = _blurred(cv2.morphologyEx(sketch, cv2.MORPH_CLOSE, _VESSEL), 0.7) + 1
        darker = 1 - (_blurred(sketch, 0.7)[..., 1] + 1) / tissue[..., 1]
        depth = np.quantile(darker[near], 0.95) + 1e-3
        vessels = np.interp(
            cv2.dilate(darker, np.ones((3, 3), np.uint8)) / depth, (0.2, 0.5), (0, 1)
        )
        is_bare = self._enlarged(((1 - vessels) * self._lit).astype(np.float32))
        detail = (rgb + np.float32(1)) / self._enlarged(tissue)
        # The tissue's own grain goes too, for that of the tissue a quarter turn further round.
        turn = cv2.getRotationMatrix2D((disc.x, disc.y), 90, 1)
        grain, has_grain = (cv2.warpAffine(a, turn, rgb.shape[1::-1]) for a in (detail, is_bare))
        usual = np.quantile(detail[::3, ::3][is_bare[::3, ::3] >= is_bare.max() / 2], (0.01, 0.99))
        swapped = is_bare * has_grain
        detail = cv2.blendLinear(grain.clip(*usual.tolist()), detail, swapped, 1 - swapped)
        plain = self._enlarged(self._plain(tissue, drawn, centre, eye))
        self._painted = cv2.convertScaleAbs(plain * detail, beta=-1)

    def without(self, regions: Iterable[Region]) -> np.ndarray:
        """The photograph with these regions painted over, and no line at their edges."""
        masks = [np.zeros_like(self._lit), *map(self._mask, regions)]
        share = self._enlarged(_blurred(np.any(masks, axis=0), 1.5) * self._lit)
        left, top, width, height = cv2.boundingRect((share > 0).view(np.uint8))
        box, hidden = np.s_[top : top + height, left : left + width], self._rgb.copy()
        if width:
            hidden[box] = cv2.blendLinear(
                self._painted[box], self._rgb[box], share[box], 1 - share[box]
            )
        return hidden

    def _plain(
        self, tissue: np.ndarray, drawn: Outline, centre: np.ndarray, eye: str | None
    ) -> np.ndarray:
        """The colours of the unremarkable eye, without vessels or grain."""
        parts = drawn.mask(tissue.shape)
        around = self._lit & (parts == GROUND) & (self._distance > 1.2)
        weight = (around + np.float32(1e-4) * self._lit + np.float32(1e-8))[..., None]
        retina = _blurred(tissue * weight, _SKETCH / 2) / _blurred(weight, _SKETCH / 2)[..., None]
        spokes = drawn.disc - centre
        typical = spokes * (1 - 2 * normal_rims(_hours(*spokes.T), eye)[1, :, None])
        # A cup with a soft edge is outlined a little larger than it is painted.
        normal = Outline(drawn.disc, centre + 0.85 * typical).mask(tissue.shape)
        # The rim gets one of its own deeper colours, and the cup one of its paler ones.
        for part, wanted, pallor in ((RIM, normal != GROUND, 0.35), (CUP, normal == CUP, 0.8)):
            own = tissue[parts == part] if (parts == part).any() else tissue[parts != GROUND]
            share = _blurred(wanted, 1.5 if part == RIM else 2.5)[..., None]
            retina += share * (np.quantile(own, pallor, axis=0).astype(np.float32) - retina)
        return retina

    def _mask(self, region: Region) -> np.ndarray:
        (near, far), (start, end) = region.radii, region.hours
        in_ring = (near <= self._distance) & (self._distance < far)
        mask = self._lit & in_ring
        mask[mask] = (self._hour[mask] - start) % 12 < end - start
        return mask

    def _enlarged(self, sketch: np.ndarray) -> np.ndarray:
        return cv2.resize(sketch, self._rgb.shape[1::-1], interpolation=cv2.INTER_LINEAR)


def _hours(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    return np.arctan2(across, -down) * 6 / np.pi


def _blurred(plane: np.ndarray, width: float) -> np.ndarray:
    return cv2.GaussianBlur(plane.astype(np.float32), (0, 0), width)
