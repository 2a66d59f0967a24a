"""Recognises the photographs whose diagnoses the ready model's network was trained on.

A fingerprint is the signs of 576 cosine coefficients of a map of the vessels. Two eyes agree in
about half of them, whatever the camera. Each photograph has two: that of the whole picture survives
shrinking and stretching, and that of the disc survives cropping.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from glaucolab._core.source import source_of
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.resampling import resize, thumbnail, window

FILE = Path(__file__).with_suffix(".npz")  # `python -m training known` writes it.
METHOD = 1  # Raise it with any change that alters a fingerprint, and write the file again.

SIDE = 64  # pixels across a view
DISC_SPAN = 1.5  # radii to each side of the disc's centre
CORE = 52  # pixels across the middle of a view, which alone is fingerprinted
WAVES = np.arange(2, 26)  # half waves across the core; longer ones are alike in all eyes
# Green shows vessels best, but a recoloured copy may hold them in any channel.
GREY = np.array([[0.25, 0.5, 0.25]])

# A copy's disc or edge is not found quite where the original's was, so its core is also taken at
# each of these shifts (in pixels) and zooms, across and down.
MOVES = list(product(1.3 * np.arange(-2, 3), (0.94, 1, 1.06)))
ROUGH_MOVES = [(-1.8, 1), (0, 1), (1.8, 1)]
ROUGH_WORDS = [0, 1, 3, 4]  # of a fingerprint: the longer waves, which a shift changes least
TURNS = range(0, 360, 4)  # degrees; a fingerprint bears two or three
SHORTLIST = 8
MOST_DIFFERENT = 175  # bits; other eyes differ in 288, give or take 12


@dataclass(frozen=True, eq=False)
class KnownImages:
    """The fingerprints of some photographs, as 64-bit words.

    Each table is sorted by itself, so its order tells neither names nor labels.
    """

    wholes: np.ndarray
    discs: np.ndarray

    @classmethod
    def of(cls, photographs: Iterable[tuple[np.ndarray, Disc]]) -> Self:
        """From RGB images, each with its optic disc."""
        unmoved = _cosines([(0, 1)])
        prints = [[_prints(view, unmoved)[0] for view in _views(*each)] for each in photographs]
        return cls(*(np.unique(table, axis=0) for table in np.swapaxes(prints, 0, 1)))

    @classmethod
    def read(cls, content: bytes) -> Self | None:
        """From the bytes of a file. None if it was written by another `METHOD`."""
        with np.load(BytesIO(content)) as file:
            return cls(file["wholes"], file["discs"]) if file["method"] == METHOD else None

    def write(self, file: Path) -> None:
        np.savez(file, method=METHOD, wholes=self.wholes, discs=self.discs)

    def holds(self, rgb: np.ndarray, disc: Disc) -> bool:
        """Whether an image is one of these, or a copy of one."""
        return self.distance(rgb, disc) <= MOST_DIFFERENT

    def distance(self, rgb: np.ndarray, disc: Disc) -> int:
        """In how many bits an image differs from the one that is most like it."""
        return min(map(_distance, _views(rgb, disc), (self.wholes, self.discs)))

    def turned_distance(self, rgb: np.ndarray, disc: Disc) -> int:
        """As `distance`, of the disc at whichever angle fits best. It takes far longer."""
        return min(_distance(view, self.discs) for view in _turned_views(rgb, disc))


@cache
def known_images() -> KnownImages:
    """Those of the network in this package."""
    if (known := KnownImages.read(source_of(FILE))) is None:
        raise RuntimeError(f"{FILE} is out of date. Write it with `python -m training known`.")
    return known


def is_known(rgb: np.ndarray, disc: Disc) -> bool:
    """Whether the ready model's network was trained on a photograph.

    It is also recognised when resized, stretched, compressed, recoloured, mirrored from left to
    right or cropped about the disc, but not when turned.

    Parameters
    ----------
    rgb
        An upright uint8 image of any size.
    disc
        Its optic disc, or the best guess at it, as `sight` or `glance` gives it.

    Returns
    -------
    True for an image of the network's training sets, and for some retakes of their eyes.

    Examples
    --------
    >>> from glaucolab.data.demo import demo_eye
    >>> from glaucolab.imaging.sighting import sight
    >>> photograph = demo_eye(0, glaucoma=True)
    >>> is_known(photograph, sight(photograph).disc)
    False
    """
    return known_images().holds(rgb, disc)


def _views(rgb: np.ndarray, disc: Disc) -> list[np.ndarray]:
    """The vessels of the whole picture, any black margin aside, and those of the disc."""
    grey = cv2.transform(thumbnail(rgb, 160), GREY)
    left, top, width, height = cv2.boundingRect((grey >= grey.mean() / 4).astype(np.uint8))
    whole = resize(grey[top : top + height, left : left + width], SIDE)
    close = cv2.transform(window(rgb, disc.x, disc.y, DISC_SPAN * disc.radius, SIDE), GREY)
    return [_vessels(whole), _vessels(close)]


def _turned_views(rgb: np.ndarray, disc: Disc) -> Iterator[np.ndarray]:
    """The vessels of the disc at each of the `TURNS`, cut from a window that holds the corners."""
    side, middle = 3 * SIDE // 2, slice(SIDE // 4, -SIDE // 4)
    wide = cv2.transform(window(rgb, disc.x, disc.y, 1.5 * DISC_SPAN * disc.radius, side), GREY)
    for degrees in TURNS:
        turn = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), degrees, 1)
        turned = cv2.warpAffine(wide, turn, (side, side), flags=cv2.INTER_CUBIC)
        yield _vessels(turned[middle, middle])


def _vessels(grey: np.ndarray) -> np.ndarray:
    """Thin dark lines. Their contrast is evened out, so that no one line or speck decides."""
    light = np.log(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.6) + 8)
    # Without a dark margin, the slivers beside a round field would pass for lines.
    margined = cv2.copyMakeBorder(light, 4, 4, 4, 4, cv2.BORDER_CONSTANT)
    lines = cv2.morphologyEx(margined, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8))[4:-4, 4:-4]
    lines = lines - cv2.blur(lines, (13, 13))
    power = cv2.blur(lines**2, (7, 7))
    return lines / np.sqrt(power + (0.05 * cv2.mean(power)[0] + 1e-9))


def _cosines(moves: Sequence[tuple[float, float]]) -> np.ndarray:
    """For each shift and zoom of the core, a row for each of the `WAVES` along a view's side."""
    shift, zoom = np.transpose(moves)[..., None, None]
    place = (np.arange(SIDE) - (SIDE - 1) / 2 - shift) / (CORE * zoom) + 0.5
    inside = np.clip(np.minimum(place, 1 - place) * CORE + 0.5, 0, 1)
    return np.vstack(inside * np.cos(np.pi * WAVES[:, None] * place), dtype=np.float32)


