"""The checks before a promotion. What they cannot check, they refuse."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from glaucolab._core.errors import UserError
from glaucolab._core.words import counted, quoted
from glaucolab.evaluation.comparison import Estimate, paired_difference, rate_differences
from glaucolab.evaluation.metrics import FOUND_DISC, answered, had_masks, shipped_prefix
from glaucolab.model.storage.runtime.manifest import CONTENTS, Manifest
from glaucolab.report.csv_text import from_csv
from glaucolab.report.wording import estimate
from glaucolab.tracking.models import model_folder
from glaucolab.tracking.registry.versions import Version
from glaucolab.tracking.runs.artifacts import read_text
from glaucolab.tracking.runs.evaluations import Evaluation, evaluations_of
from glaucolab.tracking.runs.queries import StoredRun, lineage_of
from glaucolab.tracking.schema import (
    Artifact,
    Param,
    has_known_images,
    is_configuration,
    is_unchecked,
    optimism,
    protocol_of,
    uses_covariates,
)
from glaucolab.workflows.compare import corrected_auc
from glaucolab.workflows.models.cards import data_of
from glaucolab.workflows.models.finding import FoundModel, find_model

TOLERANCE = 1e-3  # in probability
CHANCE = 0.5
UNCHECKED = "was not checked for overlap, which needs the training images where the run found them"
WITHOUT_KNOWN = (
    " For honest figures, do without those images, which `glaucolab predict FOLDER --model builtin`"
    " flags as seen in training, or without that network, as `glaucolab run experiment=quick` does."
)
FEWEST_SHARED = 5  # images of each class, for two models to be compared
SMALLEST_SHARE = 0.5  # of the holder's images, for cross-validation to compare two runs
LOWEST_RATE = 0.25  # of sensitivity and specificity
WIDEST_INTERVAL = 0.5  # of an AUC that says anything, if the interval holds chance
MOST_SPLIT = 0.05  # of the shared images: two groupings of other data differ in a few pairs
# Thresholds are estimated, so even equal models trade some sensitivity for specificity.
RATE_MARGIN = 0.15  # the fall in either, as estimated
SURE_RATE_MARGIN = 0.075  # and at the kind end of its interval
SURE_BALANCE_MARGIN = 0.02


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
    flatters_ours: str = ""  # what may have raised the challenger's score, if anything
    flatters_theirs: str = ""

    @cached_property
    def gap(self) -> Estimate:
        """The challenger's AUC minus the holder's."""
        return paired_difference(self.ours, self.theirs)

    @property
    def doubt(self) -> str:
        """Why it settles nothing, if so. A flattered model can lose a comparison, but not win."""
        if self.gap.value >= 0:
            whose, flaw = "its score is no lower", self.flatters_ours
        else:
            whose, flaw = "the holder's score is higher", self.flatters_theirs
        return flaw and f"on {self.where} {whose}, but {flaw}"


class Incomparable(Exception):
    """Says why two models' answers cannot be paired."""


def check_alone(run: StoredRun) -> Iterator[Check]:
    """Whether a run's model is fit to hold an alias at all."""
    if reasons := optimism(run.params):
        way_out = WITHOUT_KNOWN * has_known_images(run.params)
        yield Check(False, f"Its validation is optimistic: {', and '.join(reasons)}.{way_out}")
    if is_unchecked(run.params):
        yield Check(False, f"It was adapted on a set that {UNCHECKED}.")
    yield _reproduces(run)
    for disguise in data_of(run)["disguises"] if uses_covariates(run.params) else ():
        yield Check(False, f"{disguise} Train without it, unless it is known before the diagnosis.")
    yield _above_chance("Corrected for selection", corrected_auc(run))
    if had_masks(run.metrics):
        auc = Estimate.of(run.metrics, f"{FOUND_DISC}auc")
        yield _above_chance("With the found disc in place of masks", auc)
    shipped = shipped_prefix(run.metrics)
    yield from _one_sided("In cross-validation", run.metrics, shipped)
    inherited, own = _inherited(run), evaluations_of(run.run_id)
    evaluations = [*inherited, *own]
    for evaluation in (_by_set(inherited) | _by_set(own)).values():
        is_own = evaluation in own
        for check in _outside(evaluation, run.metrics[f"{shipped}auc"], is_own):
            if not check.passed:  # One reason is enough for each set.
                yield Check(False, f"{check.finding} {_way_out(evaluation, evaluations)}")
                break
            yield check


