"""A run's result as metrics, tables and figures."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
import pandas as pd
import yaml

from glaucolab._core.words import counted
from glaucolab.auditing.groups import find_groups
from glaucolab.classifiers.scores import decision_scores
from glaucolab.data.dataset import Dataset
from glaucolab.evaluation.breakdowns import subgroup_table
from glaucolab.evaluation.covariates import CovariateTable
from glaucolab.evaluation.external import (
    answers_for,
    external_metrics,
    guesses_for,
    new_answers,
    patient_metrics,
    patient_predictions,
    prefixed,
)
from glaucolab.evaluation.folds import FINAL
from glaucolab.evaluation.importance import feature_importance, with_covariates
from glaucolab.evaluation.metrics import FOUND_DISC, point_metrics, summarize
from glaucolab.evaluation.nested import Result, labelled
from glaucolab.evaluation.relabelling import original_metrics
from glaucolab.model.storage.runtime.answers import FAR, INCOMPLETE
from glaucolab.optimizers.space import flatten
from glaucolab.report.csv_text import to_csv
from glaucolab.report.plots import performance_plots
from glaucolab.tracking.schema import Artifact
from glaucolab.workflows.training.figures import method_plots
from glaucolab.workflows.training.planning import PlannedRun
from glaucolab.workflows.training.splitting import ExternalSet

FOLD_METRICS = ("auc", "accuracy", "sensitivity", "specificity", "kappa")

log = logging.getLogger(__name__)


def outside_files(table: pd.DataFrame, dataset: Dataset, seed: int) -> dict[str, str]:
    """What a run keeps of a model's answers for an outside set."""
    table = table[: len(dataset)]  # less the images that a review dropped
    new = new_answers(table)
    tables = {
        Artifact.TEST_PREDICTIONS: table,
        Artifact.TEST_PATIENT_PREDICTIONS: patient_predictions(new, dataset),
        Artifact.TEST_SUBGROUPS: subgroup_table(new, dataset, seed),
    }
    account: dict[str, object] = {
        "name": dataset.name,
        "excluded": dict(dataset.excluded),
        "patients": dataset.patient_count or None,
        "patient_images": dataset.images_with_patient,
    }
    if dataset.covariates and len(new):  # of the images analysed, for the cohort's table
        rows = [dataset.samples[row].covariates for row in new.index]
        covariates = CovariateTable(dataset.covariates, rows)
        account["covariates"] = covariates.aggregates(new["label"].to_numpy())
    files = {name: to_csv(table) for name, table in tables.items() if table is not None}
    return files | {Artifact.TEST_DATA: json.dumps(account, indent=1)}


