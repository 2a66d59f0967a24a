"""Which images are worth comparing, found without comparing them all."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

SORTS = 32
ALIKE_BITS = 50  # of a look's 256
LONGEST_LIST = 20


def shortlists(landmarks: Sequence[np.ndarray]) -> list[list[int]]:
    """For each image, the others that share most landmarks with it, the likeliest first.

    Each shared landmark is a vote. One that resembles many others, as a speck on the lens does,
    has its vote divided among them.
    """
    owner = np.repeat(np.arange(len(landmarks)), [len(found) for found in landmarks])
    looks = np.concatenate([found["look"] for found in landmarks]).view(np.uint64)
    first, second = _alike(looks, owner)
    resembles = np.bincount(np.r_[first, second]).astype(np.float32)
    weights = 1 / np.sqrt(resembles[first] * resembles[second])
    votes = sparse.csr_array((weights, (owner[first], owner[second])), (len(landmarks),) * 2)
    votes += votes.T
    rows = map(slice, votes.indptr[:-1], votes.indptr[1:])
    return [
        votes.indices[row][np.argsort(-votes.data[row], kind="stable")[:LONGEST_LIST]].tolist()
        for row in rows
    ]


def _alike(looks: np.ndarray, owner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of landmarks that look alike, in different images (Charikar 2002).

    Looks that differ in few bits often become neighbours when sorted by a random choice of bits.
    """
    rng = np.random.default_rng(0)
    count = len(looks)
    index_mask = np.uint64(2 ** count.bit_length() - 1)
    found = []
    for _ in range(SORTS):
        chosen = rng.integers(2**64, dtype=np.uint64)
        one, other = rng.choice(looks.shape[1], 2, replace=False)
        keys = (looks[:, one] & chosen) | (looks[:, other] & ~chosen)
        # The index rides in the low bits, which is faster than argsort and leaves no ties.
        ranked = np.sort(keys & ~index_mask | np.arange(count, dtype=np.uint64))
        order = (ranked & index_mask).astype(np.int64)
        in_order = looks.take(order, axis=0)
        distance = sum(np.bitwise_count(in_order[1:] ^ in_order[:-1]).T, np.int16(0))
        close = np.flatnonzero(distance <= ALIKE_BITS)
        first, second = order[close], order[close + 1]
        pairs = np.minimum(first, second) * count + np.maximum(first, second)
        found.append(pairs[owner[first] != owner[second]])
    pairs = np.sort(np.concatenate(found))
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)
