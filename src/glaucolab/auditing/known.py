"""Which images of a set the ready model's network has met, as they are or as the same patient."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from glaucolab._core.cache import ArrayCache, content_digest
from glaucolab._core.parallel import one_thread_each, parallel_map
from glaucolab._core.source import code_digest
from glaucolab.data import inspection
from glaucolab.data.dataset import Sample
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.known import KnownImages

ENOUGH = 256  # pixels a side, to which a large JPEG may shrink as it is read


@one_thread_each()  # BLAS's own threads would spin on these many small products.
def known_samples(samples: Sequence[Sample], groups: np.ndarray, known: KnownImages) -> np.ndarray:
    """Which samples are in one group with a photograph that is `known`."""
    stored = stored_verdicts(known)

    def is_known(sample: Sample) -> bool:
        if (found := stored.get(sample.digest)) is None:
            rgb = sample.pixels(at_least=ENOUGH)
            (height, width), (across, down) = rgb.shape[:2], sample.disc_place
            radius = sample.disc_size * max(height, width)
            disc = Disc(across * width - 0.5, down * height - 0.5, radius)
            stored.put(sample.digest, found := np.array(known.holds(rgb, disc)))
        return bool(found)

    recognised = parallel_map(is_known, samples, "Looking for the ready model's images")
    return np.isin(groups, groups[recognised])


def stored_verdicts(known: KnownImages) -> ArrayCache:
    """Whether each image is one of these, by its hash."""
    tables = [content_digest(table.tobytes()) for table in dataclasses.astuple(known)]
    # The inspection says where in each image the disc is.
    return ArrayCache("known", code_digest(__name__, inspection.__name__), tables)
