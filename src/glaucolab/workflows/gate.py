"""The checks before a promotion: a bad one should be hard."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from glaucolab.errors import UserError
from glaucolab.evaluation.comparison import Estimate, paired_difference
from glaucolab.report.csv_text import from_csv
from glaucolab.tracking.artifacts import read_text
from glaucolab.tracking.models import model_folder
from glaucolab.tracking.queries import StoredRun
from glaucolab.tracking.schema import Artifact, Tag
from glaucolab.workflows.compare import corrected_auc
from glaucolab.workflows.locating import FoundModel

TOLERANCE = 1e-3  # in probability
FEWEST_SHARED = 5  # images of each class, for two runs to be compared


@dataclass(frozen=True)
class Check:
    passed: bool
    finding: str


def check_alone(run: StoredRun) -> Iterator[Check]:
    if run.is_tagged(Tag.OPTIMISTIC):
        yield Check(False, f"Its validation is optimistic: {run.tags[Tag.PROTOCOL]}.")
    yield _reproduces(run)
    yield _above_chance("Corrected for selection", corrected_auc(run))
    if _had_masks(run):
        auc = Estimate(*(run.metrics[f"found_disc_auc{end}"] for end in ("", "_low", "_high")))
        yield _above_chance("With the found disc in place of masks", auc)


def check_against(run: StoredRun, holder: StoredRun | None) -> Check:
    if holder is None:
        return _not_compared("its run is gone")
    if holder.is_tagged(Tag.OPTIMISTIC) and not run.is_tagged(Tag.OPTIMISTIC):
        return _not_compared("its score is optimistic")
    ours = _as_shipped(run)
    try:
        theirs = _as_shipped(holder)
    except UserError:
        return _not_compared("its predictions cannot be read")
    shared = ours[ours["image"].isin(theirs["image"])]
    if min((shared["label"] == label).sum() for label in (0, 1)) < FEWEST_SHARED:
        return _not_compared(f"they share {'too little' if len(shared) else 'no'} data")
    key = "validation.leave_out"
    if (left_out := holder.params.get(key, "null")) != run.params.get(key, "null"):
        advice = f"Run it with {key}={left_out}, as the holder was."
        return Check(False, f"Its folds differ in kind from the holder's. {advice}")
    gap = paired_difference(shared, theirs)
    return Check(
        gap.value >= 0,
        f"It is {'not worse' if gap.value >= 0 else 'worse'} than the holder on {len(shared)} "
        f"shared images: AUC {gap.value:+.3f} ({gap.low:+.3f} to {gap.high:+.3f}).",
    )


def _reproduces(run: StoredRun) -> Check:
    found = FoundModel(run.name, model_folder(run.run_id))
    try:
        found.load(TOLERANCE)
    except UserError as error:
        return Check(False, str(error))
    return Check(True, "The model gives the answers that it recorded for generated images.")


def _above_chance(how: str, auc: Estimate) -> Check:
    verdict = "above" if auc.low > 0.5 else "not surely above"
    return Check(
        auc.low > 0.5,
        f"{how}, its AUC is {auc.value:.3f} ({auc.low:.3f} to {auc.high:.3f}): {verdict} chance.",
    )


def _not_compared(why: str) -> Check:
    return Check(True, f"It could not be compared with the holder: {why}.")


def _had_masks(run: StoredRun) -> bool:
    return "found_disc_auc" in run.metrics


def _as_shipped(run: StoredRun) -> pd.DataFrame:
    """Predictions without masks, keyed by content and label, since names differ between folders."""
    name = Artifact.FOUND_DISC_PREDICTIONS if _had_masks(run) else Artifact.PREDICTIONS
    predictions = from_csv(read_text(run, name))
    digests = from_csv(read_text(run, Artifact.IMAGES))["digest"].astype(str)
    keyed = predictions.assign(image=digests + predictions["label"].astype(str))
    return keyed.drop_duplicates("image")
