"""A first look at an image: is it a fundus, is it whole, and where is the optic disc?"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from glaucolab.imaging import locating
from glaucolab.imaging.appearance import looks_like_fundus
from glaucolab.imaging.field import Field, field_of_view
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.outlining import outline
from glaucolab.imaging.resampling import thumbnail

THUMBNAIL = 192
SMALLEST = 24  # pixels a side; below it no vessel can be seen

# The disc radii to try, each with its handicap for being less usual. They are shares of a round
# field's diameter (45 and 30 degrees), or of a crop's shorter side (tight, loose and wide).
TIGHT = 0.31
WHOLE_RADII = {0.074: 0.0, 0.105: 0.03}
CROP_RADII = {TIGHT: 0.0, 0.18: 0.07, 0.10: 0.08}
CLEAR = 0.32  # a margin this clear ends the search


@dataclass(frozen=True)
class Sighting:
    is_fundus: bool
    is_whole: bool  # a whole photograph with its round field, not a crop
    disc: Disc  # the best guess, even when not found
    disc_found: bool


@dataclass(frozen=True)
class _Candidate:
    disc: Disc
    clarity: float  # of its margin
    vessels: float  # their evidence
    handicap: float

    @property
    def is_convincing(self) -> bool:
        """Strong vessels make up for a faint margin, and a clear margin for faint vessels."""
        return self.clarity + 0.1 * self.vessels - self.handicap > 0.17


def sight(rgb: np.ndarray) -> Sighting:
    """Look at an upright RGB uint8 image of any size."""
    small = thumbnail(rgb, THUMBNAIL)
    field = field_of_view(small)
    best = _best(_candidates(rgb, small, field))
    has_disc = best.clarity > 0.16 and best.vessels > -0.1  # both, since it excuses a colour
    is_fundus = min(rgb.shape[:2]) >= SMALLEST and looks_like_fundus(small, field.mask, has_disc)
    return Sighting(is_fundus, field.is_round, best.disc, is_fundus and best.is_convincing)


def _best(candidates: Iterator[_Candidate]) -> _Candidate:
    best = next(candidates)
    while best.clarity < CLEAR and (rival := next(candidates, None)):
        best = max(best, rival, key=lambda candidate: candidate.clarity - candidate.handicap)
    return best


def _candidates(rgb: np.ndarray, small: np.ndarray, field: Field) -> Iterator[_Candidate]:
    """Discs of each size at each likely spot, likeliest first, outlined only when asked for."""
    left, top, width, height = cv2.boundingRect(field.mask)
    side = max(width, height) if field.is_round else min(width, height)
    for share, handicap in (WHOLE_RADII if field.is_round else CROP_RADII).items():
        size = round(THUMBNAIL * min(locating.RADIUS / (share * side), 2))
        view = thumbnail(small, size)
        mask = cv2.resize(field.mask, view.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        spots = locating.locate(view, mask)
        if share == TIGHT:  # Whoever cut a tight crop has located the disc already.
            middle = Disc(left + (width - 1) / 2, top + (height - 1) / 2, share * side)
            guess = middle.resized(small.shape, rgb.shape)
            yield _Candidate(*outline(rgb, guess, drift=0.17), spots[0].vessels, handicap)
            continue
        for spot in spots:
            guess = Disc(spot.x, spot.y, locating.RADIUS).resized(view.shape, rgb.shape)
            doubt = 0.08 * spot.shortfall + 0.08 * min(max(1 - spot.vessels, 0), 1)
            yield _Candidate(*outline(rgb, guess, drift=0.3), spot.vessels, handicap + doubt)
