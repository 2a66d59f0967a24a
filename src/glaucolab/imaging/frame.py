"""What a descriptor is given: an image at one size, and what is known about it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Disc:
    """An optic disc, in pixels of the image that it belongs to."""

    x: float
    y: float
    radius: float

    def scaled(self, across: float, down: float) -> "Disc":
        """The same disc in a resized image. Whole coordinates are the centres of pixels."""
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
    # What a search's candidates share, such as the Hilbert images. `replace` starts it afresh.
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
