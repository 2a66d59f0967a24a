"""The pictures of an eye that DINOv2 is shown, and the zones in which its patches are averaged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from glaucolab.descriptors.laterality import SPAN
from glaucolab.descriptors.zones_layout import Layout, zone_weights
from glaucolab.imaging.frame import SURROUND_SPAN
from glaucolab.imaging.resampling import resize

RETINA_SIZE = 140  # ten patches, which hold all of a surround's detail

# Each zone also covers its reflection in the horizontal midline.
_SECTORS = {"temporal": 0, "superior and inferior": 90, "nasal": 180}
_DISC_ZONES = (
    Layout(SPAN, {"cup": 0.0}, (-1.0, 0.7), {"whole": 0}, np.inf),
    Layout(SPAN, {"rim": 0.75, "margin": 1.3}, (0.3, 3.0), _SECTORS, 90),
)
_RETINA_ZONES = (
    Layout(SURROUND_SPAN, {"retina": 2.3}, (1.0, 3.8), {"temporal": 0, "arcuate": 54}, 54),
)

_IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_IMAGENET_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)


@dataclass(frozen=True)
class View:
    name: str
    arrange: Callable[[np.ndarray, int], np.ndarray]
    colour: Callable[[np.ndarray], np.ndarray]
    of_retina: bool = False  # shows the frame's surround, which only a whole photograph has

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return _RETINA_ZONES if self.of_retina else _DISC_ZONES

    @property
    def pools(self) -> list[str]:
        return ["class token", *(zone for layout in self.layouts for zone in layout.zones)]

    def pictures(self, source: np.ndarray, size: int) -> np.ndarray:
        """The source upright and upside down: (2, colours, height, width)."""
        pair = [self.colour(self.arrange(each, size)) for each in (source, source[::-1])]
        return np.array(pair, np.float32).transpose(0, 3, 1, 2)


@cache
def pooling(view: View, size: int, patch: int) -> np.ndarray:
    """The matrix from the tokens, the class token first, to the view's pools."""
    maps = np.hstack([zone_weights(layout, size) for layout in view.layouts]).T
    zones = np.array([view.arrange(m + m[::-1], size) for m in maps.reshape(-1, size, size)])
    count, height, width = zones.shape
    zones = zones.reshape(count, height // patch, patch, width // patch, patch).sum(axis=(2, 4))
    zones = zones.reshape(count, -1)
    matrix = np.pad(zones / zones.sum(axis=1, keepdims=True), ((1, 0), (1, 0)))
    matrix[0, 0] = 1
    return matrix


def _unrolled(image: np.ndarray, size: int) -> np.ndarray:
    """The radius runs down and the angle across, with the temporal side in the middle."""
    side = 2 * size
    middle, flags = (side - 1) / 2, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    polar = cv2.warpPolar(resize(image, side), (size, 2 * side), (middle, middle), middle, flags)
    return resize(np.roll(polar, side, axis=0), size).swapaxes(0, 1)


def _temporal_half(image: np.ndarray, _size: int) -> np.ndarray:
    """The nasal half can hold the photograph's edge, which tells where the camera was aimed."""
    return resize(image, RETINA_SIZE)[:, RETINA_SIZE // 2 :]


def _natural(rgb: np.ndarray) -> np.ndarray:
    return (rgb - _IMAGENET_MEAN) / _IMAGENET_DEVIATION


def _standardised(rgb: np.ndarray) -> np.ndarray:
    """Hides much of the camera."""
    mean, deviation = rgb.mean((0, 1), dtype=float), rgb.std((0, 1), dtype=float)
    return (rgb - mean) / (deviation + 1.3)  # Rounding noise on flat ground stays small.


VIEWS = (
    View("natural disc", resize, _natural),
    View("standardised disc", resize, _standardised),
    View("unrolled disc", _unrolled, _standardised),
    View("natural retina", _temporal_half, _natural, of_retina=True),
    View("standardised retina", _temporal_half, _standardised, of_retina=True),
)
