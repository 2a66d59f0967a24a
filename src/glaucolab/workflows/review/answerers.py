"""The two sources of a review's answers: a model, and a run's held-out predictions."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import pandas as pd

from glaucolab._core.cache import content_digest
from glaucolab._core.errors import UserError, describe_error
from glaucolab._core.parallel import parallel_map
from glaucolab.data.covariates import Values
from glaucolab.data.images import UnreadableImage, decode_image
from glaucolab.evaluation.evidence import Scorer
from glaucolab.evaluation.external import Examiner, guesses_for
from glaucolab.evaluation.nested import Validation
from glaucolab.imaging.examination import DOUBTFUL
from glaucolab.model.storage.runtime import Model
from glaucolab.model.storage.runtime.answers import NO_ROW, OK, UNREADABLE, withhold_unreliable
from glaucolab.model.storage.runtime.manifest import ModelError
from glaucolab.workflows.review.roster import Eye

SAME = 1e-4  # Probabilities that differ by less are one answer.

HELD_OUT = (
    "This explains the held-out answer. The model of fold {fold}, which never saw this image, was "
    "fitted again, and gives the probability that the run recorded."
)
WITHOUT_MASK = " It finds the disc itself here, whereas the run had your mask."
FINAL = (
    "This does not explain the held-out answer. It is about the run's final model, which was "
    "trained on this very image. {why}"
)


class ModelAnswers:
    """A finished model's answers. `covariates` holds the values of those images that have a row."""

    def __init__(self, model: Model, covariates: Mapping[Path, Values]) -> None:
        self._model, self._covariates, self._examiner = model, covariates, Examiner()
        self._unknown = dict.fromkeys(needed["name"] for needed in model.manifest.covariates)
        self.is_demo = model.is_demo

    def answer(self, eyes: Sequence[Eye], files: Sequence[bytes]) -> pd.DataFrame:
        """The rows that `predict` would write."""
        rows = self._score(files, eyes)
        if "quality" not in rows:  # The first release's models measure nothing.
            rows = rows.join(_examined(self._examiner, files).filter(["quality", "vertical_cdr"]))
        if self._unknown:
            rows.loc[[eye.path not in self._covariates for eye in eyes], "status"] = NO_ROW
        return withhold_unreliable(rows, self._model.manifest.answered)

    def scorer(self, eye: Eye | None) -> tuple[Scorer, str]:
        """The model, with this eye's covariates."""
        return lambda files: self._score(files, [eye] * len(files)), ""

    def _score(self, files: Sequence[bytes], eyes: Sequence[Eye | None]) -> pd.DataFrame:
        values = [self._covariates.get(eye.path, {}) if eye else {} for eye in eyes]
        try:
            return self._model.answer(files, covariates=[{**self._unknown, **v} for v in values])
        except ModelError as error:
            raise UserError(str(error)) from error


class HeldOutAnswers:
    """A run's answers. It kept no fold's model, so the one that is asked for is fitted again.

    Parameters
    ----------
    predictions
        The run's, by the images' names.
    validation
        Sets the run up again, or raises the reason why that cannot be done.
    final
        Loads the run's stored model.
    """

    def __init__(
        self,
        predictions: pd.DataFrame,
        validation: Callable[[], Validation],
        final: Callable[[], ModelAnswers],
    ) -> None:
        self._predictions, self._examiner = predictions, Examiner()
        self._validation, self._final = cache(validation), cache(final)
        self._fold_model = cache(lambda fold: self._validation().fold_model(fold))
        self._fitting = threading.Lock()

    def answer(self, eyes: Sequence[Eye], files: Sequence[bytes]) -> pd.DataFrame:
        """What the run did not record: each image's flag, quality, ratio and disc."""
        return _examined(self._examiner, files)

    def scorer(self, eye: Eye | None) -> tuple[Scorer, str]:
        """The fold's model, if it proves to give the recorded answer. Else the final model."""
        with self._fitting:
            if eye is None:
                return self._final().scorer(None)[0], "This is the answer of the run's final model."
            try:
                return self._held_out(eye)
            except Exception as error:
                return self._final().scorer(eye)[0], FINAL.format(why=describe_error(error))

    def _held_out(self, eye: Eye) -> tuple[Scorer, str]:
        validation, recorded = self._validation(), self._predictions.loc[eye.name]
        dataset, fold = validation.dataset, int(recorded["fold"])
        if dataset.names != self._predictions.index.tolist():
            raise UserError("The data set no longer holds the run's images.")
        # The probability alone proves nothing: near 0 or 1, a model that learnt the image agrees.
        tests = {row: n for n, own in enumerate(validation.plan.folds) for row in own.test}
        now = [[label, tests.get(row)] for row, label in enumerate(dataset.labels)]
        if now != self._predictions[["label", "fold"]].to_numpy().tolist():
            raise UserError("The labels or the folds have changed since the run.")
        model = self._fold_model(fold)
        sample = dataset.samples[dataset.names.index(eye.name)]
        again = guesses_for(model, [sample])["probability"][0]
        if abs(again - recorded["probability"]) > SAME:
            raise UserError(
                f"Fitted again, its fold's model gives {again:.4f}, not "
                f"{recorded['probability']:.4f}: the data or the code has changed since the run."
            )
        return (
            lambda files: model.predict(files, covariates=[sample.covariates] * len(files)),
            HELD_OUT.format(fold=fold) + WITHOUT_MASK * bool(sample.mask_path),
        )


def _examined(examiner: Examiner, files: Sequence[bytes]) -> pd.DataFrame:
    def row(file: bytes) -> dict[str, object]:
        try:
            found = examiner.findings(content_digest(file), partial(decode_image, file))
        except UnreadableImage as error:
            return {"status": f"{UNREADABLE}: {error}"}
        flag = found.problem or (DOUBTFUL if found.has_doubtful_outline else OK)
        return found.columns | {"status": flag}

    return pd.DataFrame(parallel_map(row, files))
