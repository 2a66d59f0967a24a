"""Metrics on an outside test set, without the images that it shares with training."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import compress

import numpy as np
import pandas as pd

from glaucolab._core.cache import ArrayCache
from glaucolab._core.parallel import parallel_map
from glaucolab._core.source import code_digest
from glaucolab._core.words import counted, some
from glaucolab.data.dataset import Dataset, Sample
from glaucolab.evaluation.breakdowns import per_patient
from glaucolab.evaluation.features import describe
from glaucolab.evaluation.metrics import answered, point_metrics, summarize
from glaucolab.evaluation.relabelling import original_metrics
from glaucolab.imaging.examination import NO_DISC, examine
from glaucolab.model.storage.runtime.answers import COLUMNS, withhold_unreliable
from glaucolab.model.trained import Findings, TrainedModel

log = logging.getLogger(__name__)


def answers_for(model: TrainedModel, samples: Sequence[Sample]) -> pd.DataFrame:
    """What the stored model would answer, but from findings and features that a sweep shares."""
    return withhold_unreliable(guesses_for(model, samples).astype(COLUMNS))


def guesses_for(model: TrainedModel, samples: Sequence[Sample]) -> pd.DataFrame:
    """As `answers_for`, with a probability for ungradable images too, as in cross-validation."""
    features, covariates = describe(model.describer, samples), [s.covariates for s in samples]
    return model.answer(findings_for(samples), list(features), covariates)


class Examiner:
    """What a model sees in an image, from the disk cache where it is there."""

    def __init__(self) -> None:
        self._stored = ArrayCache("findings", code_digest(Findings.__module__))

    def findings(self, digest: str, pixels: Callable[[], np.ndarray]) -> Findings:
        """Of the file with this hash, which `pixels` decodes."""
        if (text := self._stored.get(digest)) is None:
            text = np.array(json.dumps(asdict(Findings.of(examine(pixels())))))
            self._stored.put(digest, text)
        return Findings(**json.loads(text.item()))


def findings_for(samples: Sequence[Sample]) -> list[Findings]:
    """What a model sees in each of these images."""
    examiner = Examiner()

    def findings_of(sample: Sample) -> Findings:
        found = examiner.findings(sample.digest, sample.pixels)
        if sample.mask_path is None:
            return found
        # The user's mask says where the disc is.
        problem = None if found.problem == NO_DISC else found.problem
        return replace(found, problem=problem, has_doubtful_outline=False)

    return parallel_map(findings_of, samples, "Examining")


def new_answers(predictions: pd.DataFrame) -> pd.DataFrame:
    """The rows of an outside set that have an answer and share nothing with training."""
    return answered(predictions[predictions["overlaps"] == 0])


def external_metrics(predictions: pd.DataFrame, dataset: Dataset, seed: int) -> dict[str, float]:
    """`test_*` leaves out the rows marked `overlaps`; `test_all_*` keeps them, as print does.

    Rows with no answer are in neither, and are counted as `test_unscored`. `predictions` has a
    row for each image of `dataset.with_dropped`; the dropped count in `test_original_*` only.
    """
    predictions, dropped = predictions[: len(dataset)], predictions[len(dataset) :]
    scored, new = answered(predictions), new_answers(predictions)
    metrics: dict[str, float] = {
        "images": len(new),
        "overlap": len(scored) - len(new),
        "unscored": len(predictions) - len(scored),
    }
    if len(new):
        metrics |= summarize(new, seed) | patient_metrics(new, dataset, seed)
        metrics |= original_metrics(new, dataset, seed, new_answers(dropped))
    if len(scored):
        metrics |= prefixed("all_", point_metrics(scored))
    return prefixed("test_", metrics)


def patient_metrics(predictions: pd.DataFrame, dataset: Dataset, seed: int) -> dict[str, float]:
    """`patient_*`, of the images whose patient is known; `patient_images` counts those.

    The index of `predictions` points into `dataset`.
    """
    if (patients := patient_predictions(predictions, dataset)) is None:
        return {}
    images = sum(dataset.samples[row].patient is not None for row in predictions.index)
    return prefixed("patient_", summarize(patients, seed) | {"images": images})


def patient_predictions(predictions: pd.DataFrame, dataset: Dataset) -> pd.DataFrame | None:
    """A row for each known patient, with nothing that names them. None if none is known."""
    patients = [dataset.samples[row].patient for row in predictions.index]
    if not any(patients):
        return None
    known = predictions[[patient is not None for patient in patients]]
    columns = ["label", "group", "probability", "prediction", "fold_probability"]
    return per_patient(known.filter(columns), list(filter(None, patients)))


def report_overlap(dataset: Dataset, overlaps: np.ndarray, source: str = "training") -> None:
    if names := list(compress(dataset.names, overlaps)):
        log.info(
            "Left out of test_*, for sharing a file, an eye or a patient with %s: %s (%s).",
            source,
            counted(len(names), "image"),
            some(names, most=3),
        )


def prefixed(prefix: str, metrics: dict[str, float]) -> dict[str, float]:
    return {prefix + name: value for name, value in metrics.items()}
