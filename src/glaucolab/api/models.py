"""The functions that choose a model, use it and hand it over."""

import logging
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from glaucolab._core.errors import UserError
from glaucolab.api.calls import AnyPath, as_path, model_uri, public
from glaucolab.api.results import Holder
from glaucolab.workflows.models.defaults import ALIAS, CHAMPION, MODEL_NAME

if TYPE_CHECKING:
    from glaucolab.tracking.registry.aliases import Alias

log = logging.getLogger(__name__)


@public
def promote(
    run_id: str,
    *,
    experiment: str | None = None,
    name: str = MODEL_NAME,
    alias: str = ALIAS,
    force: bool = False,
    unless_held: bool = False,
) -> Holder:
    """Check a run's model, register it and move the alias to it.

    Parameters
    ----------
    run_id
        The run's id or the start of it, or "best" for the run at the top of `compare`.
    experiment
        Where to find "best". By default, in the experiment of your latest run.
    name, alias
        The registered model, and its alias that is to move.
    force
        Override the checks. The version records that.
    unless_held
        Leave a model of real data in place.

    Returns
    -------
    The version that now holds the alias, and what the checks found.

    Raises
    ------
    UserError
        With every reason, if the checks refuse the model.

    Examples
    --------
    >>> glaucolab.promote("best", name="screening").model
    'models:/screening/1'
    """
    from glaucolab.tracking.registry.aliases import Alias
    from glaucolab.workflows.models import promoting

    moved = Alias(name, alias)
    return _holder(moved, promoting.promote(run_id, moved, force, unless_held, experiment))


@public
def rollback(*, name: str = MODEL_NAME, alias: str = ALIAS) -> Holder:
    """Move an alias back to the version that held it before.

    Parameters
    ----------
    name, alias
        The registered model, and its alias that is to move.

    Returns
    -------
    The version that now holds the alias.

    Raises
    ------
    UserError
        If no earlier holder is left.

    Examples
    --------
    >>> runner_up = glaucolab.compare().run_id[1]
    >>> glaucolab.promote(runner_up, force=True).version
    2
    >>> glaucolab.rollback().version
    1
    """
    from glaucolab.tracking.registry.aliases import Alias
    from glaucolab.workflows.models import promoting

    moved = Alias(name, alias)
    return _holder(moved, promoting.roll_back(moved))


@public
def predict(
    *paths: AnyPath, model: AnyPath = CHAMPION, sheet: AnyPath | None = None
) -> pd.DataFrame:
    """Score image files or folders.

    Parameters
    ----------
    *paths
        Image files, or folders that hold them.
    model
        "builtin" for the ready model, a registered model, "runs:/RUN_ID/model", or an export.
    sheet
        A CSV or Excel file with the images' names and clinical columns, if the model needs any.

    Returns
    -------
    A row for each image, with the command's columns. An image that gets no answer, such as one
    that cannot be read, keeps its row: `probability` is missing, and `status` says why.

    Raises
    ------
    UserError
        If a path holds no images, the model is missing or fails its own check, or its covariates
        are missing or cannot be read.

    Examples
    --------
    >>> scores = glaucolab.predict("new_photos")
    >>> list(scores.columns[:4])
    ['image', 'probability', 'prediction', 'status']
    >>> to_look_at = scores.query("prediction == 1 or status != 'ok'")
    """
    from glaucolab.workflows.models import predicting

    if not paths:
        raise UserError("There is nothing to score. Give image files, or folders that hold them.")
    places = [as_path(path) for path in paths]
    return predicting.score_paths(places, model_uri(model), as_path(sheet) if sheet else None)


