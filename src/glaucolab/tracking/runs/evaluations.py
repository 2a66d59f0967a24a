"""All that the store knows of how a model does on images outside its training set."""

import csv
import io
import logging
import re
from dataclasses import dataclass
from math import inf, isclose, nan

from mlflow.entities import Run, ViewType
from mlflow.utils import get_results_from_paginated_fn
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT

from glaucolab._core.errors import UserError
from glaucolab.tracking.registry.addresses import version_at
from glaucolab.tracking.registry.versions import versions_of
from glaucolab.tracking.runs.artifacts import read_text
from glaucolab.tracking.runs.queries import StoredRun, experiment_id_of
from glaucolab.tracking.schema import (
    AXES,
    Artifact,
    Param,
    is_configuration,
    optimism,
    uses_covariates,
)
from glaucolab.tracking.store import experiments, like, open_store, store_errors, unless_missing

_PAGE = 200
# Settings that leave a model the same, or the same but for chance and its threshold.
_NOT_OF_THE_MODEL = ("data.", "tracking.", "tuned.", "validation.", "seed", "inputs")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """A model on one outside set: the test set of a run that trained it, or a later `evaluate`."""

    run: StoredRun  # holds the test_* metrics and the test predictions
    data: str  # the set's name
    digest: str  # equal for sets with the same images, names and labels
    is_exact: bool  # false if it is of a twin whose results differ, as with another seed

    @property
    def is_checked(self) -> bool:
        """Whether the training set's eyes and patients were looked for, and not only its files."""
        params = self.run.params
        return is_configuration(params) or params.get(Param.OVERLAP_CHECKED) == "true"

    @property
    def optimism(self) -> list[str]:
        """Why its figures flatter the model, if they do. A run's own test set never does."""
        return [] if is_configuration(self.run.params) else optimism(self.run.params)

    @property
    def mark(self) -> str:
        """What must stand beside its figures, if anything."""
        return "optimistic" if self.optimism else "overlap unchecked" * (not self.is_checked)


@store_errors()
def evaluations_of(run_id: str) -> list[Evaluation]:
    """Those of a run's model and of its twins', oldest first, under any name and by anyone.

    The run itself may be gone. An evaluation that was deleted does not count.
    """
    twins = _twins(run_id)
    is_exact = {run_id: True} | {t.info.run_id: _scored_alike(t, twins[0]) for t in twins[1:]}
    found = [
        (twin, twin.info.run_id)
        for twin in twins
        if twin.info.lifecycle_stage == "active" or twin.info.run_id == run_id
    ]
    # Earlier releases recorded only the model's address, which a later model can come to have.
    addresses = {f"runs:/{twin}/model": (twin, 0) for twin in is_exact}
    addresses |= {v.uri: (twin, v.created) for twin in is_exact for v in versions_of(twin)}
    for run in _search(f"params.{Param.MODEL} LIKE '%' AND attributes.status = 'FINISHED'"):
        owner, since = addresses.get(run.data.params[Param.MODEL], ("", inf))
        twin = run.data.params.get(Param.MODEL_RUN, owner if run.info.start_time >= since else "")
        if twin in is_exact:
            found.append((run, twin))
    found.sort(key=lambda pair: pair[0].info.start_time)
    return [each for run, twin in found for each in _tests_in(run, is_exact[twin])]


@store_errors()
def tests_in(run_id: str) -> list[Evaluation]:
    """What this very run recorded."""
    return _tests_in(open_store().get_run(run_id), is_exact=True)


@store_errors()
def all_evaluations(experiment: str | None = None) -> list[Evaluation]:
    """Those of one experiment or of the whole store, oldest first."""
    place = experiment and experiment_id_of(experiment)
    runs = _search("metrics.test_images >= 0 AND attributes.status = 'FINISHED'")
    runs = [run for run in reversed(runs) if place in (None, run.info.experiment_id)]
    return [each for run in runs for each in _tests_in(run, is_exact=True)]


def origin_of(evaluation: Evaluation) -> str | None:
    """The id of the run that trained the model, where that is known."""
    run = evaluation.run
    if is_configuration(run.params) or Param.MODEL_RUN in run.params:
        return run.params.get(Param.MODEL_RUN, run.run_id)
    address = run.params[Param.MODEL]
    if named := re.fullmatch(r"runs:/(\w+)/model", address):
        return named[1]
    # The address may have passed to a later model, whose evaluations do not include this one.
    owner = version.run_id if (version := version_at(address)) else None
    is_theirs = owner and any(each.run.run_id == run.run_id for each in evaluations_of(owner))
    return owner if is_theirs else None


@store_errors()
def twins_of(run_id: str) -> list[str]:
    """The runs with this one's training images, labels and method, itself included."""
    return [twin.info.run_id for twin in _twins(run_id)]


def _twins(run_id: str) -> list[Run]:
    """The run comes first. Deleted ones are found too, since their evaluations may remain."""
    with unless_missing():
        run = open_store().get_run(run_id)
        own = StoredRun.of(run)
        if not (own.trained_on and is_configuration(own.params) and own.is_finished):
            return [run]
        alike = [f"params.{axis} LIKE '{like(own.params[axis])}'" for axis in AXES]
        alike += [f"metrics.{name} = {own.metrics[name]}" for name in ("images", "glaucoma_images")]
        others = [o for o in _search(" AND ".join(alike), ViewType.ALL) if o.info.run_id != run_id]
        return [run, *(other for other in others if _are_twins(own, StoredRun.of(other)))]
    return []


def _are_twins(*runs: StoredRun) -> bool:
    one, other = (
        {key: value for key, value in run.params.items() if not key.startswith(_NOT_OF_THE_MODEL)}
        | {"covariates": uses_covariates(run.params) and run.params["data.covariates"]}
        for run in runs
    )
    if one != other or runs[0].trained_on == runs[1].trained_on:
        return one == other
    try:  # A data set's digest also covers the files' names, which a model never sees.
        return _labelled_files(runs[0]) == _labelled_files(runs[1])
    except UserError:
        return False


def _labelled_files(run: StoredRun) -> list[tuple[str, str]]:
    files, labels = (
        [row[column] for row in csv.DictReader(io.StringIO(read_text(run, name), newline=""))]
        for name, column in ((Artifact.IMAGES, "digest"), (Artifact.PREDICTIONS, "label"))
    )
    return sorted(zip(files, labels, strict=True))


def _scored_alike(*runs: Run) -> bool:
    return all(
        isclose(*(run.data.metrics.get(name, nan) for run in runs), abs_tol=1e-6)
        for name in ("auc", "brier", "threshold")
    )


def _tests_in(run: Run, is_exact: bool) -> list[Evaluation]:
    stored = StoredRun.of(run)
    if stored.is_newer:
        log.warning("Run %s is left out: it is stored in a newer format.", stored.run_id[:8])
        return []
    return [
        Evaluation(stored, use.dataset.name, use.dataset.digest, is_exact)
        for use in (run.inputs.dataset_inputs if run.inputs else ())
        if (MLFLOW_DATASET_CONTEXT, "testing") in [(tag.key, tag.value) for tag in use.tags]
        and (stored.metrics.get("test_images") or stored.metrics.get("test_unscored"))
    ]


def _search(condition: str, view: int = ViewType.ACTIVE_ONLY) -> list[Run]:
    client = open_store()
    places = [experiment.experiment_id for experiment in experiments()]
    return list(
        get_results_from_paginated_fn(
            lambda size, token: client.search_runs(places, condition, view, size, page_token=token),
            _PAGE,
        )
    )
