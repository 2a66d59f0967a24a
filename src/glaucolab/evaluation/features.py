"""The features of a set of images. A sweep frames each image once and describes it once."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache, cached

from glaucolab._core.cache import ArrayCache, digest
from glaucolab._core.errors import UserError
from glaucolab._core.parallel import batches, parallel_map, parallel_results, progress_bar
from glaucolab._core.source import code_digest, modules_of
from glaucolab.data.dataset import Sample
from glaucolab.descriptors.fusion import Fusion
from glaucolab.descriptors.nothing import Nothing
from glaucolab.imaging.examination import Anatomy, examine
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.planes import channel_names
from glaucolab.imaging.trimming import photograph_in
from glaucolab.model.describer import BATCH, Describer

# Bytes of memory for what is merely quicker to keep than to make again.
FRAME_MEMORY = 400e6
MEMO_MEMORY = 600e6
CANDIDATE_MEMORY = 200e6
OUTLINES_KEPT = 2500  # of 45 kB each

Result = TypeVar("Result")


def describe(describer: Describer, samples: Sequence[Sample]) -> np.ndarray:
    """A row for each sample, from the disk cache where it is there."""
    if isinstance(describer.descriptor, Nothing) or not samples:  # No image need be opened.
        return np.zeros((len(samples), 1), np.float32)
    parts = [_Stored(part) for part in parts_of(describer)]

    def rows_of(batch: Sequence[Sample]) -> np.ndarray:
        return np.hstack([part.rows(batch) for part in parts])

    return np.vstack(list(_batch_by_batch(rows_of, samples)))


def undescribed(describer: Describer, samples: Sequence[Sample]) -> list[Sample]:
    """Those for which `describe` would have work to do."""
    parts = parts_of(describer)
    caches = [_cache_of(part) for part in parts if not isinstance(part.descriptor, Nothing)]
    return [sample for sample in samples if not all(_key(sample) in each for each in caches)]


def describe_with_each(images: Sequence[Sequence[tuple[Describer, Sample]]]) -> None:
    """Only fill the cache. Each image comes as its describers, with its sample for each."""
    stored: dict[Path, _Stored] = {}  # Two fusions may have a part in common.
    describers = {id(describer): describer for needs in images for describer, _ in needs}
    parts = {
        number: [stored.setdefault(part.cache.folder, part) for part in map(_Stored, parts_of(one))]
        for number, one in describers.items()
    }

    def fill(batch: Sequence[Sequence[tuple[Describer, Sample]]]) -> None:
        wanted = defaultdict(list)
        for describer, sample in chain.from_iterable(batch):
            for part in parts[id(describer)]:
                wanted[part].append(sample)
        for part, samples in wanted.items():
            part.rows(samples)

    list(_batch_by_batch(fill, images))


class _Stored:
    """A describer and its cache."""

    def __init__(self, describer: Describer) -> None:
        self.describer, self.cache = describer, _cache_of(describer)

    def rows(self, samples: Sequence[Sample]) -> np.ndarray:
        rows = {_key(sample): self.cache.get(_key(sample)) for sample in samples}
        if missing := {_key(s): s for s in samples if rows[_key(s)] is None}.values():
            features = self.describer.describe([frame_of(self.describer, s) for s in missing])
            for sample, row in zip(missing, features, strict=True):
                if not np.isfinite(row).all():
                    raise UserError(f"The descriptor gave NaN or infinity for {sample.name}.")
                rows[_key(sample)] = row
                self.cache.put(_key(sample), row)
        return np.array([rows[_key(sample)] for sample in samples])


def _batch_by_batch(work: Callable[[Any], Result], images: Sequence[Any]) -> Iterator[Result]:
    """All of a batch's describers go before the next batch, while its frames are in memory."""
    with progress_bar("Describing", len(images)) as progress:
        for result in parallel_results(work, batches(images, BATCH)):
            yield result
            progress.update(min(BATCH, len(images) - progress.n))


