"""Optic disc masks: reading one, and finding the one that belongs to an image."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from glaucolab.data.files import find_images
from glaucolab.data.images import read_image
from glaucolab.data.matching import MAX_NAMESAKES, FileIndex, Name
from glaucolab.errors import UserError

_MASK_ENDING = re.compile(r"([ _.-](mask|dis[ck]|seg|segmentation|gt))+$")  # not _od: a right eye
_MASK_FOLDER = re.compile(r"((optic|disc|disk|od)[ _-]?)*(masks?|segmentations?)")


def read_mask(path: Path | str) -> np.ndarray:
    """`to_mask` of a file."""
    return to_mask(read_image(path))


def to_mask(pixels: np.ndarray) -> np.ndarray:
    """True where an RGB picture has at least half of its brightest value, (height, width)."""
    red, green, blue = pixels.transpose(2, 0, 1)
    level = np.maximum(np.maximum(red, green), blue)
    return level >= max(1, (int(level.max()) + 1) // 2)


def unmistakable_masks(folder: Path, files: Sequence[Path]) -> set[Path]:
    """The files below `folder` that are named `*_mask` or lie in a folder such as `masks`."""
    names = {path: Name.parse(path.relative_to(folder).as_posix()) for path in files}
    return {
        path
        for path, name in names.items()
        if re.search(r"[ _.-]mask$", name.stem) or any(map(_MASK_FOLDER.fullmatch, name.folders))
    }


def pair_masks(masks: str, images: Sequence[Path]) -> dict[Path, list[Path]]:
    """The masks that fit each image. Masks that lie among `images` are left out of the keys.

    `masks` is a folder, or a pattern with `{stem}`; a relative pattern starts beside the image.
    """
    if "{stem}" in masks:
        wanted = {path: path.parent / masks.replace("{stem}", path.stem) for path in images}
        pairs = {path: [mask] if mask.is_file() else [] for path, mask in wanted.items()}
        files = [mask for found in pairs.values() for mask in found]
    else:
        files = _masks_in(Path(masks))
        index = FileIndex({mask: _subject(mask) for mask in files})
        pairs = {path: index.closest(_subject(path))[0][:MAX_NAMESAKES] for path in images}
    taken = {mask.resolve() for mask in files}
    pairs = {path: found for path, found in pairs.items() if path.resolve() not in taken}
    if images and not pairs:
        raise UserError(
            f"data.masks: {masks} gives the photographs themselves. "
            "Give a pattern that tells the masks from them, such as {stem}_mask.png."
        )
    return pairs


def _masks_in(folder: Path) -> list[Path]:
    """Every picture in the folder, unless it holds the photographs too: then names must tell."""
    if not folder.is_dir():
        raise UserError(f"data.masks: {folder} is neither a folder nor a pattern with {{stem}}.")
    files = find_images(folder)
    marked = unmistakable_masks(folder, files)
    marked |= {path for path in files if _MASK_ENDING.search(Name.parse(path.name).stem)}
    subjects = {_subject(path).stem for path in marked}
    has_photographs = any(_subject(path).stem in subjects for path in set(files) - marked)
    return sorted(marked) if has_photographs else files


def _subject(path: Path) -> Name:
    """What an image and its mask share: `a/images/1.jpg` and `a/masks/1_disc.png` give `a/1`."""
    name = Name.parse(path.as_posix())
    folders = [part for part in name.folders if part != "images" and not _MASK_FOLDER.match(part)]
    return replace(name, folders=tuple(folders), stem=_MASK_ENDING.sub("", name.stem))
