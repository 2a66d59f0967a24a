"""Which images of a labelled set a model has met in training."""

import logging
import zipfile
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import yaml

from glaucolab._core.errors import UserError
from glaucolab._core.words import counted
from glaucolab.auditing.groups import overlapping
from glaucolab.auditing.known import known_samples
from glaucolab.data.dataset import Dataset, Sample
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.imaging.known import KnownImages, known_images
from glaucolab.model.storage.runtime import Model
from glaucolab.report.csv_text import from_csv
from glaucolab.tracking.runs.artifacts import read_text
from glaucolab.tracking.runs.queries import StoredRun, lineage_of
from glaucolab.tracking.schema import Artifact, Param

FINGERPRINTS = "glaucolab/imaging/known.npz"  # in a stored bundle of code
# If this share of a set is known, the rest may be copies too: a third of tiny JPEGs is missed.
MOSTLY = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Overlap:
    is_shared: np.ndarray  # for each image: a file, an eye or a patient is also in training
    is_checked: bool  # whether all of training could be searched
    trained_on: Collection[str]  # the hashes of the training files, as far as they are known
    # In one of the ready network's own sets, how many images it learnt. They are not `is_shared`:
    # leaving them out would leave only the copies that were missed.
    learnt: int = 0


def find_overlap(
    dataset: Dataset, groups: np.ndarray, run: StoredRun | None, model: Model
) -> Overlap:
    """`run` made the model. What its parents and its network were trained on counts too."""
    if model.manifest.is_ready_model:
        return _with_network(dataset, groups, model)
    own = _with_runs(dataset, groups, lineage_of(run), model.manifest.trained_on)
    if not model.manifest.uses_ready_model:
        return own
    ready = _with_network(dataset, groups, model)
    is_checked = own.is_checked and ready.is_checked
    is_shared = own.is_shared | ready.is_shared
    return replace(own, is_shared=is_shared, is_checked=is_checked, learnt=ready.learnt)


def _with_network(dataset: Dataset, groups: np.ndarray, model: Model) -> Overlap:
    if (known := _fingerprints_in(model)) is None:
        log.warning(
            "The model's network is another release's, whose list of training images this "
            "glaucolab cannot read, so it looks for those of its own network. The figures may "
            "flatter the model, and cannot win it a promotion."
        )
    is_known = known_samples(dataset.samples, groups, known or known_images())
    count = int(is_known.sum())
    if count >= MOSTLY * len(dataset):
        log.warning(
            "Optimistic: the ready model's network has already learnt the diagnoses of %s of the "
            "%s in %s. The figures are of them all, so they flatter the model, and cannot win it a "
            "promotion. For honest figures, give new photographs a folder of their own.",
            f"{count:,}",
            counted(len(dataset), "image"),
            dataset.name,
        )
        return Overlap(np.zeros_like(is_known), known is not None, (), learnt=count)
    if count:
        log.info(
            "The ready model's network was trained on the eyes or patients of %s in %s.",
            counted(count, "image"),
            dataset.name,
        )
    return Overlap(is_known, known is not None, ())


def _fingerprints_in(model: Model) -> KnownImages | None:
    """A stored model carries them with its code, since its network need not be today's."""
    for bundle in model.bundles:
        if (file := zipfile.Path(bundle, FINGERPRINTS)).exists():
            return KnownImages.read(file.read_bytes())
    return None if model.bundles else known_images()


def _with_runs(
    dataset: Dataset, groups: np.ndarray, runs: list[StoredRun], trained_on: Collection[str]
) -> Overlap:
    """`trained_on` holds the model's own hashes of the runs' images, if it has any."""
    if not trained_on:  # An export holds no hashes, but its runs do.
        tables = (from_csv(read_text(each, Artifact.IMAGES)) for each in runs)
        trained_on = {digest for table in tables for digest in table["digest"]}
    if not trained_on:
        log.warning(
            "The model does not say which images it was trained on, and its run is not in this "
            "store. If any is among these, the figures flatter it. They cannot win it a promotion."
        )
        return Overlap(np.zeros(len(dataset), bool), False, trained_on)
    identical = np.array([sample.digest in trained_on for sample in dataset.samples])
    is_shared = np.isin(groups, groups[identical])
    if training := [s for each in runs for s in _training_set(each) if s.digest in trained_on]:
        is_shared |= overlapping(training, dataset.samples)
    if missing := len(trained_on) - len({sample.digest for sample in training}):
        log.warning(
            "%d of the %d training images are not at hand, so only identical files count as "
            "overlap with those. The figures may flatter the model, and cannot win it a promotion.",
            missing,
            len(trained_on),
        )
    elif Param.PARENT in runs[-1].params and Param.READY_PARENT not in runs[-1].params:
        log.warning(
            "The model was adapted from one whose run is not in this store. If that was trained "
            "on any of these images, the figures flatter it. They cannot win it a promotion."
        )
        return Overlap(is_shared, False, trained_on)
    return Overlap(is_shared, not missing, trained_on)


def _training_set(run: StoredRun) -> tuple[Sample, ...]:
    """The store holds no pixels, so the images are read from where the run found them."""
    if run.is_newer:
        return ()
    try:
        keys = yaml.safe_load(read_text(run, Artifact.CONFIG))["data"]
        source = DataSource(**keys | {"on_error": "skip", "covariates": None})
        return load_data(source)[0].samples if keys["path"] else ()
    except UserError:
        return ()
