"""Bring every image to one size and, by default, every optic disc to one place and scale."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from glaucolab._core.errors import UserError
from glaucolab._core.parameters import number, whole_number
from glaucolab.imaging.anatomy.outlines import Outline, find_outline
from glaucolab.imaging.frame import SURROUND_SIZE, SURROUND_SPAN, Disc, Frame
from glaucolab.imaging.resampling import resize, window
from glaucolab.imaging.sighting import Sighting, sight

# In the public sets' crops the disc spans a quarter of the shorter side or more.
LEAST_DISC_OF_A_CROP = 0.24


@dataclass
class Framing:
    """Turns a photograph into the square frame that descriptors see.

    Parameters
    ----------
    centre_on_disc
        Centre the frame on the disc and scale it by the disc's radius. Otherwise only resize.
    size
        The frame's width and height in pixels.
    span
        The frame's half-width in disc radii. The default fits inside the public sets' crops.
    disc_mask
        Where no mask is given, use the disc's outline as the mask.
    crop_whole
        Without `centre_on_disc`, still centre a photograph that is not yet a crop of the disc.

    Examples
    --------
    >>> from glaucolab.data.demo import demo_eye
    >>> photograph = demo_eye(0, glaucoma=True, size=512, whole=True)
    >>> frame = Framing(size=128).frame(photograph)
    >>> frame.rgb.shape, frame.disc.x
    ((128, 128, 3), 63.5)
    """

    centre_on_disc: bool = True
    size: int = 256
    span: float = 1.4
    disc_mask: bool = False
    crop_whole: bool = False

    def frame(
        self,
        rgb: np.ndarray,
        mask: np.ndarray | None = None,
        sighting: Sighting | None = None,
        outline: Outline | None = None,
    ) -> Frame:
        """Frame an image and its mask alike.

        Parameters
        ----------
        rgb
            An upright image, as `read_image` gives it.
        mask
            True on the disc, at the image's size. The pixels outside have no influence.
        sighting, outline
            What is already known of this image. They only save time.

        Returns
        -------
        A frame, which any descriptor's `transform` takes.
        """
        self.check()
        disc, is_whole, is_known = None, False, True
        if mask is not None:
            disc = _disc_of(mask, rgb.shape[:2])
        elif self.centre_on_disc or self.disc_mask or self.crop_whole:
            sighting = sighting or sight(rgb)
            disc, is_whole = sighting.disc, sighting.is_whole
            is_known = sighting.disc_found or is_whole
            if self.disc_mask:
                mask = _mask_of(outline or find_outline(rgb, disc), disc, rgb.shape)
                disc = _disc_of(mask, rgb.shape[:2])  # as for a mask that is given
        if mask is not None:
            rgb = _blank_outside(rgb, mask)
        is_wide = disc and is_known and 2 * disc.radius < LEAST_DISC_OF_A_CROP * min(rgb.shape[:2])
        if disc and (self.centre_on_disc or (self.crop_whole and is_wide)):
            return self._centred(rgb, mask, disc, is_whole)
        return self._resized(rgb, mask, None if mask is None else disc)

    def check(self) -> None:
        """Refuse a size or a span that cannot be meant."""
        whole_number("framing.size", self.size, 16, 4096)
        number("framing.span", self.span, 0.25, 10)

    def _centred(
        self, rgb: np.ndarray, mask: np.ndarray | None, disc: Disc, is_whole: bool
    ) -> Frame:
        place = (disc.x, disc.y, self.span * disc.radius, self.size)
        surround = None
        if mask is not None:
            mask = _covered(window(_as_image(mask), *place, border=cv2.BORDER_CONSTANT))
        elif is_whole and 2 * SURROUND_SPAN * disc.radius <= min(rgb.shape[:2]):
            surround = window(rgb, disc.x, disc.y, SURROUND_SPAN * disc.radius, SURROUND_SIZE)
        middle = (self.size - 1) / 2
        centred = Disc(middle, middle, self.size / 2 / self.span)
        return Frame(window(rgb, *place), mask, centred, surround=surround)

    def _resized(self, rgb: np.ndarray, mask: np.ndarray | None, disc: Disc | None) -> Frame:
        if mask is not None:
            mask = _covered(resize(_as_image(mask), self.size))
        if disc:
            disc = disc.resized(rgb.shape, (self.size, self.size))
        return Frame(resize(rgb, self.size), mask, disc)


def _disc_of(mask: np.ndarray, shape: tuple[int, ...]) -> Disc:
    """The circle with the mask's centroid and area."""
    if mask.shape != shape:
        raise UserError(
            f"The mask is {mask.shape[1]} x {mask.shape[0]} pixels and its image "
            f"{shape[1]} x {shape[0]}. Save them at one size."
        )
    moments = cv2.moments(_as_image(mask), binaryImage=True)
    if not (area := moments["m00"]):
        raise UserError("The mask is empty. Mark the optic disc in it, or leave the image out.")
    return Disc(moments["m10"] / area, moments["m01"] / area, math.sqrt(area / math.pi))


def _mask_of(outline: Outline, disc: Disc, shape: tuple[int, ...]) -> np.ndarray:
    mask = outline.mask(shape) > 0
    if not mask.any():  # A guess in a tiny image can pass between the pixels.
        mask[round(disc.y), round(disc.x)] = True
    return mask


def _blank_outside(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Resampling mixes neighbours, so the outside first takes the inside's mean colour."""
    inside = _as_image(mask)
    colour = np.rint(cv2.mean(rgb, inside)[:3]).astype(np.uint8)
    return cv2.copyTo(rgb, inside, np.tile(colour, (*mask.shape, 1)))


def _as_image(mask: np.ndarray) -> np.ndarray:
    return mask.astype(np.uint8) * 255


def _covered(coverage: np.ndarray) -> np.ndarray:
    """Half of the fullest pixel's coverage is enough, so that a tiny mask does not vanish."""
    return coverage >= coverage.max() / 2
