"""python -m training known: fingerprint the ready model's training images, and measure that."""

from collections.abc import Iterator
from pathlib import Path

import click
import cv2
import numpy as np
import pandas as pd

from glaucolab.data.images import decode_image, read_image
from glaucolab.data.images.files import find_images
from glaucolab.imaging import known as recognition
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.known import KnownImages, known_images
from glaucolab.imaging.resampling import thumbnail
from glaucolab.imaging.sighting import glance, sight
from training.options import FILE, FOLDER

ENOUGH = 448  # pixels a side, to which a large JPEG may shrink as it is read
TURNED = "turned by any angle"


@click.group()
def known() -> None:
    """Fingerprint the images whose diagnoses the ready model learnt, or measure that."""


@known.command()
@click.argument("sets", type=FOLDER, nargs=-1, required=True)
@click.option("--out", type=FILE, default=recognition.FILE)
def write(sets: tuple[Path, ...], out: Path) -> None:
    """Replace the packaged fingerprints by those of all the photographs in SETS."""
    KnownImages.of(each for folder in sets for each in _photographs(folder)).write(out)


@known.command()
@click.argument("sets", type=FOLDER, nargs=-1, required=True)
@click.option("--images", default=50, show_default=True, help="How many of each set to alter.")
@click.option("--seed", default=0, show_default=True)
def recall(sets: tuple[Path, ...], images: int, seed: int) -> None:
    """How many altered copies of the photographs in SETS are recognised."""
    rng = np.random.default_rng(seed)
    counts = {
        folder.name: pd.DataFrame(
            {change: _is_recognised(change, copy) for change, copy in _copies(*each, rng)}
            for _, each in zip(range(images), _photographs(folder, rng), strict=False)
        ).sum()
        for folder in sets
    }
    click.echo(pd.DataFrame(counts).to_markdown())


@known.command()
@click.argument("sets", type=FOLDER, nargs=-1, required=True)
def alarms(sets: tuple[Path, ...]) -> None:
    """How near the photographs in SETS, which the network never saw, come to being recognised."""
    for folder in sets:
        bits = np.array([known_images().distance(*each) for each in _photographs(folder)])
        count = (bits <= recognition.MOST_DIFFERENT).sum()
        click.echo(f"{count} are recognised. The nearest differs in {bits.min()} bits.")


def _is_recognised(change: str, copy: np.ndarray) -> bool:
    known = known_images()
    distance = known.turned_distance if change == TURNED else known.distance
    return distance(copy, glance(copy).disc) <= recognition.MOST_DIFFERENT


def _photographs(
    folder: Path, rng: np.random.Generator | None = None
) -> Iterator[tuple[np.ndarray, Disc]]:
    """Each with its disc, shuffled if there is an `rng`. Masks are passed over."""
    paths, count = find_images(folder), 0
    for index in rng.permutation(len(paths)) if rng else range(len(paths)):
        if (seen := sight(rgb := read_image(paths[index], ENOUGH))).is_fundus:
            count += 1
            yield rgb, seen.disc
    click.echo(f"{folder.name}: {count} photographs among {len(paths)} images.")


def _copies(
    rgb: np.ndarray, disc: Disc, rng: np.random.Generator
) -> Iterator[tuple[str, np.ndarray]]:
    """A photograph as public copies of these sets have it."""
    small = thumbnail(rgb, ENOUGH)
    tones = (np.arange(256)[:, None] / 255) ** rng.uniform(0.6, 1.5, 3) * rng.uniform(0.7, 1.2, 3)
    recoloured = cv2.LUT(small, (255 * tones[None]).clip(0, 255).astype(np.uint8))
    x, y = np.array([disc.x, disc.y]) + rng.uniform(-0.15, 0.15, 2) * disc.radius
    reach = disc.radius * rng.uniform(1.2, 2.2 if disc.radius < 0.15 * len(rgb) else 1.5)
    crop = rgb[max(0, int(y - reach)) : int(y + reach), max(0, int(x - reach)) : int(x + reach)]
    yield "unchanged", rgb
    yield "JPEG 50", _jpeg(small, 50)
    yield "128 pixels", _resized(rgb, 128, 128)
    yield "128 pixels, JPEG 50", _jpeg(_resized(rgb, 128, 128), 50)
    yield "stretched, JPEG 50", _jpeg(_resized(rgb, 256, 171), 50)
    yield "mirrored and recoloured", _jpeg(recoloured[:, ::-1], 90)
    yield "padded", _jpeg(np.pad(small, [(0, 0), (70, 70), (0, 0)]), 90)
    yield "cropped to the disc", _jpeg(crop, 90)
    yield "cropped, 128 pixels, JPEG 50", _jpeg(_resized(crop, 128, 128), 50)
    turn = cv2.getRotationMatrix2D((small.shape[1] / 2, len(small) / 2), rng.uniform(5, 355), 1)
    yield TURNED, _jpeg(cv2.warpAffine(small, turn, small.shape[1::-1]), 90)


def _resized(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)


def _jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    content = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return decode_image(content.tobytes())
