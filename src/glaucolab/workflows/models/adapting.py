"""A finished model, fitted to one site's labelled images and recorded as a run."""

import json
import logging
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pandas as pd
import yaml

from glaucolab import __version__
from glaucolab._core.cache import digest
from glaucolab._core.errors import UserError
from glaucolab._core.parallel import batches, cores, one_thread_each
from glaucolab._core.words import counted, some
from glaucolab.auditing.groups import Grouping, find_groups
from glaucolab.data.dataset import Dataset
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.evaluation.adaptation import FEWEST_FOR_FEATURES, Adaptation, Aim, before_and_after
from glaucolab.evaluation.breakdowns import subgroup_table
from glaucolab.evaluation.covariates import CovariateTable
from glaucolab.evaluation.external import patient_metrics, patient_predictions
from glaucolab.evaluation.folds import plan_folds
from glaucolab.evaluation.metrics import answered, held_out_risks
from glaucolab.evaluation.nested import labelled
from glaucolab.evaluation.protocol import ValidationProtocol
from glaucolab.evaluation.relabelling import original_metrics
from glaucolab.model.storage.code import Bundle, portable, runtime_bundle
from glaucolab.model.storage.runtime import Model
from glaucolab.model.storage.runtime.correction import Correction
from glaucolab.model.storage.runtime.manifest import ModelError
from glaucolab.model.storage.saving import save_adapted
from glaucolab.report.csv_text import to_csv
from glaucolab.report.plots import calibration_plot, performance_plots
from glaucolab.tracking.models import log_files_as_model
from glaucolab.tracking.runs.recording import Record
from glaucolab.tracking.schema import AXES, Artifact, Inputs, Kind, Param, Tag
from glaucolab.tracking.store import require_writable
from glaucolab.workflows import image_rows
from glaucolab.workflows.models.cards import data_of
from glaucolab.workflows.models.defaults import BUILTIN
from glaucolab.workflows.models.evaluating import SEED, record_beside, with_its_run
from glaucolab.workflows.models.finding import FoundModel, covariates_of, find_model
from glaucolab.workflows.models.overlap import Overlap, find_overlap
from glaucolab.workflows.training.overrides import data_source
from glaucolab.workflows.training.recording import asked_now, flat
from glaucolab.workflows.training.splitting import SplitData, announce, check_subgroups

AnyPath = str | os.PathLike[str]

