"""Which images are worth comparing, found without comparing them all."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from glaucolab.data.same_eye.landmarks import BITS

SORTS = 32
ALIKE_BITS = 52  # of a look's 256
LONGEST_LIST = 10
CHANCE_VOTES = 2.5  # Other eyes seldom gather more, so only the best of those below is listed.

Pair = tuple[int, int]


def votes_between(landmarks: Sequence[np.ndarray]) -> sparse.coo_array:
    """For each two images, in both orders, how many landmarks they seem to share.

    Each shared landmark is a vote. One that resembles many others, as a speck on the lens does,
    has its vote divided among them.
    """
    owner = np.repeat(np.arange(len(landmarks)), [len(found) for found in landmarks])
    looks = np.concatenate([np.c_[found["even"], found["odd"]] for found in landmarks])
    first, second = _alike(looks.view(np.uint64), owner)
    resembles = np.bincount(np.r_[first, second]).astype(np.float32)
    weights = 1 / np.sqrt(resembles[first] * resembles[second])
    votes = sparse.csr_array((weights, (owner[first], owner[second])), (len(landmarks),) * 2)
    return (votes + votes.T).tocoo()


def shortlists(votes: sparse.coo_array, eye_of: np.ndarray, seekers: list[int]) -> list[list[Pair]]:
    """For the eye of each image in `seekers`, the other eyes with most votes, the likeliest first.

    `eye_of` numbers the eye of each image. Two eyes are listed as their two most alike images.
    """
    wanted = np.isin(eye_of, eye_of[seekers])[votes.row] & (eye_of[votes.row] != eye_of[votes.col])
    order = np.flatnonzero(wanted)[np.argsort(-votes.data[wanted], kind="stable")]
    one, other = votes.row[order], votes.col[order]
    meetings, best, meeting_of = np.unique(
        eye_of[one] * len(eye_of) + eye_of[other], return_index=True, return_inverse=True
    )
    seeker, candidate = np.divmod(meetings, len(eye_of))
    # An eye with many images gathers many votes by chance.
    scores = np.bincount(meeting_of, votes.data[order]) / np.sqrt(np.bincount(eye_of)[candidate])
    pairs = np.sort(np.c_[one[best], other[best]])
    rows = np.split(np.arange(len(meetings)), np.flatnonzero(np.diff(seeker)) + 1)
    lengths = (min(LONGEST_LIST, 1 + (scores[row] > CHANCE_VOTES).sum()) for row in rows)
    ranked = (row[np.argsort(-scores[row], kind="stable")] for row in rows)
    return [
        [(first, second) for first, second in pairs[row[:length]].tolist()]
        for row, length in zip(ranked, lengths, strict=True)
    ]


def _alike(looks: np.ndarray, owner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of landmarks that look alike, mirrored or not, in different images (Charikar 2002).

    Looks that differ in few bits often become neighbours when sorted by a random choice of bits.
    """
    rng = np.random.default_rng(0)
    count = len(looks)
    index_mask = np.uint64(2 ** count.bit_length() - 1)
    words = looks.T.copy()
    found = []
    for _ in range(SORTS):
        chosen, turn, pivot = rng.integers([2**64, 64, 64], dtype=np.uint64)
        even, odd = words[rng.integers(2)], words[2 + rng.integers(2)]
        odd = odd ^ -(odd >> pivot & 1)  # Relative to one of themselves, a mirror changes none.
        keys = (even & chosen) | (odd & ~chosen)
        keys = keys << turn | keys >> 64 - turn
        # The index rides in the low bits, which is faster than argsort and leaves no ties.
        ranked = np.sort(keys & ~index_mask | np.arange(count, dtype=np.uint64))
        order = (ranked & index_mask).astype(np.int64)
        in_order = looks.take(order, axis=0)
        differ = np.bitwise_count(in_order[1:] ^ in_order[:-1]).T
        in_even, in_odd = differ[0] + differ[1], differ[2] + differ[3]
        close = np.flatnonzero(in_even + np.minimum(in_odd, BITS - in_odd) <= ALIKE_BITS)
        first, second = order[close], order[close + 1]
        pairs = np.minimum(first, second) * count + np.maximum(first, second)
        found.append(pairs[owner[first] != owner[second]])
    pairs = np.sort(np.concatenate(found))
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)