def check_against(run: StoredRun, holder: Version) -> Iterator[Check]:
    """Whether a run's model is no worse than the holder, on all the images that can tell."""
    if uses_covariates(run.params) and not holder.is_demo():
        yield from _new_inputs(run, holder)
    found, doubts = list(_outside_pairings(run, holder)), []
    try:
        is_parent = holder.run_id and holder.run_id == run.params.get(Param.PARENT)
        inside = _site_pairing(run) if is_parent else _cross_validated_pairing(run, holder.run())
        found.insert(0, inside)
    except Incomparable as why:
        doubts.append(str(why))
    doubts += [pairing.doubt for pairing in found if pairing.doubt]
    if not (pairings := [pairing for pairing in found if not pairing.doubt]):
        yield _not_compared(run, holder, "; ".join(doubts))
        return
    overall = np.average([p.gap.value for p in pairings], weights=[len(p.ours) for p in pairings])
    for pairing in pairings:
        yield _check_ranking(pairing, is_behind_overall=bool(overall < 0))
        yield check_calls(pairing)


def check_calls(pairing: Pairing) -> Check:
    """Whether the challenger's threshold serves as well as the holder's."""
    gaps = rate_differences(pairing.ours, pairing.theirs)
    figures = ", ".join(
        f"{rate.replace('_', ' ')} {estimate(gap, signed=True)}" for rate, gap in gaps.items()
    )
    balance, falls = gaps["balanced_accuracy"], [gap for gap in gaps.values() if gap.high < 0]
    has_fallen = balance.high < -SURE_BALANCE_MARGIN or any(
        fall.value < -RATE_MARGIN and fall.high < -SURE_RATE_MARGIN for fall in falls
    )
    if is_worse := bool(has_fallen and balance.value < 0):
        verdict = "are worse than"
    else:
        verdict = "differ, within the limits, from" if falls else "are not clearly worse than"
    return Check(not is_worse, f"Its calls {verdict} the holder's on {pairing.where}: {figures}.")


def _check_ranking(pairing: Pairing, is_behind_overall: bool) -> Check:
    """Gains elsewhere make up for a loss on one set only while chance can explain that loss."""
    gap = pairing.gap
    figures = f"the holder on {pairing.where}: AUC {estimate(gap, signed=True)}"
    if gap.value >= 0:
        return Check(True, f"It is not worse than {figures}.")
    if gap.high < 0:
        return Check(False, f"It is worse than {figures}.")
    if is_behind_overall:
        return Check(False, f"It scores below {figures}. That may be chance, but it shows no gain.")
    return Check(True, f"It is not surely worse than {figures}.")


def _new_inputs(run: StoredRun, holder: Version) -> Iterator[Check]:
    """Whoever uses the alias sends what the holder takes, and would be refused from then on."""
    ours, theirs = (
        [covariate["name"] for covariate in Manifest.read(folder / CONTENTS).covariates]
        for folder in (model_folder(run.run_id), find_model(holder.uri).folder)
    )
    if new := [name for name in ours if name not in theirs]:
        yield Check(
            False,
            f"It needs {quoted(new)} beside each image, which the holder's users do not send. "
            "Give it a name of its own with --name.",
        )


def _reproduces(run: StoredRun) -> Check:
    found = FoundModel(run.name, model_folder(run.run_id))
    try:
        found.load(TOLERANCE)
    except UserError as error:
        return Check(False, str(error))
    return Check(True, "The model gives the answers that it recorded for generated images.")


def _above_chance(how: str, auc: Estimate) -> Check:
    if auc.high < CHANCE:
        verdict = "below chance, so the labels may be reversed"
    else:
        verdict = "above chance" if auc.low > CHANCE else "not surely above chance"
    return Check(auc.low > CHANCE, f"{how}, its AUC is {estimate(auc)}: {verdict}.")


