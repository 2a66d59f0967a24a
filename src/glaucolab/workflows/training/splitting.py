"""The data of a run, grouped and split. The runs of a sweep share it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import PurePath

import numpy as np
import pandas as pd
from cachetools import LRUCache, cached
from platformdirs import user_cache_path

from glaucolab._core.cache import digest, work_folder
from glaucolab._core.errors import UserError
from glaucolab._core.parallel import one_thread_each
from glaucolab._core.source import code_digest
from glaucolab._core.words import counted, some
from glaucolab.auditing.disguises import disguised_labels
from glaucolab.auditing.groups import find_groups, overlapping
from glaucolab.auditing.known import known_samples
from glaucolab.auditing.shortcuts import camera_shortcuts, column_shortcuts
from glaucolab.data import demo
from glaucolab.data.covariates import MEASURED_CDR
from glaucolab.data.dataset import Dataset
from glaucolab.data.loading import count_training, load_data
from glaucolab.data.source import DataSource, listed
from glaucolab.data.subgroups import banded
from glaucolab.data.summary import unknown_patients
from glaucolab.evaluation.covariates import CovariateTable
from glaucolab.evaluation.external import report_overlap
from glaucolab.evaluation.features import forget_images
from glaucolab.evaluation.folds import Plan, plan_folds
from glaucolab.evaluation.protocol import ValidationProtocol
from glaucolab.evaluation.relabelling import changed_labels
from glaucolab.imaging.known import known_images
from glaucolab.tracking.schema import KNOWN_MARK, Param, Tag, validation_tags

DEMO_IMAGES = 160
MOST_SUBGROUPS = 100

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExternalSet:
    """`groups` and `overlaps` are those of `dataset.with_dropped`."""

    dataset: Dataset
    groups: np.ndarray
    overlaps: np.ndarray  # which images share a file, an eye or a patient with training


@dataclass(frozen=True)
class SplitData:
    dataset: Dataset
    groups: np.ndarray
    same_eye_pairs: list[tuple[int, int]] | None  # None if the folds are not grouped
    external: ExternalSet | None
    plan: Plan
    protocol: ValidationProtocol
    is_demo: bool
    covariates: CovariateTable | None = None
    # Parameters that count the images which the run's network was trained on, if there are any.
    known: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def for_ready_model(self) -> "SplitData":
        """The same data, for a run that uses the ready model's network."""
        is_known = known_samples(self.dataset.samples, self.groups, known_images())
        if names := list(compress(self.dataset.names, is_known)):
            log.info(
                "Sharing an eye or a patient with the ready model's training images: %s (%s).",
                counted(len(names), "image"),
                some(names),
            )
        counts, external = {Param.KNOWN: len(names)}, self.external
        if external:
            every = external.dataset.with_dropped
            is_known = known_samples(every.samples, external.groups, known_images())
            counts[Param.TEST_KNOWN] = int(is_known.sum())
            report_overlap(external.dataset, is_known, "the ready model's training images")
            external = replace(external, overlaps=external.overlaps | is_known)
        known = {key: count for key, count in counts.items() if count}
        return replace(self, external=external, known=known) if known else self

    @property
    def is_optimistic(self) -> bool:
        return self.tags[Tag.OPTIMISTIC] == "true"

    @cached_property
    def comparable(self) -> str:
        """Equal for data whose runs may be ranked together."""
        key = digest(self.dataset.digest, self.groups.tolist(), str(self.protocol))
        return key + KNOWN_MARK * bool(self.known)

    @cached_property
    def cautions(self) -> list[str]:
        """What in the data may flatter every run on it. A demo has a caution of its own."""
        if self.is_demo:
            return []
        shortcuts = [
            *camera_shortcuts(self.dataset, self.groups).values(),
            *filter(None, column_shortcuts(self.dataset, self.groups).values()),
        ]
        notable = [f"Shortcut: {shortcut}" for shortcut in shortcuts if shortcut.is_notable]
        return [*changed_labels(self.dataset), *unknown_patients(self.dataset), *notable]

    @cached_property
    def disguises(self) -> list[str]:
        """What may flatter the runs that use its covariates."""
        return disguised_labels(self.dataset, self.groups)

    @cached_property
    def identity(self) -> str:
        """Changes with anything in the data that a run's results depend on."""
        sets = [self.dataset, *([self.external.dataset] if self.external else [])]
        patients = pd.factorize(pd.Series([s.patient for d in sets for s in d.samples]))[0]
        facts = [(d.digest, dict(d.excluded), [dict(s.columns) for s in d.samples]) for d in sets]
        links = self.external and [self.external.groups.tolist(), self.external.overlaps.tolist()]
        values = [[dict(s.covariates) for s in d.samples] for d in sets]
        clinical = [self.covariates.covariates, values] if self.covariates else []
        changes = [(s.digest, s.change) for d in sets for s in d.with_dropped.samples if s.change]
        return digest(self.comparable, patients.tolist(), facts, links, *clinical, *changes)

    @property
    def counts(self) -> dict[str, float]:
        """What a run records of it among its metrics."""
        labels, groups = self.dataset.labels, len(set(self.groups))
        return {"images": len(labels), "glaucoma_images": labels.sum(), "groups": groups}

    @property
    def tags(self) -> dict[str, object]:
        """Those that it gives a run."""
        return {
            Tag.COMPARABLE: self.comparable,
            Tag.DATA: self.dataset.name,
            **validation_tags(self.protocol, bool(self.known)),
            Tag.DEMO: self.is_demo,
        }

    @property
    def hashes(self) -> pd.DataFrame:
        """Each image's name and hash."""
        digests = [sample.digest for sample in self.dataset.samples]
        return pd.DataFrame({"image": self.dataset.names, "digest": digests})

    @property
    def facts(self) -> dict[str, object]:
        """What a run records of it, as `Artifact.DATA`."""
        dataset, pairs = self.dataset, self.same_eye_pairs
        names = dataset.names
        return {
            "name": dataset.name,
            "folders": _folders(dataset),
            "notes": dataset.notes,
            "images": len(dataset),
            "glaucoma": int(dataset.labels.sum()),
            "patients": dataset.patient_count or None,
            "patient_images": dataset.images_with_patient,
            "cautions": self.cautions,
            "groups": len(set(self.groups)),
            "excluded": dict(dataset.excluded),
            "same_eye_pairs": None if pairs is None else [[names[a], names[b]] for a, b in pairs],
        } | ({"covariates": self.covariates.aggregates(dataset.labels)} if self.covariates else {})


