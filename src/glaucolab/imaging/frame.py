"""What a descriptor is given: an image at one size, and what is known about it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from glaucolab.imaging.examination import Anatomy

SURROUND_SPAN = 4.0  # disc radii to each side of the centre
SURROUND_SIZE = 196  # pixels


@dataclass(frozen=True)
class Disc:
    """An optic disc, in pixels of the image that it belongs to."""

    x: float
    y: float
    radius: float

    def resized(self, old_shape: tuple[int, ...], new_shape: tuple[int, ...]) -> "Disc":
        """The same disc in a resized image. Whole coordinates are the centres of pixels."""
        down, across = new_shape[0] / old_shape[0], new_shape[1] / old_shape[1]
        x, y = (self.x + 0.5) * across - 0.5, (self.y + 0.5) * down - 0.5
        return Disc(x, y, self.radius * (across * down) ** 0.5)


@dataclass(frozen=True, eq=False)
class Frame:
    """A framed image, with the channel and the preprocessing through which to look at it."""

    rgb: np.ndarray  # (height, width, 3), uint8
    mask: np.ndarray | None = None  # (height, width), bool; pixels outside have no influence
    disc: Disc | None = None
    channel: str = "rgb"
    preprocess: str = "none"
    # A coarse square of SURROUND_SPAN about the disc. Only a whole, unmasked photograph has one.
    surround: np.ndarray | None = None
    # Of the photograph, and in its pixels. It is there for a descriptor that `uses_outline`.
    anatomy: "Anatomy | None" = None
    close_up: np.ndarray | None = None  # of the outlined disc; it comes with the anatomy
    # What a search's candidates share, such as the Hilbert images. `replace` starts it afresh.
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def nbytes(self) -> int:
        parts = self.rgb, self.mask, self.surround, self.close_up
        return sum(part.nbytes for part in parts if part is not None)