def parts_of(describer: Describer) -> list[Describer]:
    """A describer for each part of a fusion; otherwise only the one given."""
    descriptor = describer.descriptor
    parts = descriptor.parts.values() if isinstance(descriptor, Fusion) else [descriptor]
    return [
        replace(
            describer, descriptor=part, channel=describer.channel if part.uses_channel else "rgb"
        )
        for part in parts
    ]


@cached(
    LRUCache(FRAME_MEMORY, getsizeof=lambda frame: frame.nbytes),
    key=lambda describer, sample: (
        *vars(describer.framing).values(),
        describer.uses_outline,
        _key(sample),
    ),
    lock=threading.Lock(),
)
def frame_of(describer: Describer, sample: Sample) -> Frame:
    rgb = sample.pixels()
    anatomy = _anatomy_of(sample, rgb) if describer.uses_outline else None
    mask = sample.mask()
    return describer.frame(photograph_in(rgb).rgb if mask is None else rgb, mask, anatomy=anatomy)


@cached(LRUCache(OUTLINES_KEPT), key=lambda sample, rgb: _key(sample), lock=threading.Lock())
def _anatomy_of(sample: Sample, rgb: np.ndarray) -> Anatomy:
    """With the expert's outline, where the sample's masks mark a cup as well as the disc."""
    seen, drawing = examine(rgb), sample.drawing()
    if drawing is None or drawing.cup is None:
        return seen.anatomy
    return Anatomy(seen.sighting, drawing.outline(), seen.eye)


class Features:
    """The features of one set of images, for any parameters of the descriptor.

    Labels play no part, so every fold's search shares them. Safe to call from several threads.
    """

    def __init__(self, describer: Describer, samples: Sequence[Sample], searched: bool) -> None:
        """Does now, with every core, the work that the folds would otherwise wait for."""
        self.describer = describer
        self.nbytes = 4 * len(samples) * len(describer.feature_names())
        if searched:
            # Held for the length of the search, each with the memo that its candidates share.
            frames = parallel_map(partial(frame_of, describer), samples, "Framing")
            self.frames = [describer.view(frame) for frame in frames]
        else:
            self.as_configured = _describe_or_reuse(describer, samples)
        memory = LRUCache[str, np.ndarray](CANDIDATE_MEMORY, getsizeof=sys.getsizeof)
        remembered = cached(memory, key=digest, condition=threading.Condition())
        self._candidate = remembered(self._describe_candidate)

    def __call__(self, params: Mapping[str, Any]) -> np.ndarray:
        return self._candidate(params) if params else self.as_configured

    def _describe_candidate(self, params: Mapping[str, Any]) -> np.ndarray:
        descriptor = self.describer.tuned(params).descriptor
        memo_bytes = (
            16 * self.describer.framing.size**2 * len(channel_names(self.describer.channel))
        )
        kept = max(1, int(MEMO_MEMORY // memo_bytes))
        rest = [
            descriptor.transform([replace(frame) for frame in batch])
            for batch in batches(self.frames[kept:], BATCH)
        ]
        return np.vstack([descriptor.transform(self.frames[:kept]), *rest])


def forget_images() -> None:
    frame_of.cache_clear()
    _anatomy_of.cache_clear()
    _describe_or_reuse.cache_clear()


@cached(
    LRUCache(1),
    key=lambda describer, samples: (_cache_of(describer).folder, *map(_key, samples)),
)
def _describe_or_reuse(describer: Describer, samples: Sequence[Sample]) -> np.ndarray:
    """A sweep's next run often differs only in its classifier."""
    return describe(describer, samples)


def _key(sample: Sample) -> str:
    return f"{sample.digest}{sample.masks_digest or ''}"


def _cache_of(describer: Describer) -> ArrayCache:
    version = code_digest(__name__, *modules_of(describer.descriptor))
    return ArrayCache("features", version, describer.identity())
