"""A finished model, threshold frozen, on another labelled set."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import pandas as pd

from glaucolab._core.errors import UserError
from glaucolab._core.parallel import one_thread_each
from glaucolab.auditing.groups import find_groups
from glaucolab.data.dataset import Dataset
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.evaluation.external import external_metrics, new_answers, report_overlap
from glaucolab.evaluation.nested import labelled
from glaucolab.report.plots import performance_plots
from glaucolab.tracking.runs.owner import this_user
from glaucolab.tracking.runs.queries import stored_run
from glaucolab.tracking.runs.recording import Record, record_run
from glaucolab.tracking.schema import Kind, Param, Tag
from glaucolab.tracking.store import open_experiment, require_usable, require_writable
from glaucolab.workflows.models.cards import refresh_cards
from glaucolab.workflows.models.finding import FoundModel, covariates_of, find_model
from glaucolab.workflows.models.overlap import find_overlap
from glaucolab.workflows.models.predicting import score_files
from glaucolab.workflows.training.results import outside_files
from glaucolab.workflows.training.settings import Tracking
from glaucolab.workflows.training.splitting import announce, check_subgroups

SEED = 0  # of the resampling behind the intervals

log = logging.getLogger(__name__)


@one_thread_each()
def evaluate(source: DataSource, model_uri: str) -> tuple[str, dict[str, float]]:
    """Returns the id of the run that records it, and the `test_*` metrics."""
    require_writable()
    found = find_model(model_uri)
    model = found.load()
    found, trained_in = with_its_run(found)
    whole, test_part = load_data(source, covariates=covariates_of(model.manifest))
    dataset = test_part or whole
    announce(dataset)
    check_subgroups(dataset)
    every = dataset.with_dropped
    groups = find_groups(every.samples).groups
    overlap = find_overlap(every, groups, found.run, model)
    overlaps = overlap.is_shared
    report_overlap(dataset, overlaps)
    if overlaps.all():
        raise UserError(
            f"Every image in {dataset.name} was used in training. Evaluate on new fundus images."
        )

    name = f"{found.name} on {dataset.name}"
    tags = {Tag.MODEL: found.name, Tag.DATA: dataset.name, Tag.OPTIMISTIC: overlap.learnt > 0}
    # The run is opened first, so that no scoring is lost to a store that will not take it.
    with record_beside(found, name, Kind.EVALUATION, tags) as record:
        samples = every.samples
        answers = score_files(model, [s.path for s in samples], [s.covariates for s in samples])
        for sample in samples:
            sample.content()  # Stops if a file has changed since it was hashed.
        table = labelled(every, groups).join(answers).assign(overlaps=overlaps.astype(int))
        metrics, files = _findings(table, dataset, name)
        params = {
            Param.MODEL: found.name,
            Param.OVERLAP_CHECKED: overlap.is_checked and not overlap.learnt,
            "threshold": answers["threshold"].iloc[0],
        }
        optional = {Param.MODEL_RUN: trained_in, Param.TEST_KNOWN: overlap.learnt}
        record.log_params(params | {key: value for key, value in optional.items() if value})
        record.log_datasets(testing=dataset)
        record.log_files(files)
        record.log_metrics(metrics)
    if trained_in:
        refresh_cards(trained_in)
    return record.run_id, metrics


def with_its_run(found: FoundModel) -> tuple[FoundModel, str | None]:
    """Also for an export, if this store has its run. With that run's id, even if it has not."""
    run_id = found.run_id()
    with suppress(UserError):  # An export may have no store beside it, or outlive its run.
        found = replace(found, run=found.run or stored_run(run_id))
    return found, run_id


@contextmanager
def record_beside(
    found: FoundModel, name: str, kind: str, tags: Mapping[str, object]
) -> Iterator[Record]:
    """A run beside the model's own, or else in an experiment of this user's."""
    with ExitStack() as stack:
        try:
            place = found.run.experiment_id if found.run else open_experiment(Tracking.experiment)
            require_usable(place)
            record = stack.enter_context(record_run(place, name, kind, tags))
        except UserError:  # The experiment is a colleague's, or was deleted.
            own = f"evaluations by {os.environ.get('MLFLOW_TRACKING_USERNAME') or this_user()}"
            place = open_experiment(own)
            record = stack.enter_context(record_run(place, name, kind, tags))
            log.info('The model\'s experiment takes no run from you, so this goes to "%s".', own)
        yield record


def _findings(
    table: pd.DataFrame, dataset: Dataset, name: str
) -> tuple[dict[str, float], dict[str, str | bytes]]:
    new = new_answers(table[: len(dataset)])
    if new.empty:
        raise UserError(
            f"Every image in {dataset.name} is left out or could not be scored. "
            "Evaluate on new fundus images."
        )
    files: dict[str, str | bytes] = {
        **outside_files(table, dataset, SEED),
        **performance_plots(new, name),
    }
    return external_metrics(table, dataset, SEED), files
