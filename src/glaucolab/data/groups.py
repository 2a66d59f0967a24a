"""Which images must share a fold: one patient's, one eye's, and copies of one file."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from glaucolab.cache import Shelf, digest, source_digest
from glaucolab.data.dataset import Sample
from glaucolab.data.images import read_image
from glaucolab.data.landmarks import find_landmarks
from glaucolab.data.same_eye import same_eye_pairs
from glaucolab.parallel import parallel_map

Pair = tuple[int, int]

PAIRED_COPIES = 10  # A file is paired with this many of its copies, so that pairs stay few.


@dataclass(frozen=True, eq=False)
class Grouping:
    groups: np.ndarray  # one number per sample, from 0, by first appearance
    same_eye_pairs: list[Pair]  # indices of samples, in order; identical files included


def find_groups(samples: Sequence[Sample]) -> Grouping:
    """Join the samples that share a patient, a file's content or an eye."""
    copies = _indices_by(sample.digest for sample in samples)
    # In order of content, so that names and the order of files cannot change the result.
    distinct = [copies[content][0] for content in sorted(copies)]
    matches = _matches([samples[index] for index in distinct])
    pairs = [(distinct[first], distinct[second]) for first, second in matches]
    for indices in copies.values():
        for position, index in enumerate(indices):
            pairs += [(earlier, index) for earlier in indices[: min(position, PAIRED_COPIES)]]

    patients = _indices_by(sample.patient for sample in samples).values()
    links = pairs + [link for indices in patients for link in pairwise(indices)]
    return Grouping(_components(len(samples), links), sorted((min(p), max(p)) for p in pairs))


def overlapping(training_samples: Sequence[Sample], test_samples: Sequence[Sample]) -> np.ndarray:
    """Which test samples are in one group with a training sample."""
    groups = find_groups([*training_samples, *test_samples]).groups
    training, test = np.split(groups, [len(training_samples)])
    return np.isin(test, training)


def _indices_by(keys: Iterable[str | None]) -> dict[str, list[int]]:
    indices = defaultdict(list)
    for index, key in enumerate(keys):
        if key is not None:
            indices[key].append(index)
    return indices


def _components(count: int, links: Iterable[Pair]) -> np.ndarray:
    sets = DisjointSet(range(count))
    for link in links:
        sets.merge(*link)
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(sets[i], len(numbers)) for i in range(count)], dtype=int)


def _matches(samples: Sequence[Sample]) -> list[list[int]]:
    if len(samples) < 2:
        return []
    shelf = _shelf("same-eye", "landmarks.py", "shortlist.py", "same_eye.py")
    key = digest([sample.digest for sample in samples])
    pairs = shelf.get(key)
    if pairs is None:
        landmarks = parallel_map(_landmarks, samples, "Looking for repeated eyes")
        pairs = np.array(same_eye_pairs(landmarks), dtype=int)
        shelf.put(key, pairs)
    return pairs.tolist()


def _landmarks(sample: Sample) -> np.ndarray:
    shelf = _shelf("landmarks", "landmarks.py")
    landmarks = shelf.get(sample.digest)
    if landmarks is None:
        landmarks = find_landmarks(read_image(sample.path))
        shelf.put(sample.digest, landmarks)
    return landmarks


def _shelf(kind: str, *modules: str) -> Shelf:
    files = [Path(__file__).with_name(name) for name in ("groups.py", "images.py", *modules)]
    return Shelf(kind, source_digest(*files), cv2.__version__)
