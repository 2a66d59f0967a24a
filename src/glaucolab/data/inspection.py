"""Proof that an image and its mask can be used. What is proved is remembered by content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from glaucolab._core.cache import ArrayCache, content_digest
from glaucolab._core.source import code_digest
from glaucolab.data.images import decode_image, dicom, is_grey, preview_image
from glaucolab.data.images.limits import NoPicture, UnreadableImage, read_file
from glaucolab.data.images.masks import MaskFiles, require_size, sole_mask, usable_mask
from glaucolab.imaging.appearance import camera_traits
from glaucolab.imaging.examination import NOT_FUNDUS, PROBLEMS, examine, is_plainly_gradable
from glaucolab.imaging.sighting import THUMBNAIL, glance

_VERDICTS = (None, *PROBLEMS)


class NotFundus(Exception):
    """The file is a sound picture of something else, such as a mask or a report."""


@dataclass(frozen=True)
class Inspected:
    digest: str
    width: int
    height: int
    file_bytes: int
    is_grey: bool
    colour: tuple[float, ...]
    disc_place: tuple[float, ...]
    disc_size: float
    traits: tuple[float, ...]
    problem: str | None
    subject: dicom.Subject
    mask_digest: str | None
    cup_digest: str | None

    @property
    def facts(self) -> dict[str, Any]:
        """Those that a `Sample` holds."""
        return {key: value for key, value in vars(self).items() if key != "subject"}


class Inspector:
    """Only a few numbers are kept on disk. A faulty file is tried again each time."""

    def __init__(self) -> None:
        code = code_digest(__name__)
        self._images, self._masks = ArrayCache("image", code), ArrayCache("mask", code)
        self._cups = ArrayCache("cup", code)

    def is_new(self, path: Path, later: Sequence[ArrayCache] = ()) -> bool:
        """Whether `inspect` would have to decode the file, or a later step's cache lacks it."""
        try:
            key = content_digest(read_file(path))
        except UnreadableImage:
            return False
        if (numbers := self._images.get(key)) is None:
            return True
        is_fundus = bool(numbers[0])
        return is_fundus and not all(key in stored for stored in later)

    def inspect(self, path: Path, masks: MaskFiles | None) -> Inspected:
        """Raises `UnreadableImage` or `NotFundus`. `masks` are those that fit, if it needs one."""
        data = read_file(path)
        key, (is_fundus, verdict, grey, *numbers) = _recall(self._images, data, _measure_image)
        if not is_fundus:
            raise NotFundus
        width, height = map(int, numbers[:2])
        looks = bool(grey), tuple(numbers[2:5]), tuple(numbers[5:7]), numbers[7]
        grading = tuple(numbers[8:]), _VERDICTS[int(verdict)]
        subject = dicom.subject(data) if dicom.is_dicom(data) else dicom.Subject()
        digests = self._inspect_masks(masks, width, height) if masks else (None, None)
        return Inspected(key, width, height, len(data), *looks, *grading, subject, *digests)

    def _inspect_masks(self, masks: MaskFiles, width: int, height: int) -> tuple[str, str | None]:
        with sole_mask(masks.discs, "mask") as data:
            disc, size = _recall(self._masks, data, _measure_mask)
            require_size(size, width, height)
        if masks.cups is None:
            return disc, None
        with sole_mask(masks.cups, "cup mask") as data:
            cup, size = _recall(self._cups, data, partial(_measure_mask, may_be_empty=True))
            require_size(size, width, height)
        return disc, cup


def _recall(
    stored: ArrayCache, data: bytes, measure: Callable[[bytes], list[float]]
) -> tuple[str, list[float]]:
    key = content_digest(data)
    return key, stored.recall(key, partial(measure, data)).tolist()


def _measure_image(data: bytes) -> list[float]:
    try:
        pixels, size = preview_image(data, THUMBNAIL)
    except NoPicture:
        raise NotFundus from None
    glanced = glance(pixels)
    # Few photographs need the full decode and the close look, which cost several times as much.
    if is_plainly_gradable(pixels, glanced):
        problem, traits = None, camera_traits(pixels, glanced.disc)
    else:
        seen = examine(decode_image(data))
        problem, traits = seen.problem, camera_traits(seen.photograph, seen.sighting.disc)
    is_fundus = glanced.is_fundus or problem != NOT_FUNDUS
    disc, (height, width) = glanced.disc, pixels.shape[:2]
    place = (disc.x + 0.5) / width, (disc.y + 0.5) / height, disc.radius / max(width, height)
    looks = is_grey(pixels), *size, *cv2.mean(pixels)[:3], *place, *traits
    return [is_fundus, _VERDICTS.index(problem), *looks]


def _measure_mask(data: bytes, may_be_empty: bool = False) -> list[float]:
    return list(usable_mask(decode_image(data), may_be_empty).shape[::-1])
