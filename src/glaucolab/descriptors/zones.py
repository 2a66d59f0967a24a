"""Texture and intensity by ring and sector about the optic disc."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from glaucolab.descriptors.base import Descriptor
from glaucolab.descriptors.zones_layout import RINGS, ZONES
from glaucolab.imaging.frame import Disc, Frame
from glaucolab.imaging.planes import COLOURS, planes


class Zones(Descriptor):
    """Each colour's brightness and gradients in each zone, named "zone: measure"."""

    uses_channel = False

    def describe(self, frame: Frame) -> np.ndarray:
        rgb = np.dstack(list(planes(replace(frame, channel="rgb")))).astype(np.float32)
        height, width = rgb.shape[:2]
        disc = frame.disc or Disc(width / 2, height / 2, min(width, height) / 3.2)
        flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
        polar = cv2.warpPolar(rgb, (64, 128), (disc.x, disc.y), 1.6 * disc.radius, flags)
        polar = (polar - polar.mean((0, 1))) / (polar.std((0, 1)) + 1)
        around, outward = np.gradient(polar, axis=(0, 1))
        maps = np.dstack([polar, outward, abs(outward), abs(around)])
        sectors = np.roll(maps, 16, axis=0).reshape(4, 32, 64, -1).mean(axis=1)
        if sectors[0, :, 1].mean() < sectors[2, :, 1].mean():
            sectors = sectors[[2, 1, 0, 3]]
        rings = np.split(sectors, [round(40 * edge) for edge in RINGS.values()][:-1], axis=1)
        return np.concatenate([ring.mean(axis=1).ravel() for ring in rings])

    def feature_names(self, channels: Sequence[str]) -> list[str]:
        measures = ("brightness", "outward slope", "circular edges", "radial edges")
        return [f"{zone}: {c} {measure}" for zone in ZONES for measure in measures for c in COLOURS]
