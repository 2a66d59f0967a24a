"""What a run leaves in the store."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from glaucolab import __version__
from glaucolab.evaluation.metrics import KAPPA_SCALE, kappa_band
from glaucolab.evaluation.nested import Result
from glaucolab.optimizers.space import flatten
from glaucolab.parallel import one_thread_each
from glaucolab.tracking.models import log_model
from glaucolab.tracking.runs import Record, record_run
from glaucolab.tracking.schema import Kind, Tag
from glaucolab.workflows.experiment import Experiment
from glaucolab.workflows.findings import Findings

log = logging.getLogger(__name__)


def run(
    experiment: Experiment, experiment_id: str, parent_id: str | None = None
) -> tuple[str, float]:
    """Evaluate one configuration and record it. Returns the run's id and its AUC."""
    name, tags = experiment.name, _tags(experiment) | {Tag.PARENT: parent_id}
    with one_thread_each(), record_run(experiment_id, name, Kind.CONFIGURATION, tags) as record:
        _log_inputs(record, experiment)
        result = experiment.validate()
        findings = Findings(experiment, result)
        _report_failed_trials(findings.trials)
        record.log_params(_tuned(result))
        record.log_files(findings.files())
        study, params = experiment.study, {"run": name, **experiment.choices}
        log_model(record, result.detector, experiment.code, study.dataset, study.is_demo, params)
        # Last, so that a run that did not finish has no score to be ranked by.
        band = {Tag.KAPPA_BAND: kappa_band(findings.overall["kappa"]), Tag.KAPPA_SCALE: KAPPA_SCALE}
        record.log_metrics(findings.metrics(), band)
    return record.run_id, findings.overall["auc"]


def asked_now() -> dict[str, str]:
    return {Tag.ASKED: datetime.now(UTC).isoformat(timespec="microseconds")}


def _tags(experiment: Experiment) -> dict[str, object]:
    study = experiment.study
    return {
        Tag.IDENTITY: experiment.identity,
        **asked_now(),
        Tag.COMPARABLE: study.comparable,
        Tag.DATA: study.dataset.name,
        Tag.PROTOCOL: study.protocol,
        Tag.OPTIMISTIC: study.protocol.optimistic,
        Tag.DEMO: study.is_demo,
        Tag.COMMAND: experiment.job.command,
        Tag.VERSION: f"{__version__} ({experiment.versions['code']})",
    }


def _log_inputs(record: Record, experiment: Experiment) -> None:
    config = dict(_flat(asdict(experiment.job.settings)))
    record.log_params(config | experiment.choices)
    record.log_dataset(experiment.study.dataset, "training")
    if experiment.study.outside:
        record.log_dataset(experiment.study.outside.dataset, "testing")


def _report_failed_trials(trials: pd.DataFrame | None) -> None:
    if trials is not None and len(errors := trials["error"].dropna()):
        log.info("%d of %d trials failed. The first: %s", len(errors), len(trials), errors.iloc[0])


def _tuned(result: Result) -> dict[str, Any]:
    return {
        f"tuned.{name}": value for name, value in flatten(result.final.winner.candidate).items()
    }


def _flat(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values, unset ones aside. A search range stays in one piece."""
    for key, value in config.items():
        if isinstance(value, Mapping) and not prefix.endswith("space."):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value
