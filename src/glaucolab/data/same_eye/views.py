"""Small pictures of an eye's vessels, whatever the photograph's size, colour and lighting."""

import cv2
import numpy as np

from glaucolab.data.dataset import Sample
from glaucolab.imaging.resampling import window

CLOSE_SIDE, WIDE_SIDE = 144, 224  # pixels
CLOSE_SPAN = 1.9  # disc radii to each side, about as in the public sets' crops
SMALL_DISC = 0.15  # a radius, as a share of the image; a crop's is about 0.3 and a whole one's 0.08


def is_wide(sample: Sample) -> bool:
    """Whether the image shows far more than the disc. Its outline cannot tell, once it is turned."""
    return sample.disc_size < SMALL_DISC


def views_of(sample: Sample) -> list[np.ndarray]:
    """The image as a grey square, and also its disc from close by if that is small.

    The close view is what a crop of the photograph would show. NaN stands where no retina does.
    """
    wide = is_wide(sample)
    rgb = sample.pixels(at_least=2 * WIDE_SIDE if wide else CLOSE_SIDE)
    # The channels weigh the same, so that swapping them or shifting the hue changes little.
    grey = cv2.transform(rgb, np.full((1, 3), 1 / 3)).astype(np.float32)
    height, width = grey.shape
    longer = max(height, width)
    squares = [((width - 1) / 2, (height - 1) / 2, longer / 2, WIDE_SIDE if wide else CLOSE_SIDE)]
    if wide:
        x, y = sample.disc_place
        squares.append((x * width, y * height, CLOSE_SPAN * sample.disc_size * longer, CLOSE_SIDE))
    dark = 0.3 * cv2.mean(grey)[0]
    return [_without_rim(window(grey, *square, cv2.BORDER_CONSTANT), dark) for square in squares]


def vessel_map(view: np.ndarray) -> np.ndarray:
    """How far each pixel differs from its surroundings, relative to their spread; 0 for NaN."""
    field = np.isfinite(view).astype(np.float32)
    light = cv2.patchNaNs(view.copy(), 0)
    weight = field / (_blur(field) + 1e-6)
    detail = light - weight * _blur(light)
    power = weight * _blur(detail**2)
    contrast = detail / np.sqrt(power + cv2.mean(power)[0] + 0.01)
    return cv2.GaussianBlur(contrast, (5, 5), 0.9) * field


def _without_rim(view: np.ndarray, dark: float) -> np.ndarray:
    """The rim and its notch belong to the camera, and a turned copy's corners to no eye."""
    lit = cv2.erode((view > dark).astype(np.uint8), np.ones((7, 7), np.uint8))
    view[lit == 0] = np.nan
    return view


def _blur(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (13, 13), 3)