@cached(LRUCache(16), key=digest)
@one_thread_each()
def split_data(source: DataSource, protocol: ValidationProtocol, seed: int) -> SplitData:
    columns = [*listed(source.subgroups), *listed(protocol.leave_out)]
    source = replace(source, subgroups=list(dict.fromkeys(columns)))
    dataset, external = _load(source)
    groups, pairs = _group(source) if protocol.grouped else (np.arange(len(dataset)), None)
    sources = None
    if protocol.leave_out:
        sources = dataset.columns[protocol.leave_out]
        _check_few(protocol.leave_out, sources, "to leave out by")
    plan = plan_folds(dataset.labels, groups, protocol, seed, sources)
    names = listed(source.covariates)
    covariates = CovariateTable.of(dataset, MEASURED_CDR in names) if names else None
    return SplitData(dataset, groups, pairs, external, plan, protocol, not source.path, covariates)


@cached(LRUCache(16), key=digest)
def listed_images(source: DataSource) -> int:
    """How many training images there are at most, before any is opened."""
    return count_training(source) if source.path else DEMO_IMAGES


def forget_data() -> None:
    """Files may have changed since the last sweep in this process."""
    for remembered in (split_data, listed_images, _load, _group):
        remembered.cache_clear()
    forget_images()


def check_subgroups(dataset: Dataset) -> None:
    """Refuse a column with too many values to report by. Measurements are banded first."""
    for column, values in dataset.columns.items():
        _check_few(column, banded(values), "to report by")


def announce(dataset: Dataset) -> None:
    for note in (*dataset.notes, *changed_labels(dataset)):
        log.info("%s", note)


def _check_few(column: str, values: list[str], purpose: str) -> None:
    if (count := len(set(values))) > MOST_SUBGROUPS:
        raise UserError(
            f'The column "{column}" has {count} values, and may have {MOST_SUBGROUPS} {purpose}. '
            "Put them into bands."
        )


@cached(LRUCache(4), key=digest)
def _load(source: DataSource) -> tuple[Dataset, ExternalSet | None]:
    if not source.path:
        log.info("No data.path was given, so these are generated demo images, not real eyes.")
        version = digest(code_digest(demo.__name__), DEMO_IMAGES)[:8]
        folder = work_folder("demo", user_cache_path("glaucolab-demo")) / version
        source = replace(source, path=str(demo.write_demo(folder / "demo", DEMO_IMAGES)))
    dataset, test = load_data(source)
    announce(dataset)
    if len(set(dataset.labels)) < 2:
        only = "glaucoma" if dataset.labels.any() else "normal"
        raise UserError(f"{dataset.name} holds one class only ({only}). Training needs both.")
    check_subgroups(dataset)
    if test is None:
        return dataset, None
    announce(test)
    check_subgroups(test)
    every = test.with_dropped.samples
    overlaps = overlapping(dataset.samples, every)
    report_overlap(test, overlaps)
    return dataset, ExternalSet(test, find_groups(every).groups, overlaps)


@cached(LRUCache(4), key=digest)
def _group(source: DataSource) -> tuple[np.ndarray, list[tuple[int, int]]]:
    dataset = _load(source)[0]
    grouping = find_groups(dataset.samples)
    links = [counted(len(grouping.same_eye_pairs), "pair") + " of images of the same eye"]
    links += [counted(dataset.patient_count, "patient")] if dataset.patient_count else []
    groups = counted(grouping.groups.max() + 1, "group")
    log.info("Folds keep %s whole, from %s.", groups, " and ".join(reversed(links)))
    return grouping.groups, list(grouping.same_eye_pairs)


def _folders(dataset: Dataset) -> dict[str, str]:
    """Where the images are, by the prefix of their names."""
    one_each = {sample.columns["folder"]: sample for sample in dataset.samples}
    prefixes = one_each if len(one_each) > 1 else {"": dataset.samples[0]}
    return {
        prefix: str(sample.path.parents[len(PurePath(sample.name).relative_to(prefix).parts) - 1])
        for prefix, sample in prefixes.items()
    }
