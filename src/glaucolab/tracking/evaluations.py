"""All that the store knows of how a model does on images outside its training set."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, isclose, nan

from mlflow.entities import Run, ViewType
from mlflow.utils import get_results_from_paginated_fn
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT

from glaucolab.tracking.queries import StoredRun
from glaucolab.tracking.schema import AXES, Param, is_configuration
from glaucolab.tracking.store import experiments, like, open_store, store_errors, unless_missing
from glaucolab.tracking.versions import versions_of

_PAGE = 200
# The training set's digest stands for the data keys, whatever they say of paths and test sets.
_NOT_OF_THE_MODEL = ("data.", "tracking.", "tuned.")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """A model on one outside set: the test set of a run that trained it, or a later `evaluate`."""

    run: StoredRun  # holds the test_* metrics and the test predictions
    data: str  # the set's name
    digest: str  # equal for sets with the same images, names and labels
    is_exact: bool  # false if it is of a twin that other code or other groups made differ

    @property
    def is_checked(self) -> bool:
        """Whether the training set's eyes and patients were looked for, and not only its files."""
        params = self.run.params
        return is_configuration(params) or params.get(Param.OVERLAP_CHECKED) == "true"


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
def twins_of(run_id: str) -> list[str]:
    """The runs with this one's training images, labels and settings, itself included."""
    return [twin.info.run_id for twin in _twins(run_id)]


def _twins(run_id: str) -> list[Run]:
    """The run comes first. Deleted ones are found too, since their evaluations may remain."""
    with unless_missing():
        run = open_store().get_run(run_id)
        own = StoredRun.of(run)
        if not (own.trained_on and is_configuration(own.params)):
            return [run]
        alike = [f"params.{axis} LIKE '{like(own.params[axis])}'" for axis in AXES]
        condition = " AND ".join([f"datasets.digest = '{own.trained_on}'", *alike])
        others = [
            other for other in _search(condition, ViewType.ALL) if other.info.run_id != run_id
        ]
        return [run, *(other for other in others if _recipe(StoredRun.of(other)) == _recipe(own))]
    return []


def _recipe(run: StoredRun) -> tuple[str | None, Mapping[str, str]]:
    settings = {k: v for k, v in run.params.items() if not k.startswith(_NOT_OF_THE_MODEL)}
    return run.trained_on, settings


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
