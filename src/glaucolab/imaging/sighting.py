"""A first look at an image: is it a fundus, is it whole, and where is the optic disc?"""

from dataclasses import dataclass

import numpy as np

from glaucolab.imaging.appearance import looks_like_fundus
from glaucolab.imaging.field import field_of_view
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.locating import locate, locate_roughly
from glaucolab.imaging.resampling import thumbnail

THUMBNAIL = 192
SMALLEST = 24  # pixels a side; below it no vessel can be seen
CONVINCING = 0.9  # a probability; 99 in 100 real discs reach 0.99


@dataclass(frozen=True)
class Sighting:
    is_fundus: bool
    is_whole: bool  # a whole photograph with its round field, not a crop
    disc: Disc  # the best guess, even when not found
    disc_found: bool


def sight(rgb: np.ndarray) -> Sighting:
    """Look at an upright RGB uint8 image of any size."""
    small = thumbnail(rgb, THUMBNAIL)
    field = field_of_view(small)
    disc, probability = locate(rgb, small, field.mask)
    has_disc = probability > CONVINCING
    is_fundus = min(rgb.shape[:2]) >= SMALLEST and looks_like_fundus(small, field.mask, has_disc)
    return Sighting(is_fundus, field.is_round, disc, is_fundus and has_disc)


def glance(rgb: np.ndarray) -> tuple[bool, Disc]:
    """Whether an image is plainly a fundus, and roughly where its disc is, at half the cost.

    What passes would pass `sight`. What does not may still do so, by showing a convincing disc.
    """
    small = thumbnail(rgb, THUMBNAIL)
    field = field_of_view(small).mask
    is_plain = min(rgb.shape[:2]) >= SMALLEST and looks_like_fundus(small, field, has_disc=False)
    return is_plain, locate_roughly(small, field).resized(small.shape, rgb.shape)
