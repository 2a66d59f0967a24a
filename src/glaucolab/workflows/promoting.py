"""The gate before the registry: a bad promotion should be hard."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from glaucolab.errors import UserError, describe_error
from glaucolab.evaluation.comparison import paired_difference
from glaucolab.model.saving import reproduces_examples
from glaucolab.report.card import model_card
from glaucolab.report.csv_text import from_csv
from glaucolab.tracking.artifacts import read_text
from glaucolab.tracking.location import StoreError
from glaucolab.tracking.models import model_folder
from glaucolab.tracking.queries import StoredRun, resolve_run
from glaucolab.tracking.registry import Alias, run_of
from glaucolab.tracking.schema import Artifact, Kind, Tag
from glaucolab.workflows.compare import best_run, corrected_auc, read_predictions
from glaucolab.workflows.locating import FoundModel

FEWEST_SHARED = 5  # images of each class, for two runs to be compared


@dataclass(frozen=True)
class Check:
    passed: bool
    finding: str


def promote(which: str, alias: Alias, force: bool = False, unless_held: bool = False) -> str:
    """Register a run's model and move the alias, if the checks allow. Returns what happened."""
    run = best_run() if which == "best" else resolve_run(which)
    label = f"run {run.run_id[:8]} ({run.name})"
    if run.tags.get(Tag.KIND) != Kind.CONFIGURATION:
        raise UserError(f"There is no model in {label}. Pick a run from `glaucolab compare`.")
    if not run.is_finished:
        raise UserError(f"Not promoted: {label} is {run.status}, so it has no whole model.")

    version = alias.holder()
    holder = run_of(version) if version else None
    if version and holder:
        if holder.run_id == run.run_id:
            return f"{alias} is already {label}, as version {version.version}."
        if unless_held and not holder.is_tagged(Tag.DEMO):
            return f"{alias} stays at version {version.version}, a model of real data."
        if run.is_tagged(Tag.DEMO) and not holder.is_tagged(Tag.DEMO):
            raise UserError(
                f"Not promoted: {label} is a demo, and {alias} is a model of real data. "
                "Use another --name or --alias."
            )

    checks = list(_checks(run, holder))
    objections = [check.finding for check in checks if not check.passed]
    if objections and not force:
        reasons = "".join(f"\n  - {objection}" for objection in objections)
        raise UserError(f"Not promoted: {label}.{reasons}\n--force overrides, and is recorded.")

    findings = [check.finding if check.passed else f"FORCED: {check.finding}" for check in checks]
    tags = {key: run.tags[key] for key in (Tag.DATA, Tag.DEMO, Tag.OPTIMISTIC)}
    tags["auc"] = f"{run.metrics['auc']:.3f}"
    if force:
        tags |= {"forced": "true", "overridden": " ".join(objections) or "nothing"}
    card = model_card(run.params, run.metrics, run.tags, findings)
    promoted = alias.promote(run.run_id, card, tags)
    return "\n  - ".join([f"{alias} is now version {promoted.version}: {label}.", *findings])


def _checks(run: StoredRun, holder: StoredRun | None) -> Iterator[Check]:
    if run.is_tagged(Tag.OPTIMISTIC):
        yield Check(False, f"Its validation is optimistic: {run.tags[Tag.PROTOCOL]}.")
    yield _reproduces(run)
    auc = corrected_auc(run)
    verdict = "above" if auc.low > 0.5 else "not surely above"
    yield Check(
        auc.low > 0.5,
        f"Corrected for selection, its AUC is {auc.value:.3f} ({auc.low:.3f} to {auc.high:.3f}): "
        f"{verdict} chance.",
    )
    if holder and (run.is_tagged(Tag.DEMO) or not holder.is_tagged(Tag.DEMO)):
        yield _against(run, holder)


def _reproduces(run: StoredRun) -> Check:
    try:
        same = reproduces_examples(FoundModel(run.name, model_folder(run.run_id)).load())
    except StoreError:
        raise
    except Exception as error:
        return Check(False, f"Its model does not load. {describe_error(error)}")
    verb = "gives" if same else "does not give"
    return Check(same, f"Its model {verb} the answers that it recorded for generated images.")


def _against(run: StoredRun, holder: StoredRun) -> Check:
    if holder.is_tagged(Tag.OPTIMISTIC) and not run.is_tagged(Tag.OPTIMISTIC):
        return Check(True, "It could not be compared with the holder, whose score is optimistic.")
    ours, theirs = _by_content(run), _by_content(holder)
    shared = ours[ours["image"].isin(theirs["image"])]
    if min((shared["label"] == label).sum() for label in (0, 1)) < FEWEST_SHARED:
        how_much = "too little" if len(shared) else "no"
        return Check(True, f"It could not be compared with the holder: they share {how_much} data.")
    gap = paired_difference(shared, theirs)
    return Check(
        gap.value >= 0,
        f"It is {'not ' * (gap.value >= 0)}worse than the holder on {len(shared)} shared images: "
        f"AUC {gap.value:+.3f} ({gap.low:+.3f} to {gap.high:+.3f}).",
    )


def _by_content(run: StoredRun) -> pd.DataFrame:
    """Predictions keyed by content and label, since names differ between folders."""
    predictions = read_predictions(run)
    digests = from_csv(read_text(run, Artifact.IMAGES))["digest"].astype(str)
    keyed = predictions.assign(image=digests + predictions["label"].astype(str))
    return keyed.drop_duplicates("image")
