"""What the ready model's network is shown: the disc and the retina next to it, and no more."""

import cv2
import numpy as np

from glaucolab.imaging.anatomy.outlines import Outline, circle_of
from glaucolab.imaging.resampling import window

SIZE = 128  # pixels across
SPAN = 1.5  # disc radii to each side


def close_up(photograph: np.ndarray, outline: Outline) -> np.ndarray:
    """A uint8 square with the outlined disc in its middle, at one size.

    So it tells neither where the camera was aimed nor how large the photograph was. What lies
    beyond a tight crop's edge is black.
    """
    disc = circle_of(outline.disc)
    return window(photograph, disc.x, disc.y, SPAN * disc.radius, SIZE, cv2.BORDER_CONSTANT)