FEWEST_IMAGES = 10
FEWEST_GROUPS = 3  # of each class: one to hold out, and two to show a spread
SHARED = "shares a file, an eye or a patient with the parent's training images"
UNCHECKED = (
    "Overlap unchecked: the parent's training images were not all at hand. If these images, or "
    "copies of them, were among those, the figures flatter both models."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parent:
    found: FoundModel
    model: Model
    run_id: str | None  # that made it, in this store or in another

    @property
    def choices(self) -> dict[str, str]:
        """The adapted run's options, which are the parent's as far as the store knows those."""
        own = self.found.run.params if self.found.run else {}
        other = BUILTIN if self.model.manifest.is_ready_model else "unknown"
        choices = {axis: own.get(axis, other) for axis in AXES} | {"validation": "adapted"}
        inputs = {"inputs": own.get("inputs", Inputs.BOTH)}
        return choices | inputs if self.model.manifest.covariates else choices


@dataclass(frozen=True)
class SiteData:
    """The images that count as a site's labels."""

    split: SplitData
    answers: pd.DataFrame  # the parent's, with each image's name, label and group
    overlap: Overlap  # of all the images, those left out included
    unscored: int  # how many others were left out, for want of an answer

    @property
    def is_checked(self) -> bool:
        """A demo's training images were generated, so no photograph is a copy of one."""
        return self.overlap.is_checked or self.split.is_demo


@one_thread_each()
def adapt(
    path: AnyPath,
    labels: AnyPath | None,
    keys: Sequence[str],
    model_uri: str,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
) -> tuple[str, dict[str, float]]:
    """Returns the id of the run that holds the adapted model, and its metrics."""
    source, aim = data_source(path, labels, keys), Aim.of(sensitivity, specificity, prevalence)
    require_writable()
    found = find_model(model_uri).as_files()
    model = found.load()
    found, made_in = with_its_run(found)
    parent = Parent(found, model, made_in)
    source = replace(source, covariates=[c["name"] for c in model.manifest.covariates] or None)
    site = _read_site(source, parent, aim)
    split, before = site.split, site.answers

    correction, held_out = Adaptation.of(before, aim).validate(split.plan)
    after = labelled(split.dataset, split.groups).join(held_out)
    metrics = before_and_after(correction, before, after, SEED)
    metrics |= patient_metrics(after, split.dataset, SEED) | split.counts
    metrics |= original_metrics(after, split.dataset, SEED)
    by_folds = patient_metrics(held_out_risks(after), split.dataset, SEED)
    metrics |= {key: value for key, value in by_folds.items() if key.startswith("patient_brier")}
    metrics |= {"overlap": site.overlap.is_shared.sum(), "unscored": site.unscored}

    uri = found.name if found.is_stored or model_uri == BUILTIN else model_uri
    options = {"labels": labels, "model": uri, aim.rule: aim.target, "prevalence": aim.prevalence}
    words = (f"--{option}={value}" for option, value in options.items() if value)
    command = shlex.join(["glaucolab", "adapt", os.fspath(path), *keys, *words])
    name = f"{found.run.name if found.run else found.name} adapted to {split.dataset.name}"
    config = {"data": asdict(source), "validation": asdict(split.protocol), "seed": SEED}
    with record_beside(found, name, Kind.CONFIGURATION, _tags(site, command)) as record:
        record.log_params(dict(flat(config | _params(parent, site, aim))) | parent.choices)
        record.log_datasets(training=split.dataset)
        record.log_files(_files(parent, site, after, config, name))
        _log_model(record, parent, site, correction, name)
        record.log_metrics(metrics)  # Last: a run that did not finish has no score to be ranked by.
    return record.run_id, metrics


def _read_site(source: DataSource, parent: Parent, aim: Aim) -> SiteData:
    dataset, test_part = load_data(source, covariates=covariates_of(parent.model.manifest))
    announce(dataset)
    if test_part:
        log.info("The test set is kept out. `glaucolab evaluate` with the same keys scores it.")
    check_subgroups(dataset)
    grouping, model = find_groups(dataset.samples), parent.model
    _require_enough(dataset, grouping.groups)
    overlap = find_overlap(dataset, grouping.groups, parent.found.run, model)
    answers = site_answers(model, dataset)
    statuses = answers["status"].where(answers["probability"].isna())
    reasons = statuses.mask(overlap.is_shared, SHARED)
    split = _usable(dataset, grouping, reasons, aim, model.is_demo)
    split = replace(split, known={Param.KNOWN: overlap.learnt}) if overlap.learnt else split
    kept = answered(answers[reasons.isna()]).reset_index(drop=True)
    unscored = int((reasons.dropna() != SHARED).sum())
    return SiteData(split, labelled(split.dataset, split.groups).join(kept), overlap, unscored)


def site_answers(model: Model, dataset: Dataset) -> pd.DataFrame:
    """The model's row for each image, with its features if it gives any."""
    parts = (
        model.answer([s.content() for s in part], True, [s.covariates for s in part])
        for part in batches(dataset.samples, image_rows.IMAGES_PER_CORE * cores())
    )
    try:
        scored = image_rows.with_progress(parts, "Scoring", len(dataset))
        return pd.concat(scored, ignore_index=True)
    except ModelError as error:
        raise UserError(str(error)) from error


def _usable(
    dataset: Dataset, grouping: Grouping, reasons: pd.Series, aim: Aim, is_demo: bool
) -> SplitData:
    """The images that have no reason to be left out, in their folds."""
    is_kept = reasons.isna().to_numpy()
    left_out = {dataset.names[row]: reason for row, reason in reasons.dropna().items()}
    for reason in dict.fromkeys(left_out.values()):
        names = [name for name, own in left_out.items() if own == reason]
        log.info("Left out (%s): %s (%s).", reason, counted(len(names), "image"), some(names, 3))
    samples = tuple(compress(dataset.samples, is_kept))
    kept = replace(dataset, samples=samples, excluded={**dataset.excluded, **left_out})
    groups, place = pd.factorize(grouping.groups[is_kept])[0], np.cumsum(is_kept) - 1
    pairs = [(place[a], place[b]) for a, b in grouping.same_eye_pairs if is_kept[a] and is_kept[b]]

    fewest = _require_enough(kept, groups, len(left_out))
    protocol = ValidationProtocol(
        folds=min(fewest, ValidationProtocol.folds),
        inner_folds=ValidationProtocol.inner_folds if fewest >= FEWEST_FOR_FEATURES else 2,
        threshold=aim.rule,
        target=aim.target or ValidationProtocol.target,
    )
    try:
        plan = plan_folds(kept.labels, groups, protocol, SEED)
    except UserError:  # Its advice is about keys that this command does not have.
        raise UserError(
            f"The few patients of {kept.name} cannot be split into folds that each leave both "
            "classes to learn from. Label images of more patients."
        ) from None
    covariates = CovariateTable.of(kept, with_measured=False) if kept.covariates else None
    return SplitData(kept, groups, pairs, None, plan, protocol, is_demo, covariates)


def _require_enough(dataset: Dataset, groups: np.ndarray, left_out: int = 0) -> int:
    """Returns the count of groups in the smaller class."""
    normal, ill = (len(set(groups[dataset.labels == label])) for label in (0, 1))
    if len(dataset) < FEWEST_IMAGES or min(normal, ill) < FEWEST_GROUPS:
        besides = f", besides the {left_out:,} left out" * bool(left_out)
        raise UserError(
            f"{dataset.name} has too few labels to adapt to: {counted(len(dataset), 'image')}"
            f"{besides}, from {counted(ill, 'patient')} with glaucoma and {normal} without (images "
            f"of one patient or eye count once). It takes {FEWEST_IMAGES} images, and "
            f"{FEWEST_GROUPS} patients of each class. Label more that the model has not seen."
        )
    return min(normal, ill)


def _tags(site: SiteData, command: str) -> dict[str, object]:
    split = site.split
    tags = split.tags | asked_now() | {Tag.COMMAND: command, Tag.VERSION: __version__}
    if split.is_demo or not site.is_checked:  # It is not ranked with honest runs on these images.
        tags[Tag.COMPARABLE] = digest(split.comparable, split.is_demo)
    return tags


def _params(parent: Parent, site: SiteData, aim: Aim) -> dict[str, object]:
    return {
        Param.PARENT: parent.run_id or digest(parent.model.manifest.declared),
        Param.PARENT_IS_DEMO: parent.model.is_demo,
        Param.READY_PARENT: parent.found.name if parent.model.manifest.is_ready_model else None,
        Param.SITE_CHECKED: site.is_checked,
        Param.PREVALENCE: aim.prevalence,
        **site.split.known,
    }


def _files(
    parent: Parent, site: SiteData, after: pd.DataFrame, config: Mapping[str, object], name: str
) -> dict[str, str | bytes]:
    split = site.split
    tables = {
        Artifact.PREDICTIONS: after,
        Artifact.PATIENT_PREDICTIONS: patient_predictions(after, split.dataset),
        Artifact.PARENT_PREDICTIONS: site.answers[after.columns.drop(["fold", "fold_probability"])],
        Artifact.IMAGES: split.hashes,
        Artifact.SUBGROUPS: subgroup_table(after, split.dataset, SEED),
    }
    cautions = [UNCHECKED] * (not site.is_checked) + split.cautions
    facts = split.facts | {"cautions": cautions}
    if split.covariates:  # A site's few images may not show what the parent's did.
        inherited = data_of(run).get("disguises") if (run := parent.found.run) else None
        disguises = inherited or split.disguises
        facts |= {"cautions": cautions + disguises, "disguises": disguises}
    return {
        **{file: to_csv(table) for file, table in tables.items() if table is not None},
        **performance_plots(after, name),
        "plots/calibration.png": calibration_plot(held_out_risks(after), name),
        Artifact.DATA: json.dumps(facts, indent=1),
        Artifact.CONFIG: yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
        Artifact.PARENT: json.dumps({"name": parent.found.name, "card": parent.found.card()}),
    }


def _log_model(
    record: Record, parent: Parent, site: SiteData, correction: Correction, name: str
) -> None:
    model, hashes = parent.model, site.overlap.trained_on
    code = [runtime_bundle(), *map(Bundle.read, model.bundles)]
    pins = portable((parent.found.folder / "requirements.txt").read_text()).splitlines()
    save = partial(save_adapted, model, correction, hashes, code, site.split.dataset)
    log_files_as_model(record, save, code, pins, model.is_demo, {"run": name, **parent.choices})