_COSINES, _ROUGH_COSINES = _cosines(MOVES), _cosines(ROUGH_MOVES)
_MIRROR = np.packbits(np.tile(WAVES % 2, len(WAVES))).view("<u8")  # It inverts the odd waves.


def _prints(view: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """A fingerprint for each move across and down. Each of its words holds 8 x 8 waves."""
    moves, blocks = len(cosines) // len(WAVES), len(WAVES) // 8
    signs = np.packbits(cosines @ view @ cosines.T > 0).reshape(moves, blocks, 8, moves, blocks)
    return signs.transpose(0, 3, 1, 4, 2).reshape(moves**2, -1).view("<u8")


def _distance(view: np.ndarray, table: np.ndarray) -> int:
    """A few moves and the longer waves find the likeliest rows, and only those get every move."""
    rough, fine = (_mirrored_too(_prints(view, each)) for each in (_ROUGH_COSINES, _COSINES))
    nearest = _differences(rough[:, ROUGH_WORDS], table[:, ROUGH_WORDS]).min(axis=0)
    likeliest = table[np.argsort(nearest, kind="stable")[:SHORTLIST]]
    return int(_differences(likeliest, fine).min())


def _mirrored_too(prints: np.ndarray) -> np.ndarray:
    return np.vstack([prints, prints ^ _MIRROR])


def _differences(few: np.ndarray, many: np.ndarray) -> np.ndarray:
    """In how many bits each row of one table differs from each row of another."""
    bits = np.zeros((len(few), len(many)), np.uint16)
    for ours, theirs in zip(few.T, np.ascontiguousarray(many.T), strict=True):
        bits += np.bitwise_count(ours[:, None] ^ theirs)
    return bits
