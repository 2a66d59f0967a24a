"""Finding the images that show one eye. No two eyes have the same vessels.

Each step is dearer than the last, and sees fewer pairs: a shortlist by shared landmarks, their
alignment, and then the agreement of the vessels themselves.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from glaucolab.cache import Shelf, digest, source_digest
from glaucolab.data.alignment import agreement, alignments
from glaucolab.data.dataset import Sample
from glaucolab.data.landmarks import find_landmarks
from glaucolab.data.shortlist import shortlists
from glaucolab.data.vessels import SIDE, vessel_map
from glaucolab.parallel import parallel_map

LEAST_AGREEMENT = 0.15
MOST_MISSES = 3  # An image's shortlist is given up after this many other eyes.
MAPS_IN_MEMORY = 768  # 200 MB. The rest are made again if needed, since the cache holds no pixels.

_LANDMARK_CODE = ("images.py", "vessels.py", "landmarks.py", "same_eye.py")


def same_eye_pairs(samples: Sequence[Sample]) -> list[tuple[int, int]]:
    """Pairs of indices, in order, of the samples that show one eye."""
    if len(samples) < 2:
        return []
    shelf = _shelf("same-eye", *_LANDMARK_CODE, "shortlist.py", "alignment.py")
    key = digest([sample.digest for sample in samples])
    if (pairs := shelf.get(key)) is None:
        shelf.put(key, pairs := np.array(_search(samples), dtype=int))
    return [(first, second) for first, second in pairs.tolist()]


def _search(samples: Sequence[Sample]) -> list[tuple[int, int]]:
    shelf = _shelf("landmarks", *_LANDMARK_CODE)

    @lru_cache(MAPS_IN_MEMORY)
    def vessels(image: int) -> np.ndarray:
        return vessel_map(samples[image].pixels(at_least=SIDE))

    def landmarks_of(image: int) -> np.ndarray:
        if (found := shelf.get(samples[image].digest)) is None:
            shelf.put(samples[image].digest, found := find_landmarks(vessels(image)))
        return found

    images = range(len(samples))
    landmarks = parallel_map(landmarks_of, images, "Mapping vessels")
    candidates = shortlists(landmarks)

    @cache
    def is_same_eye(one: int, other: int) -> bool:
        return any(
            agreement(vessels(one), vessels(other), move) >= LEAST_AGREEMENT
            for move in alignments(landmarks[one], landmarks[other])
        )

    def pairs_of(image: int) -> list[tuple[int, int]]:
        pairs = []
        for tried, other in enumerate(candidates[image], 1):
            pair = min(image, other), max(image, other)
            if is_same_eye(*pair):
                pairs.append(pair)
            elif tried - len(pairs) == MOST_MISSES:
                break
        return pairs

    found = parallel_map(pairs_of, images, "Comparing eyes")
    return sorted({pair for pairs in found for pair in pairs})


def _shelf(kind: str, *modules: str) -> Shelf:
    return Shelf(kind, source_digest(*map(Path(__file__).with_name, modules)), cv2.__version__)
