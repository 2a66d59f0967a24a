"""The search for the pairs of images that show one eye."""

import threading
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from glaucolab.cache import Shelf, digest, source_digest
from glaucolab.data.dataset import Sample
from glaucolab.data.inspection import inspection_digest
from glaucolab.data.same_eye.alignment import agreement, alignments
from glaucolab.data.same_eye.landmarks import find_landmarks
from glaucolab.data.same_eye.shortlist import shortlists, votes_between
from glaucolab.data.same_eye.views import is_wide, views_of
from glaucolab.parallel import parallel_map

LEAST_AGREEMENT = 0.3
MOST_MISSES = 3  # A shortlist is given up after this many other eyes.
VIEW_MEMORY = 300e6  # Bytes. Other views are made again if needed, since the cache holds no pixels.

Pair = tuple[int, int]


def same_eye_pairs(samples: Sequence[Sample]) -> list[Pair]:
    """Pairs of indices, in order, of the samples that show one eye; enough to link them all."""
    if len(samples) < 2:
        return []
    shelf, key = _shelf("same-eye"), digest([sample.digest for sample in samples])
    if (pairs := shelf.get(key)) is None:
        shelf.put(key, pairs := np.array(_search(samples), dtype=int))
    return [(first, second) for first, second in pairs.tolist()]


def _search(samples: Sequence[Sample]) -> list[Pair]:
    shelf = _shelf("landmarks")
    memory = LRUCache[int, list[np.ndarray]](
        VIEW_MEMORY, lambda views: sum(v.nbytes for v in views)
    )

    @cached(memory, lock=threading.Lock())
    def views(image: int) -> list[np.ndarray]:
        return views_of(samples[image])

    def landmarks_of(view: Pair) -> np.ndarray:
        image, number = view
        key = f"{samples[image].digest}-{number}"
        if (found := shelf.get(key)) is None:
            shelf.put(key, found := find_landmarks(views(image)[number]))
        return found

    def all_landmarks_of(image: int) -> list[np.ndarray]:
        return [landmarks_of((image, number)) for number in range(1 + is_wide(samples[image]))]

    by_image = parallel_map(all_landmarks_of, range(len(samples)), "Mapping vessels")
    landmarks = [found for image in by_image for found in image]
    owners = [
        (image, number) for image, found in enumerate(by_image) for number in range(len(found))
    ]
    image_of = np.array([image for image, _ in owners])

    @cache
    def is_same_eye(one: int, other: int) -> bool:
        return any(
            agreement(*(views(owners[v][0])[owners[v][1]] for v in (one, other)), move)
            >= LEAST_AGREEMENT
            for move in alignments(landmarks[one], landmarks[other])
        )

    def matches_in(shortlist: list[Pair]) -> list[Pair]:
        matches = []
        for tried, (one, other) in enumerate(shortlist, 1):
            if is_same_eye(one, other):
                matches.append((owners[one][0], owners[other][0]))
            elif tried - len(matches) == MOST_MISSES:
                break
        return matches

    # Copies crowd each other's shortlists, so an eye that has gained images looks again as one.
    votes = votes_between(landmarks)
    pairs: set[Pair] = set()
    eye_of = grown = np.arange(len(samples))
    while len(grown):
        lists = shortlists(votes, eye_of[image_of], eye_of[grown])
        found = {
            pair
            for matches in parallel_map(matches_in, lists, "Comparing eyes")
            for pair in matches
        }
        pairs |= found
        ends = np.array(list(pairs), int).reshape(-1, 2).T
        links = sparse.coo_array((np.ones(len(pairs)), tuple(ends)), (len(samples),) * 2)
        eye_of = connected_components(links, directed=False)[1]
        grown = np.array([image for image, _ in found], int)
    return sorted(pairs)


def _shelf(kind: str) -> Shelf:
    return Shelf(kind, source_digest(Path(__file__).parent), inspection_digest())
