"""Which images of a set the ready model's network has met, as they are or as the same patient."""

import dataclasses
from collections.abc import Sequence
from functools import partial

import numpy as np

from glaucolab._core.cache import ArrayCache, content_digest
from glaucolab._core.parallel import one_thread_each, parallel_map
from glaucolab._core.source import code_digest
from glaucolab.data import inspection
from glaucolab.data.dataset import Sample
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.known import MOST_DIFFERENT, KnownImages

ENOUGH = 256  # pixels a side, to which a large JPEG may shrink as it is read
SPOT_CHECKS = 16  # images that are tried at every angle. If one is known, all the others are tried.


@one_thread_each()  # BLAS's own threads would spin on these many small products.
def known_samples(samples: Sequence[Sample], groups: np.ndarray, known: KnownImages) -> np.ndarray:
    """Which samples are in one group with a photograph that is `known`, upright or turned."""
    stored = stored_verdicts(known)

    def is_known(sample: Sample, turned: bool = False) -> bool:
        if (found := stored.get(key := sample.digest + "turned" * turned)) is None:
            distance = known.turned_distance if turned else known.distance
            stored.put(key, found := np.array(distance(*_with_disc(sample)) <= MOST_DIFFERENT))
        return bool(found)

    recognised = parallel_map(is_known, samples, "Looking for the ready model's images")
    found = np.isin(groups, groups[recognised])
    # In the order of their hashes, the first few are a random draw that no renaming changes.
    rows = sorted(np.flatnonzero(~found).tolist(), key=lambda row: samples[row].digest)
    rest, is_turned = [samples[row] for row in rows], partial(is_known, turned=True)
    if any(parallel_map(is_turned, rest[:SPOT_CHECKS])):
        found[rows] = parallel_map(is_turned, rest, "Looking for turned copies of them")
    return np.isin(groups, groups[found])


def _with_disc(sample: Sample) -> tuple[np.ndarray, Disc]:
    rgb = sample.pixels(at_least=ENOUGH)
    (height, width), (across, down) = rgb.shape[:2], sample.disc_place
    radius = sample.disc_size * max(height, width)
    return rgb, Disc(across * width - 0.5, down * height - 0.5, radius)


def stored_verdicts(known: KnownImages) -> ArrayCache:
    """Whether each image is one of these, by its hash."""
    tables = [content_digest(table.tobytes()) for table in dataclasses.astuple(known)]
    # The inspection says where in each image the disc is.
    return ArrayCache("known", code_digest(__name__, inspection.__name__), tables)
