"""A run's result as metrics, tables and figures."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import PurePath

import pandas as pd
import yaml

from glaucolab.classifiers.scores import decision_scores
from glaucolab.data.dataset import Dataset
from glaucolab.data.inspection import shows_disc
from glaucolab.data.words import counted
from glaucolab.evaluation.breakdowns import subgroup_table
from glaucolab.evaluation.drivers import drivers
from glaucolab.evaluation.features import describe
from glaucolab.evaluation.folds import FINAL
from glaucolab.evaluation.metrics import FOUND_DISC, point_metrics, summarize
from glaucolab.evaluation.nested import Result, labelled
from glaucolab.evaluation.outside import answered, outside_metrics, patient_metrics, prefixed
from glaucolab.model.glaucolab_loader import withhold_unreliable
from glaucolab.optimizers.space import flatten
from glaucolab.parallel import parallel_map
from glaucolab.report.csv_text import to_csv
from glaucolab.report.plots import performance_plots
from glaucolab.tracking.schema import Artifact
from glaucolab.workflows.experiment import Experiment
from glaucolab.workflows.figures import method_plots
from glaucolab.workflows.study import OutsideSet

FOLD_METRICS = ("auc", "accuracy", "sensitivity", "specificity", "kappa")

log = logging.getLogger(__name__)


class Findings:
    def __init__(self, experiment: Experiment, result: Result) -> None:
        self.experiment, self.study, self.result = experiment, experiment.study, result
        self.seed = experiment.job.settings.seed
        marks = {"optimistic": self.study.protocol.optimistic, "demo": self.study.is_demo}
        self.title = experiment.name + "".join(
            f" ({mark})" for mark, applies in marks.items() if applies
        )
        self.overall = summarize(result.predictions, self.seed)
        self.folds = self._folds()
        self.trials = self._trials()
        self.drivers = self._drivers()
        self.outside = self._outside(self.study.outside) if self.study.outside else None

    def metrics(self) -> dict[str, float | Sequence[float]]:
        dataset, result = self.study.dataset, self.result
        metrics = self.overall | patient_metrics(result.predictions, dataset, self.seed)
        metrics |= {
            "threshold": result.final.decision.threshold,
            "images": len(dataset),
            "glaucoma_images": dataset.labels.sum(),
            "groups": len(set(self.study.groups)),
        }
        if result.found_disc_predictions is not None:
            metrics |= prefixed(FOUND_DISC, summarize(result.found_disc_predictions, self.seed))
        if self.study.outside:
            metrics |= outside_metrics(self.outside, self.study.outside.dataset, self.seed)
        if self.study.protocol.leave_out and "auc" in self.folds:
            metrics["mean_fold_auc"] = self.folds["auc"].mean()
        steps = self.folds.filter(FOLD_METRICS).to_dict("list")
        return {**metrics, **prefixed("fold_", steps)}

    def files(self) -> dict[str, str | bytes]:
        dataset = self.study.dataset
        tables = {
            Artifact.PREDICTIONS: self.result.predictions,
            Artifact.FOUND_DISC_PREDICTIONS: self.result.found_disc_predictions,
            Artifact.TEST_PREDICTIONS: self.outside,
            Artifact.IMAGES: pd.DataFrame(
                {"image": dataset.names, "digest": [sample.digest for sample in dataset.samples]}
            ),
            Artifact.FOLDS: self.folds,
            Artifact.TRIALS: self.trials,
            Artifact.SUBGROUPS: subgroup_table(self.result.predictions, dataset, self.seed),
            Artifact.DRIVERS: self.drivers,
        }
        if self.study.outside and self.outside is not None:
            new = answered(self.outside[self.outside["overlaps"] == 0])
            tables[Artifact.TEST_SUBGROUPS] = subgroup_table(
                new, self.study.outside.dataset, self.seed
            )
        config = asdict(self.experiment.job.settings)
        return {
            **{name: to_csv(table) for name, table in tables.items() if table is not None},
            **performance_plots(self.result.predictions, self.title),
            **method_plots(self.experiment, self.result.detector, self.trials, self.drivers),
            Artifact.CONFIG: yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
            Artifact.VERSIONS: json.dumps(self.experiment.versions, indent=1),
            Artifact.DATA: json.dumps(self._data(), indent=1),
        }

    def _folds(self) -> pd.DataFrame:
        parts = (part for _, part in self.result.predictions.groupby("fold"))
        return pd.DataFrame(
            {"fold": fold.name, "images": len(part), "threshold": fitted.decision.threshold}
            | point_metrics(part)
            | flatten(fitted.winner.candidate)
            for fold, fitted, part in zip(
                self.study.plan.folds, self.result.folds, parts, strict=True
            )
        )

    def _trials(self) -> pd.DataFrame | None:
        searched = enumerate(self.result.folds if self.study.protocol.nested else [])
        winners = {str(number): fold.winner for number, fold in searched}
        winners[FINAL] = self.result.final.winner
        rows = [{"fold": name} | t for name, winner in winners.items() for t in winner.trials]
        return pd.DataFrame(rows) if rows else None

    def _drivers(self) -> pd.DataFrame:
        score = partial(decision_scores, self.result.final.classifier)
        return drivers(score, self.result.features, self.result.detector.describer.feature_names())

    def _outside(self, outside: OutsideSet) -> pd.DataFrame:
        """What the stored model would answer, but from the cached features."""
        model, samples = self.result.detector, outside.dataset.samples
        has_disc = parallel_map(lambda s: bool(s.mask_path) or shows_disc(s), samples)
        statuses = list(map(model.status, has_disc, (sample.is_grey for sample in samples)))
        calls = withhold_unreliable(model.score(describe(model.describer, samples), statuses))
        if count := calls["probability"].isna().sum():
            log.info("No answer is given for %s of the test set.", counted(count, "image"))
        known = labelled(outside.dataset, outside.groups)
        return known.join(calls).assign(overlaps=outside.overlaps.astype(int))

    def _data(self) -> dict[str, object]:
        dataset, pairs = self.study.dataset, self.study.same_eye_pairs
        names = dataset.names
        return {
            "name": dataset.name,
            "folders": _folders(dataset),
            "notes": dataset.notes,
            "images": len(dataset),
            "glaucoma": int(dataset.labels.sum()),
            "patients": dataset.patient_count or None,
            "patient_images": dataset.images_with_patient,
            "cautions": self.study.cautions,
            "groups": len(set(self.study.groups)),
            "excluded": dict(dataset.excluded),
            "same_eye_pairs": None if pairs is None else [[names[a], names[b]] for a, b in pairs],
        }


def _folders(dataset: Dataset) -> dict[str, str]:
    """Where the images are, by the prefix of their names."""
    one_each = {sample.columns["folder"]: sample for sample in dataset.samples}
    prefixes = one_each if len(one_each) > 1 else {"": dataset.samples[0]}
    return {
        prefix: str(sample.path.parents[len(PurePath(sample.name).relative_to(prefix).parts) - 1])
        for prefix, sample in prefixes.items()
    }
