"""A finished model, threshold frozen, on another labelled set."""

import logging
from collections.abc import Collection

import numpy as np
import yaml

from glaucolab.data.dataset import Dataset, Sample
from glaucolab.data.groups import find_groups, overlapping
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.errors import UserError
from glaucolab.evaluation.breakdowns import subgroup_table
from glaucolab.evaluation.nested import labelled
from glaucolab.evaluation.outside import outside_metrics, report_overlap
from glaucolab.parallel import one_thread_each
from glaucolab.report.csv_text import to_csv
from glaucolab.report.plots import performance_plots
from glaucolab.tracking.artifacts import read_text
from glaucolab.tracking.queries import StoredRun
from glaucolab.tracking.runs import record_run
from glaucolab.tracking.schema import Artifact, Kind, Tag
from glaucolab.tracking.store import open_experiment, require_reachable
from glaucolab.workflows.locating import find_model
from glaucolab.workflows.predicting import score_files
from glaucolab.workflows.settings import Tracking
from glaucolab.workflows.study import announce, check_subgroups

SEED = 0  # of the resampling behind the intervals

log = logging.getLogger(__name__)


@one_thread_each()
def evaluate(source: DataSource, model_uri: str) -> tuple[str, dict[str, float]]:
    """Returns the id of the run that records it, and the `test_*` metrics."""
    require_reachable()
    found = find_model(model_uri)
    model = found.load()
    whole, test_part = load_data(source)
    dataset = test_part or whole
    announce(dataset)
    check_subgroups(dataset)
    groups = find_groups(dataset.samples).groups
    overlaps = _overlaps(dataset, groups, found.run, set(model.manifest["trained_on"]))
    report_overlap(dataset, overlaps)

    answers = score_files(model, [sample.path for sample in dataset.samples])
    table = labelled(dataset, groups).join(answers).assign(overlaps=overlaps.astype(int))
    scored = table.dropna(subset="probability").astype({"probability": float, "prediction": int})
    new = scored[scored["overlaps"] == 0]
    if new.empty:
        why = "was used in training" if overlaps.all() else "is left out or could not be scored"
        raise UserError(f"Every image in {dataset.name} {why}. Evaluate on new fundus images.")
    metrics = outside_metrics(scored, dataset, SEED) | {"test_unscored": len(table) - len(scored)}

    name = f"{found.name} on {dataset.name}"
    files: dict[str, str | bytes] = {
        Artifact.TEST_PREDICTIONS: to_csv(table),
        **performance_plots(new, name),
    }
    if (subgroups := subgroup_table(new, dataset, SEED)) is not None:
        files[Artifact.TEST_SUBGROUPS] = to_csv(subgroups)
    experiment_id = found.run.experiment_id if found.run else open_experiment(Tracking.experiment)
    tags = {Tag.MODEL: found.name, Tag.DATA: dataset.name}
    with record_run(experiment_id, name, Kind.EVALUATION, tags) as record:
        record.log_params({"model": found.name, "threshold": answers["threshold"].iloc[0]})
        record.log_dataset(dataset, "testing")
        record.log_files(files)
        record.log_metrics(metrics)
    return record.run_id, metrics


def _overlaps(
    dataset: Dataset, groups: np.ndarray, run: StoredRun | None, trained_on: Collection[str]
) -> np.ndarray:
    identical = np.array([sample.digest in trained_on for sample in dataset.samples])
    overlaps = np.isin(groups, groups[identical])
    if training := [sample for sample in _training_set(run) if sample.digest in trained_on]:
        return overlaps | overlapping(training, dataset.samples)
    log.info("The training images are not at hand, so only identical files count as overlap.")
    return overlaps


def _training_set(run: StoredRun | None) -> tuple[Sample, ...]:
    """The store holds no pixels, so the images are read from where the run found them."""
    if run is None:
        return ()
    keys = yaml.safe_load(read_text(run, Artifact.CONFIG))["data"]
    try:
        return (
            load_data(DataSource(**keys | {"on_error": "skip"}))[0].samples if keys["path"] else ()
        )
    except UserError:
        return ()
