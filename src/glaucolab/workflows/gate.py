"""The checks before a promotion. What they cannot check, they refuse."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glaucolab.data.words import counted
from glaucolab.errors import UserError
from glaucolab.evaluation.calls import rate_differences
from glaucolab.evaluation.comparison import Estimate, paired_difference
from glaucolab.evaluation.outside import answered
from glaucolab.report.csv_text import from_csv
from glaucolab.report.wording import estimate
from glaucolab.tracking.artifacts import read_text
from glaucolab.tracking.evaluations import Evaluation, evaluations_of
from glaucolab.tracking.models import model_folder
from glaucolab.tracking.queries import StoredRun
from glaucolab.tracking.schema import Artifact, protocol_of
from glaucolab.tracking.versions import Version
from glaucolab.workflows.compare import corrected_auc
from glaucolab.workflows.locating import FoundModel

TOLERANCE = 1e-3  # in probability
CHANCE = 0.5
FEWEST_SHARED = 5  # images of each class, for two models to be compared
SMALLEST_SHARE = 0.5  # of the holder's images, for cross-validation to compare two runs
LOWEST_RATE = 0.25  # of sensitivity and specificity
# Thresholds are estimated, so even equal models trade some sensitivity for specificity. Calls are
# worse only if a rate has surely fallen by more than this.
MARGINS = {"sensitivity": 0.15, "specificity": 0.15, "balanced_accuracy": 0.02}


@dataclass(frozen=True)
class Check:
    """One sentence about a model, and whether it lets the promotion go on."""

    passed: bool
    finding: str


@dataclass(frozen=True)
class Pairing:
    """The challenger's and the holder's answers for the same images, which neither had seen."""

    where: str
    ours: pd.DataFrame
    theirs: pd.DataFrame


class Incomparable(Exception):
    """Says why two models' answers cannot be paired."""


def check_alone(run: StoredRun) -> Iterator[Check]:
    """Whether a run's model is fit to hold an alias at all."""
    if (protocol := protocol_of(run.params)).optimistic:
        yield Check(False, f"Its validation is optimistic: {protocol}.")
    yield _reproduces(run)
    yield _above_chance("Corrected for selection", corrected_auc(run))
    if _had_masks(run):
        auc = Estimate.of(run.metrics, "found_disc_auc")
        yield _above_chance("With the found disc in place of masks", auc)
    shipped = "found_disc_" if _had_masks(run) else ""
    yield from _one_sided("In cross-validation", run.metrics, shipped)
    for evaluation in _by_set(evaluations_of(run.run_id)).values():
        yield from _outside(evaluation, run.metrics[f"{shipped}auc"])


def check_against(run: StoredRun, holder: Version) -> Iterator[Check]:
    """Whether a run's model is no worse than the holder, on all the images that can tell."""
    pairings = list(_outside_pairings(run, holder))
    try:
        pairings.insert(0, _cross_validated_pairing(run, holder.run()))
    except Incomparable as why:
        if not pairings:
            yield _not_compared(run, holder, str(why))
            return
    gaps = [paired_difference(pairing.ours, pairing.theirs) for pairing in pairings]
    overall = np.average([gap.value for gap in gaps], weights=[len(p.ours) for p in pairings])
    for pairing, gap in zip(pairings, gaps, strict=True):
        # Gains elsewhere make up for a loss on one set only while chance can explain that loss.
        is_worse = gap.high < 0 or (gap.value < 0 and overall < 0)
        verdict = "worse" if is_worse else "not worse" if gap.value >= 0 else "not surely worse"
        figures = f"{pairing.where}: AUC {estimate(gap, signed=True)}"
        yield Check(not is_worse, f"It is {verdict} than the holder on {figures}.")
        yield check_calls(pairing)


def check_calls(pairing: Pairing) -> Check:
    """Whether the challenger's threshold serves as well as the holder's."""
    gaps = rate_differences(pairing.ours, pairing.theirs)
    has_fallen = any(gaps[rate].high < -margin for rate, margin in MARGINS.items())
    is_worse = bool(has_fallen and gaps["balanced_accuracy"].value < 0)
    figures = ", ".join(
        f"{rate} {estimate(gaps[rate], signed=True)}" for rate in ("sensitivity", "specificity")
    )
    verdict = "worse" if is_worse else "not clearly worse"
    return Check(
        not is_worse, f"Its calls are {verdict} than the holder's on {pairing.where}: {figures}."
    )


def _reproduces(run: StoredRun) -> Check:
    found = FoundModel(run.name, model_folder(run.run_id))
    try:
        found.load(TOLERANCE)
    except UserError as error:
        return Check(False, str(error))
    return Check(True, "The model gives the answers that it recorded for generated images.")


def _above_chance(how: str, auc: Estimate) -> Check:
    verdict = "above" if auc.low > CHANCE else "not surely above"
    return Check(auc.low > CHANCE, f"{how}, its AUC is {estimate(auc)}: {verdict} chance.")


