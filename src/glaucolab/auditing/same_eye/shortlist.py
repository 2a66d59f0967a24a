"""Which images are worth comparing, found without comparing them all."""

from collections import defaultdict
from functools import partial

import numpy as np
from scipy import sparse

from glaucolab._core.parallel import parallel_map, progress_bar
from glaucolab.auditing.same_eye.landmarks import BITS, Landmarks

SORTS = 32
ALIKE_BITS = 52  # of a look's 256
MOST_ALIKE = 500_000  # pairs from one sort; chance gives a large set more, and the closest are kept
STRETCH = 2**16  # landmarks that are worked on at a time
LONGEST_LIST = 10
CHANCE_VOTES = 2.5  # Other eyes seldom gather more, so only the best of those below is listed.

Pair = tuple[int, int]


def votes_between(landmarks: Landmarks, eye_of: np.ndarray) -> tuple[sparse.csr_array, bool]:
    """For each two images of different eyes, in both orders, how many landmarks they seem to share.

    Each shared landmark is a vote. One that resembles many others, as a speck on the lens does,
    has its vote divided among them. Also returns whether the fainter votes found no room.
    """
    first, second, is_full = _alike(landmarks, eye_of)
    resembles = np.zeros(len(landmarks.looks), np.float32)
    for rows in first, second:
        np.add.at(resembles, rows, np.float32(1))
    weights = 1 / np.sqrt(resembles[first] * resembles[second])
    images = landmarks.owners(first), landmarks.owners(second)
    votes = sparse.csr_array((weights, images), (len(landmarks),) * 2)
    return votes + votes.T, is_full


def share_within_eyes(votes: sparse.csr_array, eye_of: np.ndarray) -> float:
    """How much of the votes went to pairs of images that have since been joined."""
    is_within = np.repeat(eye_of, np.diff(votes.indptr)) == eye_of[votes.indices]
    return float(votes.data[is_within].sum() / (votes.data.sum() or 1))


def shortlists(votes: sparse.csr_array, eye_of: np.ndarray, seekers: list[int]) -> list[list[Pair]]:
    """For the eye of each image in `seekers`, the other eyes with most votes, the likeliest first.

    `eye_of` numbers the eye of each image. Two eyes are listed as their two most alike images.
    """
    members = defaultdict(list)
    for image, eye in enumerate(eye_of.tolist()):
        members[eye].append(image)

    def most_alike(eye: int, other: int) -> Pair:
        ours, theirs = members[eye], members[other]
        best = votes[ours][:, theirs].argmax() if len(ours) * len(theirs) > 1 else 0
        one, another = ours[best // len(theirs)], theirs[best % len(theirs)]
        return min(one, another), max(one, another)

    def shortlist(eye: int) -> list[Pair]:
        rows = [slice(*votes.indptr[image : image + 2]) for image in members[eye]]
        voted_for = eye_of[np.concatenate([votes.indices[row] for row in rows])]
        others, which = np.unique(voted_for, return_inverse=True)
        totals = np.bincount(which, np.concatenate([votes.data[row] for row in rows]))
        # An eye with many images gathers many votes by chance.
        scores, others = (totals / np.sqrt(sizes[others]))[others != eye], others[others != eye]
        length = min(LONGEST_LIST, 1 + (scores > CHANCE_VOTES).sum())
        ranked = others[np.argsort(-scores, kind="stable")]
        return [most_alike(eye, other) for other in ranked[:length].tolist()]

    sizes = np.bincount(eye_of)
    return [shortlist(eye) for eye in np.unique(eye_of[seekers]).tolist()]


def _alike(landmarks: Landmarks, eye_of: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Pairs of landmarks that look alike, mirrored or not, in different eyes (Charikar 2002).

    Looks that differ in few bits often become neighbours when sorted by a random choice of bits.
    """
    rng = np.random.default_rng(0)
    count = len(landmarks.looks)
    index_mask = np.uint64(2 ** count.bit_length() - 1)
    keys, starts = np.empty(count, np.uint64), range(0, count, STRETCH)
    room = MOST_ALIKE // (len(starts) or 1)  # for the pairs of one stretch

    def draw() -> list[int]:  # Python's integers: NumPy 2.1 mixes up the types of its own.
        bits = rng.integers([2**64, 64, 64], dtype=np.uint64).tolist()
        return [*bits, int(rng.integers(2)), int(rng.integers(2))]

    def fill_keys(drawn: list[int], start: int) -> None:
        chosen, turn, pivot, even_word, odd_word = drawn
        looks = landmarks.looks[start : start + STRETCH]
        even, odd = looks[:, even_word], looks[:, 2 + odd_word]
        # Relative to one of themselves, a mirror changes none.
        odd = np.bitwise_xor(odd, -(odd >> pivot & 1))
        bits = (even & chosen) | (odd & (2**64 - 1 - chosen))
        bits = bits << turn | bits >> 64 - turn
        # The index rides in the low bits, which is faster than argsort and leaves no ties.
        index = np.arange(start, start + len(looks), dtype=np.uint64)
        keys[start : start + STRETCH] = bits & ~index_mask | index

    def neighbours(start: int) -> np.ndarray:
        order = (keys[start : start + STRETCH + 1] & index_mask).astype(np.int64)
        in_order = landmarks.looks.take(order, axis=0)
        differ = np.bitwise_count(in_order[1:] ^ in_order[:-1]).T
        in_even, in_odd = differ[0] + differ[1], differ[2] + differ[3]
        apart = in_even + np.minimum(in_odd, BITS - in_odd)
        close = np.flatnonzero(apart <= ALIKE_BITS)
        close = close[np.argsort(apart[close], kind="stable")]
        first, second = order[close], order[close + 1]
        pairs = np.minimum(first, second) * count + np.maximum(first, second)
        is_open = eye_of[landmarks.owners(first)] != eye_of[landmarks.owners(second)]
        return pairs[np.flatnonzero(is_open)[:room]]

    found, is_full = [np.zeros(0, np.int64)], False
    for _ in progress_bar("Sorting landmarks", SORTS, range(SORTS)):
        parallel_map(partial(fill_keys, draw()), starts)
        keys.sort()
        stretches = parallel_map(neighbours, starts)
        is_full |= any(len(stretch) == room for stretch in stretches)
        found.append(np.concatenate([found[0], *stretches]))
    pairs = np.sort(np.concatenate(found))
    first, second = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(count, 1))
    return first, second, is_full
