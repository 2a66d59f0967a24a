"""The work on single images is shared out among a launcher's jobs, before any run starts.

Those jobs only fill the cache. Each image goes to one of them, and the runs then find it done.
"""

import logging
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from glaucolab._core.cache import ArrayCache, digest, work_folder
from glaucolab._core.errors import describe_error
from glaucolab._core.parallel import batches, one_thread_each, parallel_map
from glaucolab._core.words import counted
from glaucolab.auditing.known import known_samples, stored_verdicts
from glaucolab.auditing.same_eye.search import map_vessels, stored_landmarks
from glaucolab.data.dataset import Sample
from glaucolab.data.head_start import end_head_start
from glaucolab.data.images.limits import UnreadableImage
from glaucolab.data.inspection import Inspector, NotFundus
from glaucolab.data.loading import listed_files
from glaucolab.evaluation.features import describe_with_each, undescribed
from glaucolab.imaging.known import known_images
from glaucolab.model.describer import Describer
from glaucolab.workflows.training.building import build_method
from glaucolab.workflows.training.planning import PlannedRun
from glaucolab.workflows.training.settings import Job

SHARE = 200  # images; a job for far fewer would spend most of its time starting
MOST_JOBS = 50

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shares:
    """What these jobs know of their sweep. It names files, so that each job reads only its own."""

    folder: Path

    def run(self, job: Job, number: int) -> None:
        """What fails here is left to the runs that need it, which say why they fail."""
        try:
            with one_thread_each():
                pickle.loads((self.folder / str(number)).read_bytes())()
        except Exception as error:
            log.info("Job %d did not finish its images: %s", number + 1, describe_error(error))


# Starts a job with the config at each of these positions, anywhere, and waits for them all.
Launch = Callable[[Sequence[int], Shares], object]
# Work on checked images, which leaves its results in the cache.
Step = Callable[[Sequence[Sample]], None]


def spread_checking(jobs: Sequence[Job], launch: Launch) -> None:
    """Check the new images and map their vessels, unless they are too few to be worth a job."""
    # A mistyped setting stops the sweep here, before any job starts.
    describers = [build_method(job.settings)[0] for job in jobs]
    end_head_start()
    sources = {digest(job.settings.data): job.settings.data for job in jobs}.values()
    paths = sorted({path for source in sources if source.path for path in listed_files(source)})
    # The head start, or a sweep that was killed, leaves images that have had only their first step.
    later: dict[Step, ArrayCache] = {}
    if any(job.settings.validation.grouped for job in jobs):
        later[map_vessels] = stored_landmarks()
    if any(describer.descriptor.uses_ready_model for describer in describers):
        later[_look_for_known] = stored_verdicts(known_images())
    is_new = partial(Inspector().is_new, later=list(later.values()))
    new = list(compress(paths, parallel_map(is_new, paths, "Reading images")))
    if len(new) > SHARE:
        _spread("Checking", partial(_check, list(later)), new, launch)


def spread_describing(runs: Sequence[PlannedRun], launch: Launch) -> None:
    """Describe each image with all the describers that lack it, so that it is also framed once."""
    needs = {
        digest(describer.identity(), run.data.identity, part): (describer, samples)
        for run in runs
        for part, describer, samples in _needs(run)
    }
    by_image: dict[str, list[tuple[Describer, Sample]]] = defaultdict(list)
    for describer, samples in needs.values():
        for sample in undescribed(describer, samples):
            by_image[sample.digest].append((describer, _impersonal(sample)))
    if by_image:
        _spread("Describing", describe_with_each, list(by_image.values()), launch)


def _needs(run: PlannedRun) -> Iterator[tuple[str, Describer, Sequence[Sample]]]:
    """What a run will describe. One that searches among descriptors cannot know that yet."""
    if run.search.space.varies("descriptor"):
        return
    describer, samples = run.describer, run.data.dataset.samples
    yield "training", describer, samples
    if any(sample.mask_path for sample in samples):
        describer = describer.masking_found_disc()
        yield "without masks", describer, [sample.without_masks() for sample in samples]
    if run.data.external:
        yield "test", describer, run.data.external.dataset.samples


def _impersonal(sample: Sample) -> Sample:
    """A job's share lies on disk for a while."""
    return replace(sample, label=None, patient=None, columns={}, covariates={}, change=None)


def _spread(verb: str, work: Callable[[Any], None], images: Sequence[Any], launch: Launch) -> None:
    shares = batches(images, ceil(len(images) / min(ceil(len(images) / SHARE), MOST_JOBS)))
    log.info("%s %s in %s.", verb, counted(len(images), "image"), counted(len(shares), "job"))
    with TemporaryDirectory(prefix="shares-", dir=work_folder("sweeps")) as folder:
        for number, share in enumerate(shares):
            Path(folder, str(number)).write_bytes(pickle.dumps(partial(work, share)))
        launch([0] * len(shares), Shares(Path(folder)))


def _check(later: Sequence[Step], paths: Sequence[Path]) -> None:
    inspector = Inspector()

    def check(path: Path) -> Sample | None:
        with suppress(UnreadableImage, NotFundus):  # The sweep names these when it loads the data.
            return Sample(path.name, path, label=None, **inspector.inspect(path, None).facts)
        return None

    samples = list(filter(None, parallel_map(check, paths, "Checking images")))
    for step in later:
        step(samples)


def _look_for_known(samples: Sequence[Sample]) -> None:
    known_samples(samples, np.arange(len(samples)), known_images())
