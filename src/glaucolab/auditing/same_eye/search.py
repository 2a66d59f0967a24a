"""The search for the pairs of images that show one eye."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from cachetools import LRUCache, cached
from scipy.cluster.hierarchy import DisjointSet

from glaucolab._core.cache import ArrayCache, digest
from glaucolab._core.parallel import one_thread_each, parallel_map, parallel_results
from glaucolab._core.source import code_digest
from glaucolab.auditing.same_eye.alignment import agreement, alignments
from glaucolab.auditing.same_eye.landmarks import Landmarks, find_landmarks
from glaucolab.auditing.same_eye.shortlist import Pair, share_within_eyes, shortlists, votes_between
from glaucolab.auditing.same_eye.views import views_of
from glaucolab.data import inspection
from glaucolab.data.dataset import Sample

LEAST_AGREEMENT = 0.25
MOST_MISSES = 3  # A shortlist is given up after this many other eyes.
MOST_SPENT = 0.05  # of a large set's votes on eyes that are now known, or it is sorted again
VIEW_MEMORY = 300e6  # Bytes. Other views are made again if needed, since the cache holds no pixels.


def same_eye_pairs(samples: Sequence[Sample]) -> list[Pair]:
    """Pairs of indices, in order, of the samples that show one eye: enough to link them all."""
    if len(samples) < 2:
        return []
    key = digest([sample.digest for sample in samples])
    pairs = _cache_of("same-eye").recall(key, partial(_search, samples))
    return [(first, second) for first, second in pairs.tolist()]


def map_vessels(samples: Sequence[Sample]) -> None:
    """Leave these samples' landmarks in the cache, for a search that another process will make."""
    _landmarks(samples, lambda image: views_of(samples[image]))


def stored_landmarks() -> ArrayCache:
    """Those of each image, by its hash."""
    return _cache_of("landmarks")


@one_thread_each()  # BLAS's own threads would spin on these many small products.
def _search(samples: Sequence[Sample]) -> list[Pair]:
    memory = LRUCache[int, list[np.ndarray]](VIEW_MEMORY, lambda kept: sum(v.nbytes for v in kept))

    @cached(memory, lock=threading.Lock())
    def views(image: int) -> list[np.ndarray]:
        return views_of(samples[image])

    images, landmarks = range(len(samples)), _landmarks(samples, views)
    verdicts = _cache_of("compared")

    def compare(one: int, other: int) -> bool:
        return any(
            agreement(views(one)[here], views(other)[there], move) >= LEAST_AGREEMENT
            for here, there, move in alignments(landmarks[one], landmarks[other])
        )

    def is_same_eye(one: int, other: int) -> bool:
        key = digest(samples[one].digest, samples[other].digest)
        return bool(verdicts.recall(key, partial(compare, one, other)))

    def matches_in(shortlist: list[Pair]) -> list[Pair]:
        matches = []
        for tried, pair in enumerate(shortlist, 1):
            if is_same_eye(*pair):
                matches.append(pair)
            elif tried - len(matches) == MOST_MISSES:
                break
        return matches

    def eye_of_each() -> np.ndarray:
        return np.array([eyes[image] for image in images], np.int32)

    def join_eyes() -> float:
        """Returns the share of the votes that, to no further use, took the room of fainter ones."""
        votes, is_full = votes_between(landmarks, eye_of_each())
        seekers = list(images)
        # Copies crowd each other's shortlists, so an eye that has gained images looks again as one.
        while seekers:
            lists = shortlists(votes, eye_of_each(), seekers)
            found = sorted(set().union(*parallel_map(matches_in, lists, "Comparing eyes")))
            pairs.update(found)
            seekers = [one for one, other in found if eyes.merge(one, other)]
        return share_within_eyes(votes, eye_of_each()) if is_full else 0.0

    eyes, pairs = DisjointSet(images), set[Pair]()
    while join_eyes() > MOST_SPENT:  # As in an augmented set, whose mirror images are most alike.
        pass
    return sorted(pairs)


def _landmarks(samples: Sequence[Sample], views: Callable[[int], list[np.ndarray]]) -> Landmarks:
    stored = stored_landmarks()

    def of_image(image: int) -> np.ndarray:
        return stored.recall(samples[image].digest, lambda: find_landmarks(views(image)))

    return Landmarks(parallel_results(of_image, range(len(samples)), "Mapping vessels"))


def _cache_of(kind: str) -> ArrayCache:
    # The inspection says where in each image the disc is.
    return ArrayCache(kind, code_digest(__name__, inspection.__name__))
