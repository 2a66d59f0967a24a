"""Proof that an image and its mask can be used. What is proved is remembered by content."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from glaucolab.cache import Shelf, digest, source_digest
from glaucolab.data import dicom
from glaucolab.data.images import decode_image, is_grey, preview_image
from glaucolab.data.limits import UnreadableImage, read_file
from glaucolab.data.masks import to_mask
from glaucolab.data.words import patient_key, some

_READERS = ("depth.py", "dicom.py", "images.py", "inspection.py", "limits.py", "masks.py")


@dataclass(frozen=True)
class Inspected:
    digest: str
    width: int
    height: int
    file_bytes: int
    is_grey: bool
    patient: str | None  # from a DICOM header
    mask_digest: str | None


class Inspector:
    """Only sizes are kept on disk. A faulty file is tried again each time."""

    def __init__(self) -> None:
        code = source_digest(*(Path(__file__).with_name(name) for name in _READERS))
        self._images, self._masks = Shelf("image", code), Shelf("mask", code)

    def inspect(self, path: Path, masks: list[Path] | None) -> Inspected:
        """Raises `UnreadableImage`. `masks` are those that fit, or None if none is needed."""
        data = read_file(path)
        key, (width, height, grey) = _recall(self._images, data, _measure_image)
        patient = patient_key(dicom.patient_id(data)) if dicom.is_dicom(data) else None
        mask = None if masks is None else self._inspect_mask(masks, width, height)
        patient = patient and digest("DICOM", patient)
        return Inspected(key, width, height, len(data), bool(grey), patient, mask)

    def _inspect_mask(self, masks: list[Path], width: int, height: int) -> str:
        if len(masks) != 1:
            names = some(mask.name for mask in masks)
            raise UnreadableImage(
                f"several masks fit it: {names}" if masks else "it has no mask of its own"
            )
        try:
            key, size = _recall(self._masks, read_file(masks[0]), _measure_mask)
            if size != [width, height]:
                raise UnreadableImage(f"it is {size[0]} x {size[1]}, the image {width} x {height}")
        except UnreadableImage as fault:
            raise UnreadableImage(f"its mask is unusable: {masks[0].name}, {fault}") from None
        return key


def _recall(
    shelf: Shelf, data: bytes, measure: Callable[[bytes], list[int]]
) -> tuple[str, list[int]]:
    key = hashlib.sha256(data).hexdigest()[:32]
    if (known := shelf.get(key)) is None:
        shelf.put(key, known := np.array(measure(data)))
    return key, known.tolist()


def _measure_image(data: bytes) -> list[int]:
    pixels, (width, height) = preview_image(data)
    return [width, height, is_grey(pixels)]


def _measure_mask(data: bytes) -> list[int]:
    mask = to_mask(decode_image(data))
    if not mask.any():
        raise UnreadableImage("it is empty")
    if mask[[0, 0, -1, -1], [0, -1, 0, -1]].all() and not mask.all():
        raise UnreadableImage("it is inverted; the disc must be brighter than the ground")
    return [mask.shape[1], mask.shape[0]]
