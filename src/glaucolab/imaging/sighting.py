"""A first look at an image: is it a fundus, is it whole, and where is the optic disc?"""

from dataclasses import dataclass

import cv2
import numpy as np

from glaucolab.imaging import locating
from glaucolab.imaging.field import field_of_view
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.outlining import outline
from glaucolab.imaging.resampling import thumbnail


@dataclass(frozen=True)
class Sighting:
    is_fundus: bool
    is_whole: bool  # a whole photograph, not a crop around the disc
    disc: Disc  # the best guess, even when not found
    disc_found: bool


def sight(rgb: np.ndarray) -> Sighting:
    """Look at an upright RGB uint8 image of any size."""
    height, width = rgb.shape[:2]
    small = thumbnail(rgb, 192 / max(height, width))
    field = field_of_view(small)
    if field is None:
        guess = Disc((width - 1) / 2, (height - 1) / 2, 0.31 * min(height, width))
        disc, score = outline(rgb, guess, 0.15, 0.15)
    else:
        x, y, _ = locating.locate(small, field)
        radius = 0.075 * max(cv2.boundingRect(field)[2:])
        guess = Disc(x, y, radius).scaled(width / small.shape[1], height / small.shape[0])
        disc, score = outline(rgb, guess, 0.3, 0.15)
    return Sighting(bool(small.std(axis=(0, 1)).max() > 1), field is not None, disc, score > 0.02)
