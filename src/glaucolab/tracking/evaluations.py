"""All that the store knows of how a model does on images outside its training set."""

from dataclasses import dataclass

from mlflow.entities import Run
from mlflow.utils import get_results_from_paginated_fn
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT

from glaucolab.tracking.queries import StoredRun
from glaucolab.tracking.schema import Param
from glaucolab.tracking.store import experiments, open_store, store_errors, unless_missing
from glaucolab.tracking.versions import versions_of

_PAGE = 200


@dataclass(frozen=True)
class Evaluation:
    """A model on one outside set: the test set of its own run, or a later `evaluate`."""

    run: StoredRun  # holds the test_* metrics and the test predictions
    data: str  # the set's name
    digest: str  # equal for sets with the same images, names and labels


@store_errors()
def evaluations_of(run_id: str) -> list[Evaluation]:
    """Those of a run's model, oldest first, whatever name it was evaluated under, and by whom.

    The run itself may be gone. An evaluation that was deleted does not count.
    """
    runs = []
    with unless_missing():
        runs.append(open_store().get_run(run_id))
    # Earlier releases recorded only the model's address, which a later model can come to have.
    since = {f"runs:/{run_id}/model": 0} | {v.uri: v.created for v in versions_of(run_id)}
    for run in _every_evaluation():
        params = run.data.params
        had_address = run.info.start_time >= since.get(params[Param.MODEL], float("inf"))
        if params[Param.MODEL_RUN] == run_id if Param.MODEL_RUN in params else had_address:
            runs.append(run)
    return [
        Evaluation(StoredRun.of(run), use.dataset.name, use.dataset.digest)
        for run in runs
        for use in (run.inputs.dataset_inputs if run.inputs else ())
        if (MLFLOW_DATASET_CONTEXT, "testing") in [(tag.key, tag.value) for tag in use.tags]
        and run.data.metrics.get("test_images")
    ]


def _every_evaluation() -> list[Run]:
    client = open_store()
    places = [experiment.experiment_id for experiment in experiments()]
    condition = f"params.{Param.MODEL} LIKE '%' AND attributes.status = 'FINISHED'"
    latest_first = get_results_from_paginated_fn(
        lambda size, token: client.search_runs(
            places, condition, max_results=size, page_token=token
        ),
        _PAGE,
    )
    return list(reversed(latest_first))
