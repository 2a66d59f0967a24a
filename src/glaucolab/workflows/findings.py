"""A run's result as metrics, tables and figures."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
import yaml

from glaucolab.classifiers.scores import decision_scores
from glaucolab.data.dataset import Dataset
from glaucolab.data.images import read_image
from glaucolab.evaluation.breakdowns import by_subgroup
from glaucolab.evaluation.drivers import drivers
from glaucolab.evaluation.features import describe, frame_of
from glaucolab.evaluation.folds import FINAL
from glaucolab.evaluation.metrics import point_metrics, summarize
from glaucolab.evaluation.nested import Result, labelled
from glaucolab.evaluation.outside import outside_metrics, patient_metrics, prefixed
from glaucolab.imaging.planes import planes
from glaucolab.optimizers.space import flatten
from glaucolab.report import plots
from glaucolab.report.csv_text import to_csv
from glaucolab.report.zone_map import zone_plot
from glaucolab.tracking.schema import Artifact
from glaucolab.workflows.experiment import Experiment
from glaucolab.workflows.study import OutsideSet, columns_of

FOLD_METRICS = ("auc", "accuracy", "sensitivity", "specificity", "kappa")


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
            metrics |= prefixed("found_disc_", summarize(result.found_disc_predictions, self.seed))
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
            new = self.outside[self.outside["overlaps"] == 0]
            tables[Artifact.TEST_SUBGROUPS] = subgroup_table(
                new, self.study.outside.dataset, self.seed
            )
        config = asdict(self.experiment.job.settings)
        return {
            **{name: to_csv(table) for name, table in tables.items() if table is not None},
            **performance_plots(self.result.predictions, self.title),
            **{f"plots/{name}.png": picture for name, picture in self._figures().items()},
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
        searches = [*searched, (FINAL, self.result.final)]
        rows = [{"fold": str(name)} | t for name, fitted in searches for t in fitted.winner.trials]
        return pd.DataFrame(rows) if rows else None

    def _drivers(self) -> pd.DataFrame:
        score = partial(decision_scores, self.result.final.classifier)
        return drivers(score, self.result.features, self.result.detector.describer.feature_names())

    def _outside(self, outside: OutsideSet) -> pd.DataFrame:
        model = self.result.detector
        calls = model.decision.calls(
            model.classifier, describe(model.describer, outside.dataset.samples)
        )
        known = labelled(outside.dataset, outside.groups)
        return known.join(calls).assign(overlaps=outside.overlaps.astype(int))

    def _figures(self) -> dict[str, bytes]:
        model = self.result.detector
        figures = {}
        if self.trials is not None and self.experiment.search.trials:
            figures["convergence"] = plots.convergence_plot(
                self.trials, self.experiment.search.metric
            )
        if hasattr(descriptor := model.describer.descriptor, "filter_bank"):
            figures["wavelet"] = plots.wavelet_plot(descriptor.filter_bank())
        if hasattr(network := model.classifier, "validation_curve_"):
            curves = network.training_curve_, network.validation_curve_
            figures["network"] = plots.network_plot(*curves, network.best_epoch_)
        if self.drivers["zone"].any():
            figures["zones"] = zone_plot(self.drivers)
        if self.experiment.job.settings.tracking.stages_figure:
            figures["stages"] = self._stages()
        return figures

    def _stages(self) -> bytes:
        sample, describer = self.study.dataset.samples[0], self.experiment.describer
        frame = describer.view(frame_of(describer.framing, sample))
        stages = {
            "Photograph": read_image(sample.path),
            "Framed": frame.rgb,
            f"Channel: {frame.channel}": np.dstack(
                planes(replace(frame, preprocess="none"))
            ).squeeze(),
            f"Preprocess: {frame.preprocess}": np.dstack(planes(frame)).squeeze().astype(np.uint8),
        }
        return plots.stages_plot(stages)

    def _data(self) -> dict[str, object]:
        dataset, pairs = self.study.dataset, self.study.same_eye_pairs
        names = dataset.names
        return {
            "name": dataset.name,
            "folders": _folders(dataset),
            "notes": dataset.notes,
            "images": len(dataset),
            "glaucoma": int(dataset.labels.sum()),
            "patients": len({sample.patient for sample in dataset.samples} - {None}) or None,
            "groups": len(set(self.study.groups)),
            "excluded": dict(dataset.excluded),
            "same_eye_pairs": None if pairs is None else [[names[a], names[b]] for a, b in pairs],
        }


def performance_plots(predictions: pd.DataFrame, title: str) -> dict[str, str | bytes]:
    figures: dict[str, str | bytes] = {
        "plots/confusion.png": plots.confusion_plot(predictions, title),
        "plots/calibration.png": plots.calibration_plot(predictions, title),
    }
    if predictions["label"].nunique() == 2:
        figures["plots/roc.png"] = plots.roc_plot(predictions, title)
    return figures


def subgroup_table(predictions: pd.DataFrame, dataset: Dataset, seed: int) -> pd.DataFrame | None:
    """The index of `predictions` points into `dataset`."""
    columns = columns_of(dataset).loc[predictions.index]
    if columns["folder"].nunique() == 1:
        columns = columns.drop(columns="folder")
    return None if columns.empty else by_subgroup(predictions, columns, seed)


def _folders(dataset: Dataset) -> dict[str, str]:
    """Where the images are, by the prefix of their names."""
    one_each = {sample.columns["folder"]: sample for sample in dataset.samples}
    several = len(one_each) > 1
    return {
        key * several: str(sample.path.parents[sample.name.count("/") - several])
        for key, sample in one_each.items()
    }