def _one_sided(how: str, metrics: Mapping[str, float], prefix: str) -> Iterator[Check]:
    """Objects to a threshold that gives nearly every eye the same call, however good the AUC."""
    for name, missed in {"sensitivity": "glaucoma", "specificity": "normal eyes"}.items():
        if prefix + name in metrics:
            rate = Estimate.of(metrics, prefix + name)
            if rate.value < LOWEST_RATE and rate.high < CHANCE:
                fault = f"its threshold gets most {missed} wrong"
                yield Check(False, f"{how}, its {name} is {estimate(rate)}: {fault}.")


def _outside(evaluation: Evaluation, auc_inside: float) -> Iterator[Check]:
    metrics = evaluation.run.metrics
    images = counted(int(metrics["test_images"]), "image")
    how = f"On {evaluation.data} ({images}, run {evaluation.run.run_id[:8]})"
    if "test_auc" in metrics:
        auc = Estimate.of(metrics, "test_auc")
        if auc.low <= CHANCE < auc.value and auc.high >= auc_inside:
            yield Check(True, f"{how}, its AUC is {estimate(auc)}: too few images to tell.")
        else:
            yield _above_chance(how, auc)
    yield from _one_sided(how, metrics, "test_")


def _not_compared(run: StoredRun, holder: Version, why: str) -> Check:
    finding = f"It could not be compared with the holder: {why}."
    if holder.is_demo():
        return Check(True, f"{finding} The holder is only a demo.")
    commands = (
        f"`glaucolab evaluate FOLDER --model {shlex.quote(uri)}`"
        for uri in (f"runs:/{run.run_id[:8]}/model", holder.uri)
    )
    return Check(
        False,
        f"{finding} Evaluate both on one folder that neither was trained on, with at least "
        f"{FEWEST_SHARED} images of each class, and promote again: {' and '.join(commands)}.",
    )


def _cross_validated_pairing(run: StoredRun, holder: StoredRun | None) -> Pairing:
    if holder is None:
        raise Incomparable("its run is gone")
    ours = _as_shipped(run)
    try:
        theirs = _as_shipped(holder)
    except UserError as error:
        raise Incomparable("its predictions cannot be read") from error
    pairing = _paired("shared images", ours, theirs)
    if pairing is None or len(pairing.ours) < SMALLEST_SHARE * len(theirs):
        shared = ours.merge(theirs, on="image")
        if differing := (shared["label_x"] != shared["label_y"]).sum():
            raise Incomparable(f"{differing} of their {len(shared)} shared images differ in label")
        raise Incomparable(f"they share {'too little' if len(shared) else 'no'} data")
    our_folds, their_folds = protocol_of(run.params), protocol_of(holder.params)
    if our_folds.leave_out != their_folds.leave_out:
        key = f"validation.leave_out={their_folds.leave_out or 'null'}"
        raise Incomparable(f"their folds differ in kind, as the holder was run with {key}")
    # To match a flattered score proves something; to fall short of it does not.
    is_flattered = their_folds.optimistic and not our_folds.optimistic
    if is_flattered and paired_difference(pairing.ours, pairing.theirs).value < 0:
        raise Incomparable("the holder's score is higher, but optimistic")
    return pairing


def _outside_pairings(run: StoredRun, holder: Version) -> Iterator[Pairing]:
    ours, theirs = (
        # A run's own test set may have had masks, which new images will not.
        _by_set([e for e in evaluations_of(run_id) if not _had_masks(e.run)] if run_id else [])
        for run_id in (run.run_id, holder.run_id)
    )
    for digest, evaluation in ours.items():
        if digest in theirs:
            answers = _unseen(evaluation), _unseen(theirs[digest])
            if pairing := _paired(f"images of {evaluation.data}", *answers):
                yield pairing


def _paired(images: str, ours: pd.DataFrame, theirs: pd.DataFrame) -> Pairing | None:
    """On the images that both hold under the same label, unless those are too few."""
    keys = ["image", "label"]
    shared = ours[keys].merge(theirs[keys])
    if min((shared["label"] == label).sum() for label in (0, 1)) < FEWEST_SHARED:
        return None
    return Pairing(f"{len(shared)} {images}", shared.merge(ours), shared.merge(theirs))


def _by_set(evaluations: Sequence[Evaluation]) -> dict[str, Evaluation]:
    """The latest on each set."""
    return {evaluation.digest: evaluation for evaluation in evaluations}


def _had_masks(run: StoredRun) -> bool:
    return "found_disc_auc" in run.metrics


def _as_shipped(run: StoredRun) -> pd.DataFrame:
    """Predictions without masks, keyed by content, since names differ between folders."""
    name = Artifact.FOUND_DISC_PREDICTIONS if _had_masks(run) else Artifact.PREDICTIONS
    predictions = from_csv(read_text(run, name))
    digests = from_csv(read_text(run, Artifact.IMAGES))["digest"].astype(str)
    return predictions.assign(image=digests).drop_duplicates("image")


def _unseen(evaluation: Evaluation) -> pd.DataFrame:
    predictions = from_csv(read_text(evaluation.run, Artifact.TEST_PREDICTIONS))
    return answered(predictions[predictions["overlaps"] == 0])