class RunResults:
    """All fitting and describing is done as it is made, so that another thread may record it."""

    def __init__(self, planned: PlannedRun, result: Result) -> None:
        self.planned, self.data, self.result = planned, planned.data, result
        self.seed = planned.job.settings.seed
        marks = {"optimistic": self.data.is_optimistic, "demo": self.data.is_demo}
        self.title = planned.name + "".join(
            f" ({mark})" for mark, applies in marks.items() if applies
        )
        self.overall = summarize(result.predictions, self.seed)
        self.folds = self._folds()
        self.trials = self._trials()
        self.importance = self._importance()
        self.dropped = self._dropped()
        self.external = self._external(self.data.external) if self.data.external else None

    def metrics(self) -> dict[str, float | Sequence[float]]:
        dataset, result = self.data.dataset, self.result
        metrics = self.overall | patient_metrics(result.predictions, dataset, self.seed)
        metrics |= {"threshold": result.final.decision.threshold, **self.data.counts}
        metrics |= original_metrics(result.predictions, dataset, self.seed, self.dropped)
        if result.found_disc_predictions is not None:
            metrics |= prefixed(FOUND_DISC, summarize(result.found_disc_predictions, self.seed))
        if self.data.external:
            metrics |= external_metrics(self.external, self.data.external.dataset, self.seed)
        if self.data.protocol.leave_out and "auc" in self.folds:
            metrics["mean_fold_auc"] = self.folds["auc"].mean()
        steps = self.folds.filter(FOLD_METRICS).to_dict("list")
        return {**metrics, **prefixed("fold_", steps)}

    def files(self) -> dict[str, str | bytes]:
        dataset = self.data.dataset
        tables = {
            Artifact.PREDICTIONS: self.result.predictions,
            Artifact.FOUND_DISC_PREDICTIONS: self.result.found_disc_predictions,
            Artifact.PATIENT_PREDICTIONS: patient_predictions(self.result.predictions, dataset),
            Artifact.LEARNING_CURVE: self.result.learning_curve,
            Artifact.IMAGES: self.data.hashes,
            Artifact.FOLDS: self.folds,
            Artifact.TRIALS: self.trials,
            Artifact.SUBGROUPS: subgroup_table(self.result.predictions, dataset, self.seed),
            Artifact.IMPORTANCE: self.importance,
        }
        external = self.data.external
        config = asdict(self.planned.job.settings)
        return {
            **{name: to_csv(table) for name, table in tables.items() if table is not None},
            **(outside_files(self.external, external.dataset, self.seed) if external else {}),
            **performance_plots(self.result.predictions, self.title),
            **method_plots(self.planned, self.result.model, self.trials, self.importance),
            Artifact.CONFIG: yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
            Artifact.VERSIONS: json.dumps(self.planned.versions, indent=1),
            Artifact.DATA: json.dumps(self._facts(), indent=1),
        }

    def _dropped(self) -> pd.DataFrame | None:
        """Answers for the images that a review dropped, by folds that never saw the patients."""
        dataset, protocol, kept = self.data.dataset, self.data.protocol, self.result.predictions
        if not dataset.dropped:
            return None
        every = dataset.with_dropped.samples
        links = find_groups(every).groups if protocol.grouped else np.arange(len(every))
        known, own = np.split(links, [len(dataset)])
        rows = kept[["group", "fold"]].groupby(known).first().reindex(own).reset_index(drop=True)
        names = [fold.name for fold in self.data.plan.folds]
        sources = [sample.columns.get(protocol.leave_out or "") for sample in dataset.dropped]
        left_out = pd.Series(sources).map({name: fold for fold, name in enumerate(names)})
        folds = left_out.fillna(rows["fold"]).fillna(pd.Series(own % len(names))).astype(int)
        validation, parts = self.planned.validation(), []
        for fold, part in rows.fillna({"group": pd.Series(len(every) + own)}).groupby(folds):
            samples = [dataset.dropped[row] for row in part.index]
            calls = guesses_for(validation.fold_model(int(fold)), samples)
            labels, groups = [s.label for s in samples], part["group"].to_numpy(int)
            parts.append(calls[["probability", "prediction"]].assign(label=labels, group=groups))
        return pd.concat(parts)

    def _folds(self) -> pd.DataFrame:
        parts = (part for _, part in self.result.predictions.groupby("fold"))
        return pd.DataFrame(
            {"fold": fold.name, "images": len(part), "threshold": fitted.decision.threshold}
            | point_metrics(part)
            | flatten(fitted.winner.candidate)
            for fold, fitted, part in zip(
                self.data.plan.folds, self.result.folds, parts, strict=True
            )
        )

    def _trials(self) -> pd.DataFrame | None:
        searched = enumerate(self.result.folds if self.data.protocol.nested else [])
        winners = {str(number): fold.winner for number, fold in searched}
        winners[FINAL] = self.result.final.winner
        rows = [{"fold": name} | t for name, winner in winners.items() for t in winner.trials]
        return pd.DataFrame(rows) if rows else None

    def _importance(self) -> pd.DataFrame:
        score = partial(decision_scores, self.result.final.classifier)
        describer = self.result.model.describer
        names, zones = describer.feature_names(), describer.feature_zones()
        table = feature_importance(score, self.result.features, names, zones)
        final, covariates = self.result.final, self.planned.covariates
        if not (final.combiner and covariates):
            return table
        terms = final.combiner.terms(covariates.rows, np.array(final.winner.scores))
        return with_covariates(table, terms, [c.name for c in covariates.covariates])

    def _external(self, external: ExternalSet) -> pd.DataFrame:
        every = external.dataset.with_dropped
        calls = answers_for(self.result.model, every.samples)
        if count := calls["probability"].isna().sum():
            log.info("No answer is given for %s of the test set.", counted(count, "image"))
        for flag in (INCOMPLETE, FAR) if self.planned.covariates else ():
            if count := (calls["status"] == flag).sum():
                log.info("Flagged, for %s of the test set: %s.", counted(count, "image"), flag)
        known = labelled(every, external.groups)
        return known.join(calls).assign(overlaps=external.overlaps.astype(int))

    def _facts(self) -> dict[str, object]:
        if not self.planned.covariates:
            return self.data.facts
        disguises = self.data.disguises
        return self.data.facts | {
            "cautions": self.data.cautions + disguises,
            "disguises": disguises,
        }