@public
def evaluate(
    path: AnyPath, *keys: str, labels: AnyPath | None = None, model: AnyPath = CHAMPION
) -> pd.DataFrame:
    """Score a finished model on another labelled set, at the threshold that it was trained with.

    Parameters
    ----------
    path
        The folder of images.
    *keys
        `data.*` keys, such as "data.subgroups=camera".
    labels
        The label sheet, if it is not in the folder.
    model
        "builtin" for the ready model, a registered model, "runs:/RUN_ID/model", or an export.

    Returns
    -------
    One row: the `run_id` of the run that records the result; `overlap_checked`, which is false if
    the figures may flatter, since the training images were not at hand or the ready model's
    network was trained on the set; and the `test_*` metrics.

    Raises
    ------
    UserError
        If the data or the model cannot be read, or every image was used in training.

    Examples
    --------
    >>> result = glaucolab.evaluate("other_hospital")
    >>> figures = result[["test_auc", "test_sensitivity", "test_specificity"]]
    >>> len(glaucolab.predictions(result.run_id[0]))
    20
    """
    from glaucolab.tracking.runs.queries import resolve_run
    from glaucolab.tracking.schema import Param
    from glaucolab.workflows.models import evaluating
    from glaucolab.workflows.training.overrides import data_source

    run_id, metrics = evaluating.evaluate(data_source(path, labels, keys), model_uri(model))
    is_checked = resolve_run(run_id).params[Param.OVERLAP_CHECKED] == "true"
    # A set of one class has no AUC, and a script should find its column all the same.
    metrics = dict.fromkeys(("test_auc", "test_sensitivity", "test_specificity"), nan) | metrics
    row = {"run_id": run_id, "overlap_checked": is_checked} | dict(sorted(metrics.items()))
    return pd.DataFrame([row])


@public
def adapt(
    path: AnyPath,
    *keys: str,
    labels: AnyPath | None = None,
    model: AnyPath = CHAMPION,
    sensitivity: float | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
) -> pd.DataFrame:
    """Fit a finished model to a site's labelled images, as a run that `promote` takes.

    Parameters
    ----------
    path
        The folder of images. It takes ten, and about thirty do well.
    *keys
        `data.*` keys, such as "data.patient_column=id".
    labels
        The label sheet, if it is not in the folder.
    model
        "builtin" for the ready model, a registered model, "runs:/RUN_ID/model", or an export.
    sensitivity, specificity
        A share, such as 0.9, at which to aim the threshold. With neither, it weighs both alike.
    prevalence
        The share of glaucoma where the model will be used, which its probabilities then assume. By
        default, that among the labels.

    Returns
    -------
    One row: the `run_id`; the adapted `model`'s address; the `verdict` in words; the
    cross-validated metrics; the parent's on the same images, as `parent_*`; and the differences,
    as `gain_*`.

    Raises
    ------
    UserError
        If the data or the model cannot be read, or too few images are new to the model.

    Examples
    --------
    >>> result = glaucolab.adapt("other_hospital", prevalence=0.04)
    >>> figures = result[["parent_balanced_accuracy", "balanced_accuracy"]]
    >>> len(glaucolab.predict("new_photos", model=result.model[0]))
    20
    """
    from glaucolab.report.adaptation import verdict
    from glaucolab.workflows.models import adapting

    shares = sensitivity, specificity, prevalence
    run_id, metrics = adapting.adapt(path, labels, keys, model_uri(model), *shares)
    words = " ".join(verdict(metrics))
    row = {"run_id": run_id, "model": f"runs:/{run_id}/model", "verdict": words}
    return pd.DataFrame([row | dict(sorted(metrics.items()))])


@public
def export(
    folder: AnyPath, *, model: AnyPath = CHAMPION, with_training_features: bool = False
) -> Path:
    """Write a model, its card and its requirements to a folder, where it works with no store.

    By default it holds nothing that belongs to one training image.

    Parameters
    ----------
    folder
        A new or empty folder.
    model
        "builtin" for the ready model, a registered model, "runs:/RUN_ID/model", or an export.
    with_training_features
        Allow a model that keeps numbers for single training images, as an SVM does. They can give
        away those images' diagnoses, so share it only with people who may see the training data.

    Returns
    -------
    The folder's absolute path, which `model` takes.

    Raises
    ------
    UserError
        If the folder holds anything, or the model is missing, fails its own check, or needs
        `with_training_features`.

    Examples
    --------
    >>> folder = glaucolab.export("glaucoma_model", with_training_features=True)
    >>> glaucolab.predict("new_photos", model=folder).model[0]
    'models:/glaucoma/1'
    """
    from glaucolab.workflows.models import exporting

    place = as_path(folder)
    name = exporting.export(model_uri(model), place, with_training_features)
    log.info("Exported %s to %s.", name, place)
    return place.absolute()


def _holder(alias: "Alias", message: str) -> Holder:
    if not (version := alias.holder()):  # `unless_held` may leave an alias that was deleted.
        raise UserError(message)
    log.info("%s", message)
    number = int(version.number)
    return Holder(f"models:/{alias.model}/{number}", number, version.run_id, message)
