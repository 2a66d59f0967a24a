"""What a run leaves in the store."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pandas as pd

from glaucolab import __version__
from glaucolab._core.parallel import one_thread_each
from glaucolab.evaluation.metrics import KAPPA_SCALE, kappa_band
from glaucolab.evaluation.nested import Result
from glaucolab.model.storage.code import bundles, requirements
from glaucolab.model.storage.saving import save_model
from glaucolab.model.trained import TrainedModel
from glaucolab.optimizers.space import flatten
from glaucolab.tracking.models import log_files_as_model
from glaucolab.tracking.runs.recording import Record, record_run
from glaucolab.tracking.schema import Kind, Tag
from glaucolab.workflows.training.backlog import LARGEST_WAITING, Backlog
from glaucolab.workflows.training.planning import PlannedRun
from glaucolab.workflows.training.results import RunResults

log = logging.getLogger(__name__)


def run(
    planned: PlannedRun,
    experiment_id: str,
    parent_id: str | None = None,
    backlog: Backlog | None = None,
) -> tuple[str, float]:
    """Evaluate one configuration, and record it or leave that to a backlog.

    Returns the run's id and its AUC.
    """
    data, tags = planned.data, _tags(planned) | {Tag.PARENT: parent_id}
    params = {**dict(flat(asdict(planned.job.settings))), **planned.choices, **data.known}
    with one_thread_each(), ExitStack() as open_run:
        record = open_run.enter_context(
            record_run(experiment_id, planned.name, Kind.CONFIGURATION, tags, params)
        )
        record.log_datasets(
            training=data.dataset, testing=data.external.dataset if data.external else None
        )
        results = RunResults(planned, planned.validate())
        _report_failed_trials(results.trials)
        if backlog and results.result.features.nbytes <= LARGEST_WAITING:
            backlog.add(record.run_id, open_run.pop_all(), partial(_write, record, results))
        else:
            _write(record, results)
    return record.run_id, results.overall["auc"]


def _write(record: Record, results: RunResults) -> None:
    planned, result = results.planned, results.result
    record.log_files(results.files())
    _log_model(record, planned, result.model)
    # Last, so that a run that did not finish has no score to be ranked by.
    band = {Tag.KAPPA_BAND: kappa_band(results.overall["kappa"]), Tag.KAPPA_SCALE: KAPPA_SCALE}
    record.log_metrics(results.metrics(), band, _tuned(result))


def _log_model(record: Record, planned: PlannedRun, model: TrainedModel) -> None:
    parts, data = (model.describer.descriptor, model.classifier), planned.data
    code, params = bundles(*parts), {"run": planned.name, **planned.choices}
    save = partial(save_model, model, code, data.dataset)
    log_files_as_model(record, save, code, requirements(*parts), data.is_demo, params)


def asked_now() -> dict[str, str]:
    return {Tag.ASKED: datetime.now(UTC).isoformat(timespec="microseconds")}


def _tags(planned: PlannedRun) -> dict[str, object]:
    return {
        Tag.IDENTITY: planned.identity,
        **asked_now(),
        **planned.data.tags,
        Tag.COMMAND: planned.job.command,
        Tag.VERSION: f"{__version__} ({planned.versions['code']})",
    }


def _report_failed_trials(trials: pd.DataFrame | None) -> None:
    if trials is not None and len(errors := trials["error"].dropna()):
        log.info("%d of %d trials failed. The first: %s", len(errors), len(trials), errors.iloc[0])


def _tuned(result: Result) -> dict[str, Any]:
    return {
        f"tuned.{name}": value for name, value in flatten(result.final.winner.candidate).items()
    }


def flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values, unset ones aside. A search range stays in one piece."""
    for key, value in config.items():
        if isinstance(value, Mapping) and not prefix.endswith("space."):
            yield from flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value