def _one_sided(how: str, metrics: Mapping[str, float], prefix: str) -> Iterator[Check]:
    """Objects to a threshold that gives nearly every eye the same call, however good the AUC."""
    for name, missed in {"sensitivity": "glaucoma", "specificity": "normal eyes"}.items():
        if prefix + name in metrics:
            rate = Estimate.of(metrics, prefix + name)
            if rate.value < LOWEST_RATE and rate.high < CHANCE:
                fault = f"its threshold gets most {missed} wrong"
                yield Check(False, f"{how}, its {name} is {estimate(rate)}: {fault}.")


def _inherited(run: StoredRun) -> list[Evaluation]:
    """Adapting clears no failed test of a parent, but on the very set that it was adapted to."""
    runs = lineage_of(run)
    sites = {each.trained_on for each in runs}
    parents = [each.params[Param.PARENT] for each in runs if Param.PARENT in each.params]
    found = [each for parent in reversed(parents) for each in evaluations_of(parent)]
    return [replace(each, is_exact=False) for each in found if each.digest not in sites]


def _outside(evaluation: Evaluation, auc_inside: float, is_own: bool) -> Iterator[Check]:
    metrics = evaluation.run.metrics
    images, unscored = int(metrics["test_images"]), int(metrics.get("test_unscored", 0))
    facts = [
        counted(images, "image") + f" and {unscored} with no answer" * bool(unscored),
        *filter(None, [evaluation.mark]),
        f"run {evaluation.run.run_id[:8]}" + ", before adapting" * (not is_own),
    ]
    how = f"On {evaluation.data} ({', '.join(facts)})"
    if unscored > images:
        yield Check(False, f"{how}, most images got no answer.")
    if "test_auc" in metrics:
        auc = Estimate.of(metrics, "test_auc")
        is_vague = auc.high >= auc_inside or auc.high - auc.low > WIDEST_INTERVAL
        if auc.low <= CHANCE <= auc.high and is_vague:
            yield Check(True, f"{how}, its AUC is {estimate(auc)}: too few images to tell.")
        else:
            yield _above_chance(how, auc)
    if is_own:  # A parent's threshold is gone.
        yield from _one_sided(how, metrics, "test_")


def _way_out(evaluation: Evaluation, every: Sequence[Evaluation]) -> str:
    runs = [other.run for other in every if other.digest == evaluation.digest]
    again = ", and train without that test set" * any(is_configuration(r.params) for r in runs)
    names = " and ".join(f"run {run.run_id[:8]}" for run in runs)
    advice = f"If that set was mislabelled or the wrong one, delete {names} in MLflow's UI{again}."
    retest = " That was another fit of this method: you may evaluate this one there."
    return advice if evaluation.is_exact else advice + retest


def _not_compared(run: StoredRun, holder: Version, why: str) -> Check:
    finding = f"It could not be compared with the holder: {why}."
    if holder.is_demo():
        return Check(True, f"{finding} The holder is only a demo.")
    commands = (
        f"`glaucolab evaluate FOLDER --model {shlex.quote(uri)}`"
        for uri in (f"runs:/{run.run_id[:8]}/model", holder.uri)
    )
    if UNCHECKED in why:
        finding += " If they have moved, put them back, or train again where they are now."
    return Check(
        False,
        f"{finding} Evaluate both on one folder that neither was trained on, with at least "
        f"{FEWEST_SHARED} images of each class, and promote again: {' and '.join(commands)}.",
    )


def _site_pairing(run: StoredRun) -> Pairing:
    """An adapted run's held-out answers, and its parent's for the same images."""
    names = Artifact.PREDICTIONS, Artifact.PARENT_PREDICTIONS
    ours, theirs = (from_csv(read_text(run, name)) for name in names)
    if pairing := _paired("held-out images of the site", ours, theirs):
        return replace(pairing, flatters_ours=UNCHECKED * is_unchecked(run.params))
    raise Incomparable(f"it was adapted on fewer than {FEWEST_SHARED} images of a class")


