"""An eye's landmarks: the forks and bends of its vessels, and how each of them looks."""

from collections.abc import Iterable

import cv2
import numpy as np

from glaucolab.auditing.same_eye.views import WIDE_SIDE, vessel_map

ZOOMS = 1.3 ** -np.arange(3)
MOST_LANDMARKS = {1: [200], 2: [180, 120]}  # in each view, for an image with one view or two
RINGS = np.array([2.5, 5, 7.5, 10, 13], np.float32)  # pixels from a landmark
SPOKES = np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24).astype(np.complex64)
BITS = 128  # in each half of a look
TURNS = 256  # directions that are told apart

# Points of the plane are complex numbers, in units of the view's side. An arrow holds a landmark's
# size and direction, so that the ratio of two arrows is a zoom and a turn. A look has two halves:
# a mirror leaves the bits of `even` as they are, and inverts those of `odd`.
LANDMARK = np.dtype(
    [("view", "i4"), ("place", "c8"), ("arrow", "c8"), ("even", "u1", 16), ("odd", "u1", 16)]
)
# A large set has tens of millions, so they are kept as bytes: a look's 32, and then these.
_SPOT = np.dtype([("side", "u1"), ("x", "u1"), ("y", "u1"), ("turn", "u1")])
_PACKED = np.dtype([("look", "u1", 32), ("spot", _SPOT)])

_PATTERN = (RINGS[:, None] * SPOKES).ravel()
# A mirror reverses the order of the spokes.
_RANDOM = np.random.default_rng(0).standard_normal((len(RINGS), len(SPOKES), BITS), np.float32)
_PLANES = np.reshape([_RANDOM + _RANDOM[:, ::-1], _RANDOM - _RANDOM[:, ::-1]], (2, -1, BITS))


class Landmarks:
    """Those of many images, each given as `find_landmarks` packs them."""

    def __init__(self, found: Iterable[np.ndarray]) -> None:
        # These grow in place, whereas joining arrays would need the memory twice.
        looks, spots, starts = bytearray(), bytearray(), [0]
        for packed in (each.view(_PACKED) for each in found):
            looks += packed["look"].tobytes()
            spots += packed["spot"].tobytes()
            starts.append(starts[-1] + len(packed))
        self.looks = np.frombuffer(looks, np.uint64).reshape(-1, 4)  # two words of each half
        self._spots = np.frombuffer(spots, _SPOT)
        self._starts = np.array(starts)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, image: int) -> np.ndarray:
        """An image's `LANDMARK` records."""
        rows = slice(*self._starts[image : image + 2])
        spots, looks = self._spots[rows], self.looks[rows].view(np.uint8)
        landmarks = np.empty(len(spots), LANDMARK)
        landmarks["view"] = np.isin(spots["side"], _sides(WIDE_SIDE))
        landmarks["even"], landmarks["odd"] = np.hsplit(looks, 2)
        landmarks["place"] = (spots["x"] + 1j * spots["y"] + (0.5 + 0.5j)) / spots["side"]
        landmarks["arrow"] = np.exp(2j * np.pi / TURNS * spots["turn"]) / spots["side"]
        return landmarks

    def owners(self, rows: np.ndarray) -> np.ndarray:
        """The image of each of these rows of `looks`."""
        return (np.searchsorted(self._starts, rows, "right") - 1).astype(np.int32)


def find_landmarks(views: list[np.ndarray]) -> np.ndarray:
    """An image's landmarks as bytes. They are of several sizes, so a zoomed copy shares some."""
    found = []
    for view, in_all in zip(views, MOST_LANDMARKS[len(views)], strict=True):
        sides = _sides(len(view))
        for side, most in zip(sides, in_all * sides // sides.sum(), strict=True):
            vessels = vessel_map(view := cv2.resize(view, (side, side)))
            found.append(_describe(vessels, _corners(vessels, most)))
    return np.concatenate(found).view(np.uint8)


def _sides(side: int) -> np.ndarray:
    """The sizes at which a view is searched. The two kinds of view have none in common."""
    return np.rint(side * ZOOMS).astype(int)


def _corners(vessels: np.ndarray, most: int) -> np.ndarray:
    """Shi and Tomasi's corners, kept apart so that text or a lesion cannot crowd out the rest."""
    inner = cv2.erode((vessels != 0).astype(np.uint8), np.ones((9, 9), np.uint8), borderValue=0)
    corners = cv2.goodFeaturesToTrack(vessels, most, 0.02, 4, mask=inner, blockSize=5)
    return np.zeros(0, np.complex64) if corners is None else corners.view(np.complex64).ravel()


def _describe(vessels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each bit of a look is the side of a random plane on which the surroundings lie."""
    landmarks = np.zeros(len(places), _PACKED)
    if not len(places):
        return landmarks
    angles = np.angle(_sample(vessels, places[:, None] + _PATTERN) @ _PATTERN)
    around = _sample(vessels, places[:, None] + np.exp(1j * angles)[:, None] * _PATTERN)
    even, odd = around @ _PLANES
    even -= even.mean(axis=0)  # What all corners have in common tells none of them apart.
    landmarks["look"] = np.packbits(np.hstack([even, odd]) > 0, axis=1)
    spots = landmarks["spot"]
    spots["side"], spots["x"], spots["y"] = len(vessels), places.real, places.imag
    spots["turn"] = np.rint(angles * TURNS / (2 * np.pi)) % TURNS
    return landmarks


def _sample(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(values, places[..., None].view(np.float32), None, cv2.INTER_LINEAR)
