"""Pictures as JPEG, made afresh so that they hold no metadata, and the shapes drawn over them."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np
import simplejpeg

from glaucolab.data.images import preview_image
from glaucolab.evaluation.evidence import Evidence
from glaucolab.imaging.anatomy.measurements import rim_widths
from glaucolab.imaging.anatomy.normal_rims import normal_rims
from glaucolab.imaging.anatomy.outlines import Outline, circle_of
from glaucolab.imaging.examination import Examination
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.resampling import thumbnail, window
from glaucolab.imaging.sighting import glance
from glaucolab.report.overlay import SPAN

CROP = 320  # pixels a side
LARGEST = 4096
FAINT = 0.25  # log odds; if no effect is as large, the whole heat map is drawn paler


def photograph(rgb: np.ndarray) -> bytes:
    """The whole image, with enough detail to zoom into."""
    if (scale := LARGEST / max(rgb.shape)) < 1:
        rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return _jpeg(rgb, 95)


def crop(file: bytes, disc: Disc | None) -> bytes:
    """The region of the disc, or the whole image if it has none. An unknown `disc` is sought."""
    rgb, (width, height) = preview_image(file, 3 * CROP)
    if disc:
        disc = disc.resized((height, width), rgb.shape)
    elif (glanced := glance(rgb)).disc_found:
        disc = glanced.disc
    else:
        return _jpeg(thumbnail(rgb, CROP), 85)
    reach = min(SPAN * disc.radius, min(rgb.shape[:2]) / 2)
    x, y = np.clip([disc.x, disc.y], reach, np.array(rgb.shape[1::-1]) - reach) - 0.5
    return _jpeg(window(rgb, x, y, reach, CROP, cv2.BORDER_REPLICATE), 85)


@dataclass(frozen=True)
class Stage:
    """A photograph as the viewer shows it. Boxes are SVG's: left, top, width and height."""

    width: int
    height: int
    whole: str
    close: str  # about the disc
    gain: float  # brings the disc's green to full brightness, for the red-free view
    disc: str  # the points of the outlines, if there are any
    cup: str

    @classmethod
    def of(cls, rgb: np.ndarray, disc: Disc | None, outline: Outline | None) -> "Stage":
        (height, width), side = rgb.shape[:2], max(rgb.shape[:2])
        disc = disc or Disc(width / 2, height / 2, side)
        reach = min(SPAN * disc.radius, side / 2)
        green = window(rgb, disc.x, disc.y, reach, 64)[..., 1]
        curves = (outline.disc, outline.cup) if outline else ((), ())
        return cls(
            width,
            height,
            _box(width / 2, height / 2, side / 2),
            _box(disc.x, disc.y, reach),
            round(235 / max(float(np.quantile(green, 0.995)), 40), 2),
            *map(_points, curves),
        )


@dataclass(frozen=True)
class RimChart:
    """The rim's width once around the disc from the temporal side, as OCT reports draw it.

    Points run from 0 to 360 across, and from 0 at the top to 120, where the width is 0.
    """

    line: str
    band: str
    median: str
    thin: list[tuple[int, int]]  # where the line is below the band
    ticks: list[tuple[int, int, str]]  # a place, its hour, and the side of the disc there
    summary: str

    @classmethod
    def of(cls, outline: Outline, eye: str | None) -> "RimChart":
        degrees = np.arange(0, 361, 5)
        hours = (3 - degrees / 30) if eye == "left" else (9 + degrees / 30)
        widths, (low, median, high) = rim_widths(outline, hours), normal_rims(hours, eye)
        line, below, middle, above = (
            np.c_[degrees, 120 - 240 * curve.clip(0, 0.5)] for curve in (widths, low, median, high)
        )
        is_thin = widths < low
        runs = (
            list(run) for key, run in groupby(range(0, 361, 5), lambda d: is_thin[d // 5]) if key
        )
        thin = [(max(run[0] - 2, 0), min(run[-1] + 2, 360)) for run in runs]
        clock = (np.rint(hours).astype(int) - 1) % 12 + 1
        sides = (
            ["Temporal", "Superior", "Nasal", "Inferior"]
            if eye
            else ["", "Superior", "", "Inferior"]
        )
        ticks = [
            (d, clock[d // 5], "" if d % 90 else sides[d // 90 % 4]) for d in range(0, 361, 30)
        ]
        band = _points([*below, *above[::-1]])
        return cls(_points(line), band, _points(middle), thin, ticks, _thinness({*clock[is_thin]}))


def heat(evidence: Evidence, seen: Examination) -> list[tuple[str, float]]:
    """The points of each region, and its share of the largest effect, from -1 to 1."""
    disc = circle_of(seen.anatomy.outline.disc + seen.corner)
    furthest = 2 * max(seen.photograph.shape)
    largest = max([FAINT, *map(abs, evidence.effects.values())])
    shapes = []
    for region, effect in evidence.effects.items():
        angles = np.linspace(*region.hours, 25) * np.pi / 6
        arc = np.c_[np.sin(angles), -np.cos(angles)]
        near, far = (min(radius * disc.radius, furthest) for radius in region.radii)
        shapes.append(
            (_points(np.r_[near * arc, far * arc[::-1]] + (disc.x, disc.y)), effect / largest)
        )
    return shapes


def _thinness(hours: set[int]) -> str:
    if not hours:
        return "The rim is nowhere thinner than the range of normal eyes."
    if len(hours) == 12:
        return "The rim is thinner than the range of normal eyes all the way round."
    spans = []
    for start in sorted(hour for hour in hours if (hour - 2) % 12 + 1 not in hours):
        end = start
        while end % 12 + 1 in hours:
            end = end % 12 + 1
        spans.append(f"at {start}" if end == start else f"from {start} to {end}")
    return f"The rim is thinner than the range of normal eyes {' and '.join(spans)} o'clock."


def _box(x: float, y: float, reach: float) -> str:
    return f"{x - reach:.1f} {y - reach:.1f} {2 * reach:.1f} {2 * reach:.1f}"


def _points(points: Iterable[np.ndarray]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _jpeg(rgb: np.ndarray, quality: int) -> bytes:
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(rgb), quality, fastdct=True))