def _cross_validated_pairing(run: StoredRun, holder: StoredRun | None) -> Pairing:
    if holder is None:
        raise Incomparable("its run is gone")
    if holder.is_newer:
        raise Incomparable("its run is stored in a newer format")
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
    excess = bool(optimism(run.params)) - bool(optimism(holder.params))
    return replace(
        pairing,
        flatters_ours="optimistic" if excess > 0 else _splits(pairing.ours, pairing.theirs),
        flatters_theirs="optimistic" if excess < 0 else _splits(pairing.theirs, pairing.ours),
    )


def _splits(predictions: pd.DataFrame, other: pd.DataFrame) -> str:
    """Says so if a run tested on eyes or patients that, by the other's groups, it trained on."""
    spread = predictions[["group", "fold"]].groupby(other["group"]).transform("nunique")
    is_split = (spread > 1).all(axis=1)
    if is_split.mean() <= MOST_SPLIT:
        return ""
    return f"its folds split patients or eyes that the other run knows of ({is_split.sum()} images)"


def _outside_pairings(run: StoredRun, holder: Version) -> Iterator[Pairing]:
    ours, theirs = _as_used(run.run_id), _as_used(holder.run_id) if holder.run_id else {}
    for digest, evaluation in ours.items():
        if digest in theirs:
            answers = _wrong_if_silent(_unseen(evaluation)), answered(_unseen(theirs[digest]))
            if pairing := _paired(f"images of {evaluation.data}", *answers):
                silent = pairing.ours["is_silent"].sum()
                yield replace(
                    pairing,
                    where=pairing.where + f", {silent} of which it did not answer" * bool(silent),
                    flatters_ours=_unchecked(evaluation),
                    flatters_theirs=_unchecked(theirs[digest]),
                )


def _as_used(run_id: str) -> dict[str, Evaluation]:
    """Of this very model, and without the masks that a run's own test set may have had."""
    found = evaluations_of(run_id)
    return _by_set([each for each in found if each.is_exact and not had_masks(each.run.metrics)])


def _wrong_if_silent(predictions: pd.DataFrame) -> pd.DataFrame:
    wrong = 1 - predictions["label"]
    marked = predictions.assign(is_silent=predictions["probability"].isna())
    return answered(marked.fillna({"probability": wrong, "prediction": wrong}))


def _unchecked(evaluation: Evaluation) -> str:
    return "optimistic" if evaluation.optimism else UNCHECKED * (not evaluation.is_checked)


def _paired(images: str, ours: pd.DataFrame, theirs: pd.DataFrame) -> Pairing | None:
    """On the images that both hold under the same label, unless those are too few."""
    keys = ["image", "label"]
    shared = ours[keys].merge(theirs[keys])
    if min((shared["label"] == label).sum() for label in (0, 1)) < FEWEST_SHARED:
        return None
    return Pairing(f"{len(shared)} {images}", shared.merge(ours), shared.merge(theirs))


def _by_set(evaluations: Sequence[Evaluation]) -> dict[str, Evaluation]:
    """The latest on each set, of those that say the most."""
    ordered = sorted(evaluations, key=lambda each: (each.is_checked, each.is_exact))
    return {evaluation.digest: evaluation for evaluation in ordered}


def _as_shipped(run: StoredRun) -> pd.DataFrame:
    """Predictions without masks, keyed by content, since names differ between folders."""
    name = Artifact.FOUND_DISC_PREDICTIONS if had_masks(run.metrics) else Artifact.PREDICTIONS
    predictions = from_csv(read_text(run, name))
    digests = from_csv(read_text(run, Artifact.IMAGES))["digest"].astype(str)
    return predictions.assign(image=digests).drop_duplicates("image")


def _unseen(evaluation: Evaluation) -> pd.DataFrame:
    predictions = from_csv(read_text(evaluation.run, Artifact.TEST_PREDICTIONS))
    return predictions[predictions["overlaps"] == 0]
